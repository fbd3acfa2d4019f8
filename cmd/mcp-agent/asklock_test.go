package main

import (
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

func TestAsksOfOneSessionGoInTurn(t *testing.T) {
	f := harness.NewFolder(t, nil)
	f.Model.Answer(func(request harness.Request) harness.Reply {
		time.Sleep(100 * time.Millisecond) // so that they would overlap
		return harness.Say("re " + request.Last().Content)
	})
	var asks []*harness.Process
	for _, question := range []string{"one", "two", "three"} {
		asks = append(asks, f.Start("ask", "--no-stdin", "--session", "x", question))
	}
	for _, ask := range asks {
		mustEqual(t, "the exit code", ask.Wait().Code, 0)
	}
	for i, request := range f.Model.Requests() {
		mustEqual(t, "the length of the history, with the system prompt,", len(request.Messages), 2*i+2)
	}
}
