package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/approval"
	"mcp-agent/terminals/console"
)

// askAtTerminal is how a command that ends with its work gets an approval. With no terminal, it gets none.
func askAtTerminal() app.Approvals {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return app.Approvals{}
	}
	return app.Approvals{Prompt: promptOn(bufio.NewReader(os.Stdin), os.Stderr)}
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
