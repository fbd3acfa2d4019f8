package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
)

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
// An error means that nothing ran: it is a *Refusal or a *Pending, or it wraps a callback's error or ErrNotSent.
func (h *Hub) Call(ctx context.Context, name string, args json.RawMessage) (Result, error) {
	return h.call(ctx, name, args, Callbacks{}, nil)
}

// CallWith is Call with callbacks. If a tool makes it, they are joined to those of that tool's own call.
func (h *Hub) CallWith(ctx context.Context, name string, args json.RawMessage, callbacks Callbacks) (Result, error) {
	return h.call(ctx, name, args, callbacks, nil)
}

// CallAs is Call with run in place of the tool's own, so that a script's fs or fetch passes the gate as that tool.
// run must use the arguments that it is given, since a hook may have changed them.
func (h *Hub) CallAs(ctx context.Context, name string, args json.RawMessage, run func(context.Context, json.RawMessage) (Result, error)) (Result, error) {
	return h.call(ctx, name, args, Callbacks{}, run)
}

func (h *Hub) call(ctx context.Context, name string, args json.RawMessage, own Callbacks, run func(context.Context, json.RawMessage) (Result, error)) (Result, error) {
	caller, callbacks := CallerOf(ctx), CallbacksOf(ctx).Join(own)
	var result Result
	call, err := h.prepare(ctx, caller, name, args)
	if err == nil {
		call.callbacks, call.run = callbacks, run
		result, err = h.approveAndRun(ctx, caller, call)
	}
	if err == nil {
		caller.Taint.see(call.tool, result)
	}
	if _, refused := errors.AsType[*Refusal](err); refused && callbacks.OnRefusal != nil {
		callbacks.OnRefusal(err)
	}
	return result, err
}

// CallApproved runs a request that was approved after its caller stopped waiting. Deny rules and hooks have their
// say again, as they may have changed, but the arguments stay those that the owner saw.
func (h *Hub) CallApproved(ctx context.Context, request Request, callbacks Callbacks) (Result, error) {
	if request.Midway {
		return Result{}, &Refusal{Tool: request.Tool, Reason: "the call that asked has ended; make it again"}
	}
	call, err := h.prepare(ctx, CallerOf(ctx), request.Tool, request.Args)
	if err != nil {
		return Result{}, err
	}
	call.args, call.callbacks = request.Args, callbacks
	return h.runApproved(ctx, call, request)
}

// call is a call that the boundaries, deny rules and hook have let through.
type call struct {
	tool      *Entry
	args      json.RawMessage
	hookAsk   string
	callbacks Callbacks
	// approved is the request that the owner has said yes to, if any.
	approved *Request
	opened   io.Closer                                              // by its review
	run      func(context.Context, json.RawMessage) (Result, error) // nil for the tool's own
}

// admit finds a tool that the boundaries and the deny rules leave to the caller.
func (h *Hub) admit(ctx context.Context, caller Caller, name string) (*Entry, error) {
	tool, err := h.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	if !caller.May(tool) {
		return nil, &Refusal{Tool: name, Reason: "it is not among the tools given for this work"}
	}
	if h.Denies(name) {
		return nil, &Refusal{Tool: name, Reason: "it matches deny under [approval] in the config"}
	}
	return tool, nil
}

func (h *Hub) prepare(ctx context.Context, caller Caller, name string, args json.RawMessage) (call, error) {
	tool, err := h.admit(ctx, caller, name)
	if err != nil {
		return call{}, err
	}
	if args = bytes.TrimSpace(args); len(args) == 0 || string(args) == "null" {
		args = json.RawMessage("{}")
	}
	if args[0] != '{' || !json.Valid(args) {
		return call{}, notSentError{fmt.Errorf(`the arguments of %s must be a JSON object, such as {"name": "value"}`, name)}
	}
	prepared := call{tool: tool, args: restoreIntegers(args, tool.Schema)}
	before := h.hooks.Load().Before
	if before == nil {
		return prepared, nil
	}
	verdict, err := before(ctx, name, args)
	switch {
	case err != nil:
		return call{}, &Refusal{Tool: name, Reason: "the policy's beforeTool hook failed: " + err.Error()}
	case verdict.Deny != "":
		return call{}, &Refusal{Tool: name, Reason: verdict.Deny}
	case verdict.Args != nil:
		prepared.args = restoreIntegers(verdict.Args, tool.Schema)
	}
	prepared.hookAsk = verdict.Ask
	return prepared, nil
}

func (h *Hub) approveAndRun(ctx context.Context, caller Caller, call call) (Result, error) {
	review, err := call.review(ctx)
	defer call.close()
	if err != nil {
		if !caller.Guest || caller.Author != Untrusted {
			return failed(err), nil
		}
		review = Review{} // the error tells of the owner's files, so a guest hears it only once the call is approved
	}
	request, needed := h.rules.Load().request(caller, call, review)
	if !needed {
		return h.run(ctx, call)
	}
	if h.approver == nil {
		return Result{}, request.Unanswerable()
	}
	if request.MayLast && h.approver.Covers(ctx, request) {
		return h.run(ctx, call)
	}
	call.close()
	if err := call.check(ctx, call.callbacks.BeforeAsk); err != nil {
		return Result{}, err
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
	// The config may have been edited while the owner was being asked.
	if call.tool, err = h.admit(ctx, caller, call.tool.FullName); err != nil {
		return Result{}, err
	}
	return h.runApproved(ctx, call, request)
}

func (h *Hub) runApproved(ctx context.Context, call call, request Request) (Result, error) {
	review, err := call.review(ctx)
	defer call.close()
	if err != nil {
		return failed(err), nil
	}
	if review.fingerprint() != request.Fingerprint {
		return failed(errors.New("not done: the file changed after approval was asked for; read it again and repeat the call")), nil
	}
	if call.approved = &request; review.MustAsk != nil && !call.tool.ReadOnly && h.AfterGuardedChange != nil {
		defer h.AfterGuardedChange()
	}
	return h.run(ctx, call)
}

func (h *Hub) run(ctx context.Context, call call) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, notSentError{context.Cause(ctx)}
	}
	if err := call.check(ctx, call.callbacks.BeforeAct); err != nil {
		return Result{}, err
	}
	result, err := call.execute(context.WithValue(ctx, runningKey{}, &running{call, h}))
	after := h.hooks.Load().After
	if after == nil || err != nil {
		return result, err
	}
	result, err = result.filtered(func(text string) (string, error) { return after(ctx, call.tool.FullName, call.args, text) })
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

// check runs BeforeAct or BeforeAsk, which a read-only tool skips. The callback may also stop the call by ending ctx.
func (c call) check(ctx context.Context, callback func(context.Context) error) error {
	if c.tool.ReadOnly || callback == nil {
		return nil
	}
	if err := cmp.Or(callback(ctx), context.Cause(ctx)); err != nil {
		return notSentError{fmt.Errorf("%s was not run: %w", c.tool.FullName, err)}
	}
	return nil
}

func (c *call) review(ctx context.Context) (Review, error) {
	if c.tool.Review == nil {
		return Review{}, nil
	}
	review, err := c.tool.Review(ctx, c.args)
	c.opened = review.Opened
	return review, err
}

// close releases what the call's review has opened.
func (c *call) close() {
	if c.opened != nil {
		_ = c.opened.Close() // it was only read, and the tool may have closed it
		c.opened = nil
	}
}

func (r Review) fingerprint() string {
	if r.Fingerprint == nil {
		return ""
	}
	return r.Fingerprint()
}

// execute fails only for a read-only tool that gave up on an error from Confirm, which is as if it had not run.
func (c call) execute(ctx context.Context) (result Result, _ error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a tool panicked", "tool", c.tool.FullName, "cause", cause, "stack", string(debug.Stack()))
			result = failed(fmt.Errorf("%s broke down: %v", c.tool.FullName, cause))
			result.Cut = true
		}
	}()
	if c.run == nil {
		c.run = c.tool.Run
	}
	result, err := c.run(ctx, c.args)
	if stopped, ok := errors.AsType[unconfirmed](err); ok && c.tool.ReadOnly {
		return Result{}, stopped.error
	}
	if err != nil {
		return Result{Text: err.Error(), IsError: true, NotSent: result.NotSent, Cut: result.Cut || IsCut(err) || ctx.Err() != nil}, nil
	}
	return result, nil
}

func failed(err error) Result {
	return Result{Text: err.Error(), IsError: true}
}
