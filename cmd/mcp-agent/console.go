package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"mcp-agent/runtime/approval"
	"mcp-agent/terminals/console"
)

// attachConsole returns what runs the console. When that returns, every terminal stops.
func (a *app) attachConsole() func(context.Context) error {
	terminal := console.New(&a.Service)
	logs.showOn(terminal)
	return func(ctx context.Context) error {
		err := terminal.Run(ctx)
		if !errors.Is(err, console.ErrNoInput) {
			return err
		}
		if len(a.Config.Terminals) > 1 { // started in the background: the others are what it is there for
			<-ctx.Done()
		}
		return nil
	}
}

// askAtTerminal is how a command that ends with its work gets an approval. It is nil with no terminal.
func askAtTerminal() func(context.Context, approval.Open) approval.Answer {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return nil
	}
	return promptOn(bufio.NewReader(os.Stdin), os.Stderr)
}

// promptOn asks one question at a time.
func promptOn(input *bufio.Reader, output io.Writer) func(context.Context, approval.Open) approval.Answer {
	var typed chan string // set while a read is under way, which may outlast its question
	return func(ctx context.Context, request approval.Open) approval.Answer {
		if typed == nil || len(typed) > 0 { // an answer that came too late is not for this question
			typed = make(chan string, 1)
			go func(typed chan<- string) {
				line, _ := input.ReadString('\n')
				typed <- strings.ToLower(strings.TrimSpace(line))
			}(typed)
		}
		_, _ = fmt.Fprintf(output, "%s\nAllow it? [y]es, [s]ession, [a]lways, [N]o: ", console.Inert(request.Describe()))
		select {
		case line := <-typed:
			switch typed = nil; line {
			case "y", "yes":
				return approval.Once
			case "s", "session":
				return approval.Session
			case "a", "always":
				return approval.Always
			}
		case <-ctx.Done():
		}
		return approval.No
	}
}
