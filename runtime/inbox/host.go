package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// host is the one host API, for JavaScript and WASM alike.
func (a *attempt) host(ctx context.Context, call string, args []byte) ([]byte, error) {
	if strings.HasPrefix(call, "state.") {
		return a.state.serve(call, args)
	}
	switch call {
	case "emit":
		return nil, a.emit(args)
	case "cancel":
		return nil, a.cancelEvent(args)
	case "send":
		return nil, a.send(args)
	case "reply":
		return nil, a.reply(args)
	case "tools.call":
		return a.callTool(a.lasting(ctx), args)
	case "agent.run":
		return a.runTurn(a.lasting(ctx), args)
	case "agent.handle":
		return a.handleWithModel(a.lasting(ctx), args)
	}
	return nil, fmt.Errorf("there is no call %q; there are state.get, state.set, state.delete, state.keys, emit, cancel, send, reply, tools.call, agent.run and agent.handle", call)
}

// lasting has the values of a guest's context, and ends only with the attempt.
func (a *attempt) lasting(guest context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(guest))
	context.AfterFunc(a.ctx, func() { cancel(context.Cause(a.ctx)) })
	return ctx
}

// jsonValue takes any JSON as it is written, null too.
type jsonValue store.JSON

func (v *jsonValue) UnmarshalJSON(text []byte) error {
	*v = jsonValue(text)
	return nil
}

// ParseArgs reads a host call's array into its parameters, and leaves the missing ones as they are.
func ParseArgs(call string, args []byte, parameters ...any) error {
	var values []json.RawMessage
	if err := json.Unmarshal(args, &values); err != nil {
		return fmt.Errorf("%s takes an array of arguments: %w", call, err)
	}
	for i, value := range values[:min(len(values), len(parameters))] {
		var err error
		switch parameter := parameters[i].(type) {
		case *jsonValue:
			*parameter = jsonValue(value)
		case *string, *int64, *json.RawMessage:
			err = json.Unmarshal(value, parameter)
		default: // options, of which a misspelt one must not pass unnoticed
			decoder := json.NewDecoder(strings.NewReader(string(value)))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(parameter)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimSpace("it "+mismatch.Field), mismatch.Value)
		}
		if err != nil {
			return fmt.Errorf("argument %d of %s: %s", i+1, call, strings.Replace(err.Error(), "json: unknown field", "there is no option", 1))
		}
	}
	return nil
}

// ungranted is a plugin's refusal, which names the grant.
func (s *Source) ungranted(call, grant string) error {
	name := strings.TrimPrefix(s.Name, "plugin.")
	return fmt.Errorf("%s needs the grant %s under [plugins.%s] in the config", call, grant, name)
}

// caller is who makes the attempt's calls and turns, before anything that is particular to one.
func (a *attempt) caller(event *store.Event) tools.Caller {
	caller := tools.CallerOf(a.ctx) // a plugin's tool has the rights of whoever called it, at most
	if len(a.work) > 0 {
		caller = tools.Caller{
			Terminal: cmp.Or(TerminalOf(event.Chat), Autopilot), Chat: event.Chat, Run: a.journal.run, Cause: event.Type,
			Guest: fromGuest(event), Unattended: !begunByPerson(event),
		}
	}
	if grants := a.source.Grants; grants != nil {
		caller = caller.Limited(grants.Tools)
	}
	return caller
}

// callbacks lets a server's form reach the owner, in work that they began.
func (a *attempt) callbacks(event *store.Event) (callbacks tools.Callbacks) {
	if len(a.work) > 0 && event.Owner && begunByPerson(event) {
		terminal, _ := a.in.outbox.terminal(event.Chat)
		callbacks.Elicit = terminal.Elicit
	}
	return callbacks
}

func (a *attempt) callTool(ctx context.Context, args []byte) ([]byte, error) {
	var name string
	if err := ParseArgs("tools.call", args, &name); err != nil {
		return nil, err
	}
	caller := a.caller(a.cause)
	switch grants := a.source.Grants; {
	case grants == nil:
		caller.Author = tools.Policy
	case !tools.MatchAny(grants.Tools, name):
		return nil, a.source.ungranted(name, fmt.Sprintf("tools = [%q]", name))
	case len(a.work) > 0:
		caller.Allow = grants.Tools
	default:
		caller.Author = tools.Untrusted // the owner's call of a plugin does not vouch for the plugin's own
	}
	return a.recorded(ToolCall, name, args, func(c *call) ([]byte, error) {
		if c.record.Approval != 0 {
			return a.collectLate(c)
		}
		callbacks := a.callbacks(a.cause)
		callbacks.BeforeAct = c.beforeAct
		answer, err := a.in.Hub.ScriptCall(tools.WithCaller(ctx, caller), args, callbacks)
		if pending, ok := errors.AsType[*tools.Pending](err); ok && len(a.work) > 0 {
			c.record.Approval = pending.ID
		}
		return answer, err
	})
}

// collectLate answers a call that an earlier try left pending. Once approved, it is the desk that makes it.
func (a *attempt) collectLate(c *call) ([]byte, error) {
	name := c.record.Name
	result, err := a.in.Desk.Outcome(a.journal.run, &tools.Pending{Tool: name, ID: c.record.Approval})
	if err != nil {
		return nil, err
	}
	tool := a.in.Hub.Catalog().Find(name)
	c.record.Approval, c.record.Acts = 0, tool == nil || !tool.ReadOnly
	return tools.ScriptValue(name, result)
}

// fetch is Job.Record. args start with the method and the URL.
func (a *attempt) fetch(args []byte, acts bool, fetch func(context.Context) ([]byte, error)) ([]byte, error) {
	var method, address string
	_ = ParseArgs(Fetch, args, &method, &address) // they only name the record
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Host // the rest may hold a secret, and names are shown in errors
	}
	return a.recorded(Fetch, method+" "+address, args, func(c *call) ([]byte, error) {
		if acts {
			if err := c.beforeAct(a.ctx); err != nil {
				return nil, err
			}
		}
		return fetch(a.ctx)
	})
}
