package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/wasm/engine"
)

const (
	// maxNesting bounds the processes that plugins can hold by calling each other, or themselves.
	maxNesting = 8
	// loadTime is for a new worker to read its module, which does not count as the plugin's time.
	loadTime = time.Minute
)

// call is one call of a plugin. The guest waits for each of its requests, so they never overlap.
type call struct {
	*plugin
	// job serves the agent's API. A tool's has no Input, and that of a call that only describes is empty.
	job inbox.Job

	clock    *time.Timer
	deadline time.Time
	holding  bool // a token of running
	// refusal explains the last file that was out of reach, of which the guest saw only an errno.
	refusal string
	// apiError is the last failure of the agent's API, of which the guest saw only the text.
	apiError     error
	began        bool // the guest has run
	toolsChanged bool
	logLines     int
}

type callersKey struct{}

// run does one job within the plugin's limits.
func (c *call) run(ctx context.Context, method string, input []byte) ([]byte, error) {
	ctx, err := c.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer c.leave()
	output, err := c.attempt(ctx, method, input)
	if err != nil && c.lostCache(err) {
		if err = c.folder.cache.repair(ctx, c.manifest.SHA256, c.path); err == nil {
			output, err = c.attempt(ctx, method, input)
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

func (c *call) attempt(ctx context.Context, method string, input []byte) ([]byte, error) {
	run, err := c.worker()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.deadline = time.Now().Add(c.settings.Timeout)
	c.clock = time.AfterFunc(c.settings.Timeout, func() { cancel(errOverdue) })
	defer c.clock.Stop()
	return run(ctx, method, input, c.serve)
}

var errOverdue = errors.New("overdue")

// lostCache reports whether the worker failed for want of the compiled module, before the guest did anything.
func (c *call) lostCache(err error) bool {
	if _, died := errors.AsType[*sandbox.DiedError](err); died && !c.began {
		_, gone := os.Stat(c.folder.cache.folder(c.manifest.SHA256))
		return gone != nil
	}
	return !c.began && strings.HasPrefix(err.Error(), engine.NotLoaded)
}

// aside waits for something with limits of its own, such as a turn. That counts neither as the plugin's time nor,
// unless it has only one instance, against its other calls.
func (c *call) aside(ctx context.Context, wait func() ([]byte, error)) ([]byte, error) {
	left := time.Until(c.deadline)
	c.clock.Stop()
	if !c.settings.Persistent {
		c.leave()
	}
	answer, err := wait()
	if !c.holding {
		err = errors.Join(err, c.hold(ctx))
	}
	c.allow(left)
	return answer, err
}

func (c *call) allow(left time.Duration) {
	c.deadline = time.Now().Add(left)
	c.clock.Reset(left)
}

func (c *call) explain(err error) error {
	switch {
	case errors.Is(err, errOverdue):
		return fmt.Errorf("%w: it ran for over %s; raise timeout under %s if it needs longer", sandbox.ErrTimeLimit, c.settings.Timeout, c.section())
	case errors.Is(err, sandbox.ErrMemoryLimit):
		return fmt.Errorf("%w: it took over %d MiB; raise memory under %s if it needs more", sandbox.ErrMemoryLimit, c.settings.Memory, c.section())
	case c.apiError != nil && strings.Contains(err.Error(), c.apiError.Error()):
		return passedOn{err.Error(), c.apiError}
	case c.refusal != "":
		return fmt.Errorf("%w\n%s", err, c.refusal)
	}
	return err
}

// passedOn is an error of the agent's API that came back through the guest. It keeps its identity, on which the
// inbox decides whether a run waits or fails.
type passedOn struct {
	text  string
	cause error
}

func (e passedOn) Error() string { return e.text }
func (e passedOn) Unwrap() error { return e.cause }

// serve answers the worker.
func (c *call) serve(ctx context.Context, name string, args []byte) ([]byte, error) {
	c.began = c.began || name != engine.HostSetup
	switch name {
	case engine.HostSetup:
		c.allow(loadTime)
		return encode(c.setup()), nil
	case engine.HostLoaded:
		c.allow(c.settings.Timeout)
		return nil, nil
	case engine.HostAgent:
		return answerWith(ctx, args, c.agentCall)
	case engine.HostFile:
		return answerWith(ctx, args, c.file)
	case engine.HostHTTP:
		return answerWith(ctx, args, c.fetch)
	case engine.HostVarGet:
		return c.variables.get(string(args)), nil
	case engine.HostVarSet:
		return answerWith(ctx, args, func(_ context.Context, v engine.Variable) ([]byte, error) { return nil, c.variables.set(v) })
	case engine.HostLog:
		return answerWith(ctx, args, func(ctx context.Context, line engine.LogLine) ([]byte, error) {
			c.log(ctx, slog.Level(line.Level), line.Text)
			return nil, nil
		})
	}
	return c.hyperMCP(ctx, strings.TrimPrefix(name, engine.HostMCPPrefix), args)
}

func answerWith[R any](ctx context.Context, args []byte, answer func(context.Context, R) ([]byte, error)) ([]byte, error) {
	var request R
	if err := json.Unmarshal(args, &request); err != nil {
		return nil, fmt.Errorf("malformed request: %w", err)
	}
	return answer(ctx, request)
}

type agentRequest struct {
	Call string
	Args json.RawMessage
}

func (c *call) agentCall(ctx context.Context, request agentRequest) ([]byte, error) {
	if request.Call == "handler" && c.job.Input != nil {
		return []byte(strconv.Itoa(c.job.Handler)), nil
	}
	if request.Args == nil || string(request.Args) == "null" {
		request.Args = json.RawMessage("[]")
	}
	return c.agentAPI(ctx, request.Call, request.Args)
}

func (c *call) agentAPI(ctx context.Context, name string, args []byte) (answer []byte, err error) {
	switch {
	case c.job.Host == nil:
		return nil, fmt.Errorf("%s is available only to a tool or a handler", name)
	case name == "tools.call" || strings.HasPrefix(name, "agent."):
		answer, err = c.aside(ctx, func() ([]byte, error) { return c.job.Host(ctx, name, args) })
	default:
		answer, err = c.job.Host(ctx, name, args)
	}
	if err != nil {
		c.apiError = err
	}
	return answer, err
}

// recorded does something outside under the handlers' contract: a repeated run does not do it twice. The record
// holds only a digest of the request, which may carry secrets.
func (c *call) recorded(method, address string, request any, acts bool, do func() ([]byte, error)) ([]byte, error) {
	if c.job.Record == nil {
		return do()
	}
	return c.job.Record(encode([]string{method, address, digest(encode(request))}), acts, func(context.Context) ([]byte, error) { return do() })
}

// maxLogLines keeps one call from flooding the agent's log.
const maxLogLines = 200

func (c *call) log(ctx context.Context, level slog.Level, text string) {
	switch c.logLines++; {
	case c.logLines <= maxLogLines:
		slog.Log(ctx, level, "plugin log", "plugin", c.name, "text", engine.Excerpt(text))
	case c.logLines == maxLogLines+1:
		slog.WarnContext(ctx, "the rest of this call's log is dropped", "plugin", c.name)
	}
}
