package agent_test

import (
	"context"
	"errors"
	"regexp"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
)

func TestEachTurnKnowsTheTimeAndTheBeginningStays(t *testing.T) {
	r := newRig(t)
	r.config.Agent.Location = time.FixedZone("Asia/Kolkata", 19800)
	before := time.Now().Truncate(time.Minute)
	r.run(chat("one"), say("ok"))
	line := regexp.MustCompile(`^one\n\n\[Sent (.*) Asia/Kolkata, UTC\+05:30\]$`).FindStringSubmatch(r.lastMessage().Content)
	if line == nil {
		t.Fatal(r.lastMessage().Content)
	}
	if sent, err := time.ParseInLocation("Monday 2006-01-02 15:04", line[1], r.config.Agent.Location); err != nil || sent.Before(before) || sent.After(time.Now()) {
		t.Error(sent, err)
	}
	r.config.Agent.Location = time.UTC
	r.restart()
	r.run(chat("two"), say("ok"))
	equal(t, "the count of rewrites", r.rewrites(), 0)
	equal(t, "the system prompt", r.last().System, r.requests[0].System)
}

func TestPartialAnswersAreKeptAndMarked(t *testing.T) {
	r := newRig(t)
	r.run(chat("one"), func(ctx context.Context, _ llm.Request) (llm.Reply, error) {
		r.Stop("chat")
		return llm.Reply{Partial: "Once"}, ctx.Err()
	})
	broken := agent.Turn{Session: "chat", ID: "2", Text: "two"}
	_, err := r.try(broken, func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Partial: "upon"}, llm.ErrUnavailable
	})
	equal(t, "the error being the model's", errors.Is(err, llm.ErrUnavailable), true)
	outcome := r.run(repeat(broken), func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Content: "a time"}, Truncated: true}, nil
	})
	equal(t, "the count of warnings", len(outcome.Warnings), 1)
	r.restart()
	r.run(chat("three"), say("ok"))
	var answers []string
	for _, message := range r.last().History.Messages() {
		if message.Role == llm.RoleAssistant {
			answers = append(answers, message.Content)
		}
	}
	equalLists(t, "the answers", answers, "Once\n\n[Stopped here.]", "upon\n\n[The reply broke off here.]", "a time\n\n[Cut off here, at a token limit.]")
}
