package agent

import (
	"context"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

// keptShare is the part of a history, one in so many, that compaction leaves as it is.
const keptShare = 4

func withSummary(summary string, messages []llm.Message) *llm.History {
	if summary != "" {
		first := llm.Message{Role: llm.RoleUser, Content: "Summary of the conversation so far:\n\n" + summary}
		messages = append([]llm.Message{first}, messages...)
	}
	return llm.NewHistory(messages)
}

// compact puts a summary in place of all but the last keepBytes of the history, and reports whether there was any such part.
func (t *turn) compact(ctx context.Context, keepBytes int) (bool, error) {
	s := t.session
	messages := s.history.Messages()
	cut := llm.CutPoint(messages, keepBytes)
	if cut == 0 || cut == 1 && s.stored.Summary != "" {
		return false, nil
	}
	t.tell(Update{Kind: Notice, Text: "Summarising the earlier conversation."})
	summary, usage, err := t.agent.model.Summarise(ctx, t.request(ctx), messages[:cut])
	t.count(usage)
	if err != nil {
		return false, err
	}
	id, kept := s.id, len(messages)-cut
	t.agent.store.Queue(func(tx *store.Tx) { tx.Summarise(*id, summary, kept) })
	s.stored.Summary, s.history = summary, withSummary(summary, messages[cut:])
	return true, nil
}

// makeRoom compacts after the model has refused the history as too long, and reports whether it is worth asking again.
func (t *turn) makeRoom(ctx context.Context) (bool, error) {
	messages := t.session.history.Messages()
	keepBytes := t.session.history.Size() / keptShare
	if last := messages[len(messages)-1]; last.Role == llm.RoleTool && last.Size() > keepBytes {
		keepBytes = 0 // the last round is itself what does not fit
	}
	return t.compact(ctx, keepBytes)
}

// Compact summarises a session now, but for its last round. It reports whether there was anything to summarise.
func (a *Agent) Compact(ctx context.Context, name string) (compacted bool, err error) {
	t := &turn{Turn: Turn{Session: name}, agent: a}
	err = t.inSession(ctx, func(ctx context.Context, _ []store.Letter) (err error) {
		compacted, err = t.compact(ctx, 1)
		return err
	})
	return compacted, err
}
