package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
)

const (
	// maxNesting bounds the processes that plugins can hold by calling each other, or themselves.
	maxNesting = 8
	// loadTime is for a new worker to read its module, which does not count as the plugin's time.
	loadTime = time.Minute
)

// call is one call of a plugin.
type call struct {
	*plugin
	// job serves the agent's API. A tool's has no Input, and that of a call that only describes is empty.
	job run.Job

	// A script's requests overlap, so its time and its turn have locks of their own.
	timing   sync.Mutex
	clock    *time.Timer
	deadline time.Time
	stage    stage
	pauses   int           // the waits that are off the clock
	left     time.Duration // when the first of them began
	turn     sync.Mutex
	holding  bool // a token of running
	asides   int
	logLines atomic.Int32

	// serving keeps a module to one request at a time, and a script to one for a file. It guards the rest.
	serving sync.Mutex
	// refusal explains the last file that was out of reach, of which the guest saw only an errno.
	refusal string
	// secrets are the owner's answers in this call, by what was asked. Nil is a yes.
	secrets map[string]error
	// apiError is how the last call of the agent's API or recorded request ended. The ABI carries only text, so a
	// guest that fails next is taken to have failed because of it.
	apiError     error
	toolsChanged bool
}

// stage is how far a call has come. Only a new worker has loading to do.
type stage int

const (
	starting stage = iota
	loading
	running
)

type callersKey struct{}

// run does one job within the plugin's limits.
func (c *call) run(ctx context.Context, method string, input []byte, host sandbox.Host) ([]byte, error) {
	ctx, err := c.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer c.leave()
	output, err := c.attempt(ctx, method, input, host)
	if _, died := errors.AsType[*sandbox.DiedError](err); died && c.stage == loading && !c.isScript() {
		if err = c.folder.cache.repair(ctx, c.manifest.SHA256, c.path); err == nil {
			output, err = c.attempt(ctx, method, input, host)
		}
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return output, nil
}

// enter waits for the call's turn, and notes the plugin in the context for the calls that it makes.
func (c *call) enter(ctx context.Context) (context.Context, error) {
	callers, _ := ctx.Value(callersKey{}).([]string)
	switch {
	case len(callers) >= maxNesting:
		return nil, fmt.Errorf("plugins may call each other %d deep at most: %s", maxNesting, strings.Join(callers, " > "))
	case c.settings.Persistent && slices.Contains(callers, c.name):
		return nil, errors.New("it is persistent, so it cannot be called from within its own call")
	}
	waiting := ctx
	if len(callers) > 0 { // two persistent plugins may be waiting for each other
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeoutCause(ctx, c.settings.Timeout, errors.New("it stayed busy for its whole timeout"))
		defer cancel()
	}
	return context.WithValue(ctx, callersKey{}, append(slices.Clip(callers), c.name)), c.hold(waiting)
}

func (c *call) hold(ctx context.Context) error {
	select {
	case c.running <- struct{}{}:
		c.holding = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *call) leave() {
	if c.holding {
		c.holding = false
		<-c.running
	}
}

func (c *call) attempt(ctx context.Context, method string, input []byte, host sandbox.Host) ([]byte, error) {
	run, err := c.worker()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.stage, c.deadline = starting, time.Now().Add(c.settings.Timeout)
	c.clock = time.AfterFunc(c.settings.Timeout, func() {
		overdue := fmt.Errorf("%w: it ran for over %s; raise timeout under %s if it needs longer",
			sandbox.ErrTimeLimit, config.FormatDuration(c.settings.Timeout), c.section())
		if cancel(overdue); c.job.Abort != nil {
			c.job.Abort(overdue)
		}
	})
	defer c.clock.Stop()
	return run(ctx, method, input, host)
}

// advance moves the call on from a stage, and gives it that long. It reports whether the call was at that stage.
func (c *call) advance(from stage, allowed time.Duration) bool {
	c.timing.Lock()
	defer c.timing.Unlock()
	if c.stage != from {
		return false
	}
	c.stage++
	c.allow(allowed)
	return true
}

// during answers a call of the agent's API, with the clock and the plugin's other calls as that call needs them.
func (c *call) during(ctx context.Context, name string, answer func() ([]byte, error)) ([]byte, error) {
	switch {
	case strings.HasPrefix(name, "agent."):
		return c.offTheClock(ctx, answer)
	case name == "tools.call":
		return c.aside(ctx, answer)
	}
	return answer()
}

// offTheClock waits for a turn or a person, which does not count as the plugin's time.
func (c *call) offTheClock(ctx context.Context, wait func() ([]byte, error)) ([]byte, error) {
	c.timing.Lock()
	if c.pauses++; c.pauses == 1 {
		c.left = time.Until(c.deadline)
		c.clock.Stop()
	}
	c.timing.Unlock()
	defer func() {
		c.timing.Lock()
		defer c.timing.Unlock()
		if c.pauses--; c.pauses == 0 {
			c.allow(c.left)
		}
	}()
	return c.aside(ctx, wait)
}

// aside lets the plugin's other calls run during a wait, unless it has only one instance. The wait may be for them.
func (c *call) aside(ctx context.Context, wait func() ([]byte, error)) ([]byte, error) {
	c.turn.Lock()
	if c.asides++; !c.settings.Persistent {
		c.leave()
	}
	c.turn.Unlock()
	answer, err := wait()
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.asides--; c.asides == 0 && !c.holding {
		err = errors.Join(err, c.hold(ctx))
	}
	return answer, err
}

func (c *call) allow(left time.Duration) {
	c.deadline = time.Now().Add(left)
	c.clock.Reset(left)
}

func (c *call) explain(err error) error {
	switch {
	case errors.Is(err, sandbox.ErrMemoryLimit):
		return fmt.Errorf("%w: it took over %d MiB; raise memory under %s if it needs more", sandbox.ErrMemoryLimit, c.settings.Memory, c.section())
	case c.apiError != nil && !errors.Is(err, sandbox.ErrTimeLimit):
		return passedOn{c.explainText(err.Error()), errors.Join(c.apiError, err)}
	}
	return passedOn{c.explainText(err.Error()), err}
}

// explainText makes a guest's account of a failure fit to show. It may quote a key, and knows no refusal's reason.
func (c *call) explainText(text string) string {
	if c.refusal != "" {
		text += "\n" + c.refusal
	}
	return c.redact(text)
}

// passedOn is an error in a guest's words. It keeps the identity of its cause, on which the queue decides whether a
// run waits or fails.
type passedOn struct {
	text  string
	cause error
}

func (e passedOn) Error() string { return e.text }
func (e passedOn) Unwrap() error { return e.cause }
