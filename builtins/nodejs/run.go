package nodejs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
)

const (
	// MaxSource and maxOutput limit a script's text and what it prints.
	MaxSource = 1 << 20
	maxOutput = 8 << 20
	// maxParallel scripts run at once at each of maxNesting levels, so that one cannot fill the machine with workers.
	maxParallel = 8
	maxNesting  = 2
)

var errOutputLimit = fmt.Errorf("output limit exceeded: a script may print %d MiB; print a summary instead", maxOutput>>20)

type runArgs struct {
	Code    string  `json:"code"`
	Timeout float64 `json:"timeout"`
}

// Console takes the output of a script that the owner runs from the command line.
type Console struct {
	// Name is the script's file name in errors.
	Name string
	// Print gets the output as it comes. If it is nil, the output is the call's result as usual.
	Print func(text string, stderr bool)
	// BeforeTool, if not nil, is called before each of the script's tool calls, on several goroutines.
	BeforeTool func()
}

// scope is what a script's context says to a run that it causes.
type scope struct {
	depth   int
	console *Console
}

type scopeKey struct{}

// WithConsole makes a call of run yield only what its script prints, and not its value.
func WithConsole(ctx context.Context, console Console) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope{console: &console})
}

func (s *Server) run(ctx context.Context, args runArgs) (tools.Result, error) {
	outer, _ := ctx.Value(scopeKey{}).(scope)
	switch {
	case len(args.Code) > MaxSource:
		return tools.Result{}, fmt.Errorf("the script is over the limit of %d MiB; read its data from a file", MaxSource>>20)
	case args.Timeout < 0:
		return tools.Result{}, errors.New("timeout is a number of seconds above zero")
	case outer.depth >= maxNesting:
		return tools.Result{}, fmt.Errorf("scripts may run scripts only %d deep; do the work in this one", maxNesting)
	}
	select {
	case s.slots[outer.depth] <- struct{}{}:
		defer func() { <-s.slots[outer.depth] }()
	case <-ctx.Done():
		return tools.Result{}, context.Cause(ctx)
	}
	limit := s.usual
	if args.Timeout > 0 {
		limit = time.Duration(min(args.Timeout, s.longest.Seconds()) * float64(time.Second))
	}
	ctx = context.WithValue(ctx, scopeKey{}, scope{depth: outer.depth + 1})
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeLimit(limit))
	defer cancel()

	method, script := methodTool, &script{server: s}
	if outer.console != nil {
		method, script.console = methodFile+outer.console.Name, *outer.console
	}
	value, err := s.pool.RunAlone(ctx, method, []byte(args.Code), script.answer)
	return script.result(string(value), err), nil
}

// timeLimit is the error of a script that ran that long.
type timeLimit time.Duration

func (t timeLimit) Error() string {
	return fmt.Sprintf("%v: the script was stopped after %s", sandbox.ErrTimeLimit, config.FormatDuration(time.Duration(t)))
}

// script is the parent's side of one run.
type script struct {
	server  *Server
	console Console
	output  strings.Builder
	printed int
}

func (s *script) answer(ctx context.Context, call string, args []byte) ([]byte, error) {
	if call == "tools.call" && s.console.BeforeTool != nil {
		s.console.BeforeTool()
	}
	if call != noticeStdout && call != noticeStderr {
		return s.server.host.Answer(withinDeadline(ctx), call, args)
	}
	if s.printed += len(args); s.printed > maxOutput {
		return nil, errOutputLimit
	}
	if s.console.Print != nil {
		s.console.Print(string(args), call == noticeStderr)
	} else {
		s.output.Write(args)
	}
	return nil, nil
}

// withinDeadline ends the wait for an approval a little before the script's time does,
// so that the model hears that the call is pending rather than that the script was slow.
func withinDeadline(ctx context.Context) context.Context {
	caller := tools.CallerOf(ctx)
	deadline, _ := ctx.Deadline()
	if left := max(0, time.Until(deadline)-time.Second); left < caller.Wait {
		caller.Wait = left
		return tools.WithCaller(ctx, caller)
	}
	return ctx
}

func (s *script) result(value string, err error) tools.Result {
	if errors.Is(err, sandbox.ErrMemoryLimit) {
		err = fmt.Errorf("%w; work on less data at a time", err)
	}
	if err != nil {
		value = err.Error()
	}
	text := s.output.String()
	if text != "" && value != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return tools.Result{Text: text + value, IsError: err != nil}
}
