package main

import (
	"bufio"
	"context"
	"io"
	"testing"

	"mcp-agent/runtime/approval"
	"mcp-agent/testdata/harness"
)

func TestAQuestionThatRanOutOfTimeDoesNotSwallowTheNextAnswer(t *testing.T) {
	input, keyboard := io.Pipe()
	screen, output := io.Pipe()
	ask := promptOn(bufio.NewReader(input), output)
	go func() {
		shown := bufio.NewReader(screen)
		for range 2 {
			_, _ = shown.ReadString('?')
		}
		_, _ = io.WriteString(keyboard, "a\n")
	}()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	mustEqual(t, "the first answer", ask(over, approval.Open{}), approval.No)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	mustEqual(t, "the second answer", ask(ctx, approval.Open{}), approval.Always)
}
