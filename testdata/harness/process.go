package harness

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Result is what a process printed, and how it ended.
type Result struct {
	Stdout, Stderr string
	// Code is -1 after death by a signal.
	Code int
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %s\nstderr: %s", r.Code, r.Stdout, r.Stderr)
}

// A Process is a running command. It is stopped when the test ends.
type Process struct {
	Stdout, Stderr Output
	// Stdin is open until the test closes it.
	Stdin io.WriteCloser
	Pid   int

	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
}

// Start starts any command, with a pipe to its stdin. If the test fails, what the command printed is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	Check(t, err)
	p := launch(t, cmd)
	p.Stdin = stdin
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%v\nstdout: %s\nstderr: %s", cmd, p.Stdout.tail(), p.Stderr.tail())
		}
	})
	return p
}

func launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.Stdout, &p.Stderr
	Check(t, cmd.Start())
	p.Pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // The exit code tells the same.
		close(p.ended)
	}()
	t.Cleanup(func() { p.Stop() })
	return p
}

// Type sends a line to stdin.
func (p *Process) Type(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.Stdin, line+"\n")
	Check(p.t, err)
}

// Expect waits until text has appeared on stdout or stderr.
func (p *Process) Expect(text string) {
	p.t.Helper()
	p.Until(fmt.Sprintf("the output %q", text), func() bool {
		return strings.Contains(p.Stdout.String(), text) || strings.Contains(p.Stderr.String(), text)
	})
}

// Until is Eventually, but fails at once if the process ends first.
func (p *Process) Until(what string, done func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		running := p.Running()
		if done() {
			return true
		}
		if !running {
			p.t.Fatalf("the process ended before %s: %v", what, p.cmd.ProcessState)
		}
		return false
	})
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait waits for the process to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not end: %v", p.cmd, p.Kill())
	}
	return Result{p.Stdout.String(), p.Stderr.String(), p.cmd.ProcessState.ExitCode()}
}

// Stop asks the process to end, as a service manager would, and waits for it.
func (p *Process) Stop() Result {
	p.t.Helper()
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return p.Kill() // Windows has no such signal.
	}
	return p.Wait()
}

// Kill is kill -9. Start the folder again to restart the agent.
func (p *Process) Kill() Result {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.ended
	return p.Wait()
}

// Output collects a stream, and can be read while it is written.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *Output) tail() string {
	text := o.String()
	return text[max(0, len(text)-4000):]
}
