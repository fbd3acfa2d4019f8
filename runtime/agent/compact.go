package agent

import (
	"context"

	"mcp-agent/runtime/llm"
)

// keptShare is the part of a history, one in so many, that compaction leaves as it is.
const keptShare = 4

// compact puts a summary in place of all but the last keepBytes of the history, and reports whether there was any such part.
func (t *turn) compact(ctx context.Context, keepBytes int) (bool, error) {
	s := t.session
	messages := s.history.Messages()
	cut := llm.CutPoint(messages, keepBytes)
	if cut == 0 || cut == 1 && s.summarised {
		return false, nil
	}
	t.emit(Update{Kind: Notice, Text: "Summarising the earlier conversation."})
	summary, usage, err := t.agent.model.Summarise(ctx, t.request(ctx), messages[:cut])
	t.addUsage(usage)
	if err != nil {
		return false, err
	}
	if err := t.save(ctx); err != nil { // so that the store counts the same messages
		return false, err
	}
	s.invalidate()
	if err := t.agent.sessions.Summarise(ctx, t.outcome.Session, summary, len(messages)-cut); err != nil {
		return false, err
	}
	s.history, s.summarised = withSummary(summary, messages[cut:]), true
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
	err = t.inSession(ctx, func(ctx context.Context, _ Session) (err error) {
		compacted, err = t.compact(ctx, 1)
		return err
	})
	return compacted, err
}
