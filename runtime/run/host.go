package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// host is the one host API, for JavaScript and WASM alike.
func (a *attempt) host(ctx context.Context, call string, args []byte) ([]byte, error) {
	if a.asleep() {
		return nil, ErrSleeping
	}
	if call == "state.set" || call == "state.delete" {
		if err := a.source.refuseIfReadOnly("change state"); err != nil {
			return nil, err
		}
	}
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
	case "receive":
		return nil, a.receive(args)
	case "response":
		return nil, a.markResponse()
	case store.SleepWait, store.EventWait, store.QuestionWait:
		return a.waitAlone(call, args)
	case "wait":
		return a.waitForAny(args)
	case "tools.call":
		return a.outside(ctx, args, a.callTool)
	case "agent.run":
		return a.outside(ctx, args, a.runTurn)
	case "agent.handle":
		return a.outside(ctx, args, a.handleWithModel)
	}
	return nil, fmt.Errorf("there is no call %q; there are state.get, state.set, state.delete, state.keys, emit, cancel, send, reply, sleep, waitFor, ask, tools.call, agent.run and agent.handle", call)
}

// outside makes a call that leaves the run. Its context has the values of the guest's, and ends only with the
// attempt, so that a call in flight is finished and recorded even if the guest has gone.
func (a *attempt) outside(guest context.Context, args []byte, call func(context.Context, []byte) ([]byte, error)) ([]byte, error) {
	if err := a.calls.begin(); err != nil {
		return nil, err
	}
	defer a.calls.end()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(guest))
	defer cancel(nil)
	defer context.AfterFunc(a.ctx, func() { cancel(context.Cause(a.ctx)) })()
	return call(ctx, args)
}

// ungranted is a plugin's refusal, which names the grant.
func (s *Source) ungranted(call, grant string) error {
	name := strings.TrimPrefix(s.Name, "plugin.")
	return fmt.Errorf("%s needs the grant %s under [plugins.%s] in the config", call, grant, name)
}

// caller is who makes the attempt's calls and turns, before anything that is particular to one.
func (a *attempt) caller(event *store.Event) tools.Caller {
	caller := tools.CallerOf(a.ctx) // a plugin's tool has the rights of whoever called it, at most
	if a.claim != nil {
		caller = tools.Caller{
			Terminal: cmp.Or(outbox.TerminalOf(event.Chat), outbox.Autopilot), Chat: event.Chat, Run: a.claim.Run(), Cause: event.Type,
			Guest: events.FromGuest(event), Unattended: !events.FromPerson(event),
		}
	}
	if grants := a.source.Grants; grants != nil {
		caller = caller.Limited(grants.Tools)
		caller.Taint.MarkPrivate() // the plugin has its state and its files
	}
	return caller
}

// callbacks lets a server's form reach the owner, in work that they began.
func (a *attempt) callbacks(event *store.Event) (callbacks tools.Callbacks) {
	if a.claim != nil && event.Owner && events.FromPerson(event) {
		terminal, _ := a.Outbox.Terminal(event.Chat)
		callbacks.Elicit = terminal.Elicit
	}
	return callbacks
}

func (a *attempt) callTool(ctx context.Context, args []byte) ([]byte, error) {
	var name string
	if err := ParseArgs("tools.call", args, &name); err != nil {
		return nil, err
	}
	caller := a.caller(a.cause.Load())
	switch grants := a.source.Grants; {
	case grants == nil:
		caller = a.source.asPolicy(caller)
	case !tools.MatchAny(grants.Tools, name):
		return nil, a.source.ungranted(name, fmt.Sprintf("tools = [%q]", name))
	case a.claim != nil:
		caller.Allow = grants.Tools
	default:
		caller.Author = tools.Untrusted // the owner's call of a plugin does not vouch for the plugin's own
	}
	return a.recorded(ctx, store.ToolRecord, name, args, false, func(c *call) ([]byte, error) {
		if c.record.Approval != 0 {
			return a.collectLate(ctx, c)
		}
		callbacks := a.callbacks(a.cause.Load())
		callbacks.BeforeAct, callbacks.BeforeAsk = c.beforeAct, c.beforeAsk
		answer, err := a.Hub.ScriptCall(tools.WithCaller(ctx, caller), args, callbacks)
		if pending, ok := errors.AsType[*tools.Pending](err); ok && a.claim != nil {
			c.change(func(record *store.Record) { record.Approval = pending.ID })
		}
		return answer, err
	})
}

// collectLate answers a call that an earlier attempt left pending. Once approved, it is package approval that makes it.
func (a *attempt) collectLate(ctx context.Context, c *call) ([]byte, error) {
	name := c.record.Name
	result, err := a.Approvals.Outcome(ctx, a.claim.Run(), &tools.Pending{Tool: name, ID: c.record.Approval})
	if err != nil {
		return nil, err
	}
	c.change(func(record *store.Record) { record.Approval, record.Acts = 0, record.Asked })
	return tools.ScriptValue(name, result)
}

// fetch is Job.Record. args start with the method and the URL.
func (a *attempt) fetch(args []byte, acts bool, fetch func(context.Context) ([]byte, error)) ([]byte, error) {
	return a.recordFetch(a.ctx, args, acts, fetch)
}

func (a *attempt) recordFetch(ctx context.Context, args []byte, acts bool, fetch func(context.Context) ([]byte, error)) ([]byte, error) {
	var method, address string
	_ = ParseArgs("fetch", args, &method, &address) // they only name the record
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Host // the rest may hold a secret, and names are shown in errors
	}
	return a.outside(ctx, args, func(ctx context.Context, args []byte) ([]byte, error) {
		if acts && a.source.ReadOnly {
			return nil, a.source.refuseIfReadOnly(method)
		}
		return a.recorded(ctx, store.FetchRecord, method+" "+address, args, acts, func(*call) ([]byte, error) { return fetch(a.ctx) })
	})
}
