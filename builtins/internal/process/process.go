// Package process runs a program for a tool: with a time limit, bounded output, and nothing left behind.
package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/child"
	"mcp-agent/runtime/tools"
)

const (
	// minKept is how much of each stream is kept for the model to page through, since a run cannot be repeated.
	minKept = 1 << 20
	// pipeWait is how long output is awaited after the program's end: what it started may hold the pipes open.
	pipeWait = 500 * time.Millisecond
)

// Run returns what the program printed. If it failed, the result is an error that begins with why.
func Run(ctx context.Context, cmd *exec.Cmd, timeout time.Duration) (tools.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("stopped at its timeout of %s", config.FormatDuration(timeout)))
	defer cancel()
	half := max(tools.PageSize(ctx), minKept) / 2
	stdout, stderr := &ends{half: half}, &ends{half: half}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, pipeWait
	group, err := child.Start(cmd)
	if err != nil {
		return tools.Result{}, err
	}
	defer context.AfterFunc(ctx, group.Kill)()
	err = group.Wait()

	text := stdout.String()
	if errorText := stderr.String(); errorText != "" {
		text = addSection(text, "[stderr]\n"+errorText)
	}
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		text = addSection(text, "[What it left running in the background was ended.]")
	case err != nil && ctx.Err() != nil:
		return tools.Result{Text: addSection(context.Cause(ctx).Error(), text), IsError: true, Cut: true}, nil
	case err != nil:
		return tools.Result{Text: addSection(err.Error(), text), IsError: true}, nil
	}
	return tools.Result{Text: text}, nil
}

func addSection(text, section string) string {
	if text == "" || section == "" || strings.HasSuffix(text, "\n") {
		return text + section
	}
	return text + "\n" + section
}

// ends keeps the first and the last bytes of a stream.
type ends struct {
	half, total int
	head, tail  []byte
}

func (e *ends) Write(p []byte) (int, error) {
	e.total += len(p)
	room := min(e.half-len(e.head), len(p))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	if len(e.tail) > 2*e.half {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-e.half:]...)
	}
	return len(p), nil
}

func (e *ends) String() string {
	tail, gap := e.tail[max(len(e.tail)-e.half, 0):], ""
	if cut := e.total - len(e.head) - len(tail); cut > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out here. Ask for less output.]\n", cut)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(tail), "?")
}
