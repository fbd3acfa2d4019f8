package mcpclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/child"
)

const (
	// exitGrace is how long a program has to end after its stdin closes, and again after it is asked to.
	exitGrace = time.Second
	// drainTime is how long to wait for the last output of a program that has ended.
	drainTime = 200 * time.Millisecond
)

// program is a server that runs as a child process. It is a link.
type program struct {
	group  *child.Group
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Scanner
	stderr tail

	writing sync.Mutex
	spoke   atomic.Bool
	exited  chan struct{}
	state   *os.ProcessState // set before exited closes
}

// startError is a program that could not be run at all.
type startError struct {
	name     string
	cause    error
	builtins []string
}

func (e *startError) Error() string {
	if errors.Is(e.cause, exec.ErrNotFound) || errors.Is(e.cause, fs.ErrNotExist) {
		return fmt.Sprintf("the program %q was not found: install it or give its full path (the built-in servers are %s)",
			e.name, strings.Join(e.builtins, ", "))
	}
	return e.cause.Error()
}

// command prepares a command line with the server's environment, whose PATH is searched first.
func (s *server) command(words []string) *exec.Cmd {
	name := words[0]
	for _, dir := range filepath.SplitList(s.Env["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.Base(name) == name {
			name = path
		}
	}
	cmd := exec.Command(name, words[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Cwd, config.BaseEnv(), drainTime
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// workDir is where the program starts.
func (s *server) workDir() (string, error) {
	if s.Cwd != "" {
		return s.Cwd, nil
	}
	return os.Getwd()
}

func (s *server) startProgram() (*program, error) {
	if s.Cwd != "" && !isFolder(s.Cwd) { // the system's error would be that of a missing program
		return nil, &startError{cause: fmt.Errorf("its cwd, %s, is not a folder: make it, or change cwd", s.Cwd)}
	}
	// With cmd.StdoutPipe, Wait would close the pipe before its last lines were read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	p := &program{stdout: stdout, lines: newLineScanner(stdout), exited: make(chan struct{})}
	cmd := s.command(s.Command)
	cmd.Stdout, cmd.Stderr = childStdout, &p.stderr
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = child.Start(cmd)
	}
	if err != nil {
		_ = stdout.Close()
		return nil, &startError{s.Command[0], err, s.options.Builtins}
	}
	go func() {
		_ = p.group.Wait()
		p.state = cmd.ProcessState
		close(p.exited)
		_ = stdout.SetReadDeadline(time.Now().Add(exitGrace)) // a process that left the group may hold the pipe
	}()
	return p, nil
}

func newLineScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxMessage)
	searched := 0 // or a long line, which comes a pipeful at a time, takes quadratic time
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if advance, _, _ := bufio.ScanLines(data[searched:], false); advance == 0 && !atEOF {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

func (p *program) send(ctx context.Context, message []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, err := p.stdin.Write(append(message, '\n')); err != nil {
		return errNotSent
	}
	return nil
}

func (p *program) receive() ([]byte, error) {
	if p.lines.Scan() {
		p.spoke.Store(true)
		return p.lines.Bytes(), nil
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	if !p.exitsWithin(2 * drainTime) {
		return nil, fmt.Errorf("it closed its output%s", p.stderr.report())
	}
	return nil, fmt.Errorf("its process ended (%s)%s", p.state, p.stderr.report())
}

func (p *program) close() {
	_ = p.stdin.Close()
	// One that has not spoken is still starting, and would not notice its stdin.
	if !p.spoke.Load() || !p.exitsWithin(exitGrace) {
		p.group.Terminate()
		if !p.exitsWithin(exitGrace) {
			p.group.Kill()
			p.exitsWithin(exitGrace)
		}
	}
	_ = p.stdout.Close()
}

func (p *program) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (s *server) runRepair() error {
	var output tail
	cmd := s.command(s.RepairCommand)
	cmd.Stdout, cmd.Stderr = &output, &output
	group, err := child.Start(cmd)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, s.RepairTimeout, &timeoutError{"repair_timeout", s.RepairTimeout})
	defer cancel()
	context.AfterFunc(ctx, group.Kill)
	if err = group.Wait(); err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%w%s", err, output.report())
}
