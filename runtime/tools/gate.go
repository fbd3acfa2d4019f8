package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrStopped is the cause with which a context ends when a person stops the work.
var ErrStopped = errors.New("stopped")

// Refusal is the gate's no. The tool did not run.
type Refusal struct {
	Tool, Reason string
}

func (r *Refusal) Error() string { return r.Tool + " was refused: " + r.Reason }

// OwnerSaidNo starts the Reason of a call that the owner has denied.
const OwnerSaidNo = "the owner said no"

// Hooks are the policy's say in every call. Either may be nil. An error from Before refuses the call.
type Hooks struct {
	Before func(ctx context.Context, name string, args json.RawMessage) (Verdict, error)
	// After returns the text to pass on.
	After func(ctx context.Context, name string, args json.RawMessage, text string) (string, error)
}

// Verdict is a Before hook's answer. The zero value lets the call go on to approval.
type Verdict struct {
	Deny, Ask string
	Args      json.RawMessage
}

// SetHooks replaces the hooks.
func (h *Hub) SetHooks(hooks Hooks) {
	h.hooks.Store(&hooks)
}

// Call judges a call by the Caller in ctx, and runs it. A tool that ran and failed is a Result with IsError.
// An error means that nothing ran: there is no such tool, or it is a *Refusal or a *Pending.
func (h *Hub) Call(ctx context.Context, name string, args json.RawMessage) (Result, error) {
	return h.CallAs(ctx, name, args, nil)
}

// CallAs is Call with run in place of the tool's own, so that a script's fs or fetch passes the gate as that tool.
// run must use the arguments that it is given, since a hook may have changed them.
func (h *Hub) CallAs(ctx context.Context, name string, args json.RawMessage, run func(context.Context, json.RawMessage) (Result, error)) (Result, error) {
	caller := CallerOf(ctx)
	call, err := h.prepare(ctx, caller, name, args)
	if err == nil {
		if run != nil {
			call.run = run
		}
		var result Result
		if result, err = h.approveAndRun(ctx, caller, call); err == nil {
			return result, nil
		}
	}
	if _, refused := errors.AsType[*Refusal](err); refused && caller.OnRefusal != nil {
		caller.OnRefusal(err)
	}
	return Result{}, err
}

// CallApproved runs a request that was approved after its caller stopped waiting. Deny rules and hooks have their
// say again, as they may have changed, but the arguments stay those that the owner saw.
func (h *Hub) CallApproved(ctx context.Context, request Request) (Result, error) {
	caller := CallerOf(ctx)
	call, err := h.prepare(ctx, caller, request.Tool, request.Args)
	if err != nil {
		return Result{}, err
	}
	call.args = request.Args
	return h.runApproved(ctx, caller, call, request)
}

// call is a call that the boundaries, deny rules and hook have let through.
type call struct {
	tool    *Entry
	args    json.RawMessage
	hookAsk string
	run     func(context.Context, json.RawMessage) (Result, error)
}

func (h *Hub) prepare(ctx context.Context, caller Caller, name string, args json.RawMessage) (call, error) {
	tool, err := h.Find(ctx, name)
	if err != nil {
		return call{}, err
	}
	if !caller.May(tool) {
		return call{}, &Refusal{name, "it is not among the tools given for this work"}
	}
	if h.Denies(name) {
		return call{}, &Refusal{name, "it matches deny under [approval] in the config"}
	}
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	if args[0] != '{' || !json.Valid(args) {
		return call{}, fmt.Errorf(`the arguments of %s must be a JSON object, such as {"name": "value"}`, name)
	}
	prepared := call{tool: tool, args: args, run: tool.Run}
	before := h.hooks.Load().Before
	if before == nil {
		return prepared, nil
	}
	verdict, err := before(ctx, name, args)
	switch {
	case err != nil:
		return call{}, &Refusal{name, "the policy's beforeTool hook failed: " + err.Error()}
	case verdict.Deny != "":
		return call{}, &Refusal{name, verdict.Deny}
	case verdict.Args != nil:
		prepared.args = verdict.Args
	}
	prepared.hookAsk = verdict.Ask
	return prepared, nil
}

func (h *Hub) approveAndRun(ctx context.Context, caller Caller, call call) (Result, error) {
	review, err := call.review(ctx)
	if err != nil {
		if !caller.Guest || caller.Author != Untrusted {
			return failed(err), nil
		}
		review = Review{} // the error tells of the owner's files, so a guest hears it only once the call is approved
	}
	request, needed := h.rules.request(caller, call, review)
	if !needed {
		return h.run(ctx, caller, call)
	}
	if h.approver == nil {
		return Result{}, request.Unanswerable()
	}
	if request.MayLast && h.approver.Covers(ctx, request) {
		return h.run(ctx, caller, call)
	}
	if review.Preview != nil {
		request.Preview = review.Preview()
	}
	request.Fingerprint = review.fingerprint()
	earlier, err := h.approver.Ask(ctx, request)
	switch {
	case err != nil:
		return Result{}, err
	case earlier != nil:
		return *earlier, nil
	}
	return h.runApproved(ctx, caller, call, request)
}

func (h *Hub) runApproved(ctx context.Context, caller Caller, call call, request Request) (Result, error) {
	review, err := call.review(ctx)
	if err != nil {
		return failed(err), nil
	}
	if review.fingerprint() != request.Fingerprint {
		return failed(errors.New("not done: the file changed after approval was asked for; read it again and repeat the call")), nil
	}
	return h.run(ctx, caller, call)
}

func (h *Hub) run(ctx context.Context, caller Caller, call call) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if !call.tool.ReadOnly && caller.BeforeAct != nil {
		if err := caller.BeforeAct(ctx); err != nil {
			return Result{}, fmt.Errorf("%s was not run: %w", call.tool.FullName, err)
		}
	}
	result := call.execute(ctx)
	after := h.hooks.Load().After
	if after == nil {
		return result, nil
	}
	result, err := result.filtered(func(text string) (string, error) { return after(ctx, call.tool.FullName, call.args, text) })
	if err != nil {
		// The error may quote the text that the hook was to redact, so only the owner's log gets it.
		slog.Warn("the afterTool hook failed", "tool", call.tool.FullName, "error", err)
		return failed(errors.New("the call ran, but its result is withheld because the policy's afterTool hook failed")), nil
	}
	return result, nil
}

// filtered passes on only what filter has seen. The structured part goes unless filter leaves both parts as they are.
func (r Result) filtered(filter func(string) (string, error)) (Result, error) {
	structured := string(r.Structured)
	original := cmp.Or(r.Text, structured)
	text, err := filter(original)
	if err != nil || text != original {
		r.Text, r.Structured = text, nil
		return r, err
	}
	if structured == "" || structured == original {
		return r, nil
	}
	if text, err = filter(structured); text != structured {
		r.Structured = nil
	}
	return r, err
}

func (c call) review(ctx context.Context) (Review, error) {
	if c.tool.Review == nil {
		return Review{}, nil
	}
	return c.tool.Review(ctx, c.args)
}

func (r Review) fingerprint() string {
	if r.Fingerprint == nil {
		return ""
	}
	return r.Fingerprint()
}

func (c call) execute(ctx context.Context) (result Result) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a tool panicked", "tool", c.tool.FullName, "cause", cause, "stack", string(debug.Stack()))
			result = failed(fmt.Errorf("%s broke down: %v", c.tool.FullName, cause))
		}
	}()
	result, err := c.run(ctx, c.args)
	if err != nil {
		return failed(err)
	}
	return result
}

func failed(err error) Result {
	return Result{Text: err.Error(), IsError: true}
}
