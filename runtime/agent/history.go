package agent

import (
	"context"

	"mcp-agent/runtime/llm"
)

// add puts a message in the history. It is stored by the next save.
func (t *turn) add(message llm.Message) {
	t.session.history.Append(message)
	t.unsaved.Messages = append(t.unsaved.Messages, message)
}

// append puts a message in the history, and stores it.
func (t *turn) append(ctx context.Context, message llm.Message) error {
	t.add(message)
	return t.save(ctx)
}

// save stores the messages and the usage that have gathered, even if the turn has been stopped.
func (t *turn) save(ctx context.Context) error {
	entry := t.unsaved
	if len(entry.Messages) == 0 && len(entry.Calls) == 0 {
		return nil
	}
	entry.Session, entry.Turn, entry.Run = t.outcome.Session, t.ID, t.Caller.Run
	entry.Title, entry.Unattended = t.title, t.Caller.Unattended
	last, err := t.agent.sessions.Append(context.WithoutCancel(ctx), entry)
	if err != nil {
		return err
	}
	t.unsaved = Entry{}
	t.session.version.Last = max(t.session.version.Last, last)
	for i := range entry.Messages {
		t.emit(Update{Kind: Stored, Message: &entry.Messages[i]})
	}
	return nil
}

// saveUsage ends a turn. Messages that are still unsaved are given up, and so is the cached history that has them.
func (t *turn) saveUsage(ctx context.Context) error {
	if len(t.unsaved.Messages) > 0 {
		t.session.invalidate()
	}
	t.unsaved = Entry{Calls: t.unsaved.Calls}
	return t.save(ctx)
}

func withSummary(summary string, messages []llm.Message) *llm.History {
	if summary != "" {
		first := llm.Message{Role: llm.RoleUser, Content: "Summary of the conversation so far:\n\n" + summary}
		messages = append([]llm.Message{first}, messages...)
	}
	return llm.NewHistory(messages)
}
