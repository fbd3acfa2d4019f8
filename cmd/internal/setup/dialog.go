package setup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
)

var errInterrupted = errors.New("no model was connected; run `mcp-agent init` again to go on")

// dialog talks on standard input and error. Once that has ended or been interrupted, err is set, every answer is
// empty, and nothing more is said.
type dialog struct {
	ctx    context.Context
	config *config.Config
	input  *bufio.Reader
	err    error
}

func (d *dialog) say(format string, args ...any) {
	if d.ctx.Err() != nil {
		d.err = errInterrupted
	}
	if d.err == nil {
		fmt.Fprintln(os.Stderr, logs.Clean(fmt.Sprintf(format, args...)))
	}
}

func (d *dialog) ask(question string) string {
	if d.input == nil {
		d.input = bufio.NewReader(os.Stdin)
	}
	return d.read(question, func() (string, error) { return d.input.ReadString('\n') })
}

func (d *dialog) askSecret(question string) string {
	terminal := int(os.Stdin.Fd())
	if state, err := term.GetState(terminal); err == nil {
		defer func() { _ = term.Restore(terminal, state) }() // after Ctrl-C, the read never does it
	}
	return d.read(question, func() (string, error) {
		secret, err := term.ReadPassword(terminal)
		if err == nil {
			fmt.Fprintln(os.Stderr)
		}
		return string(secret), err
	})
}

func (d *dialog) read(question string, readLine func() (string, error)) string {
	if d.err != nil {
		return ""
	}
	fmt.Fprint(os.Stderr, logs.Clean(question)+": ")
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		if line, err := readLine(); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-typed:
		if ok {
			return line
		}
	case <-d.ctx.Done():
	}
	fmt.Fprintln(os.Stderr)
	d.err = errInterrupted
	return ""
}
