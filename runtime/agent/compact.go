package agent

import (
	"context"
	"errors"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
)

// keptShare is the part of a history, one in so many, that compaction leaves as it is.
const keptShare = 4

// shorten keeps the history near auto_compact_threshold. If no summary can be had, the turn goes on with all of it.
func (t *turn) shorten(ctx context.Context) error {
	if err := t.clearOldResults(ctx); err != nil {
		return err
	}
	s, threshold := t.session, t.settings.AutoCompactThreshold
	size := s.history.Size()
	if size <= max(threshold, s.summariseAbove) {
		return nil
	}
	_, err := t.compact(ctx, threshold/keptShare, threshold/keptShare)
	if summaryFailed(err) {
		s.summariseAbove = size + threshold/keptShare // each try costs as much as the history
		t.emit(Update{Kind: Notice, Text: t.language.T("No summary could be had, so the conversation goes on whole.")})
		return nil
	}
	return err
}

// summaryFailed tells an error that asking again would not cure.
func summaryFailed(err error) bool {
	return errors.Is(err, llm.ErrEmpty) || errors.Is(err, llm.ErrOverflow) || isRefusal(err)
}

// cutPoint returns how many messages come before the last keepBytes of the history, or 0 if that is only the summary.
func (t *turn) cutPoint(keepBytes int) int {
	cut := llm.CutPoint(t.session.history.Messages(), keepBytes)
	if cut == 1 && t.session.summary != "" {
		return 0
	}
	return cut
}

// compact puts a summary in place of all but the last keepBytes of the history, and reports whether there was any such part.
// The summary gets up to skillBytes of the instructions of skills.
func (t *turn) compact(ctx context.Context, keepBytes, skillBytes int) (bool, error) {
	cut := t.cutPoint(keepBytes)
	if cut == 0 {
		return false, nil
	}
	t.emit(Update{Kind: Notice, Text: t.language.T("Summarising the earlier conversation.")})
	summary, _, err := t.agent.model.Summarise(ctx, t.request(ctx), t.session.history.Messages()[:cut])
	if err == nil {
		summary, err = t.withSkills(ctx, summary, t.session.history.Messages()[cut:], skillBytes)
	}
	if err == nil {
		err = t.setSummary(ctx, summary, cut)
	}
	return err == nil, err
}

// setSummary lets summary stand for the messages before cut.
func (t *turn) setSummary(ctx context.Context, summary string, cut int) error {
	s := t.session
	kept := s.history.Messages()[cut:]
	s.invalidate()
	if err := t.agent.sessions.Summarise(ctx, t.outcome.Session, summary, len(kept)-len(t.unsaved.Messages)); err != nil {
		return err
	}
	s.history, s.summary, s.summariseAbove, t.clearCheckedAt = withSummary(summary, kept), summary, 0, 0
	return nil
}

// askWithRoom asks again after the model has refused the history as too long. If no summary can be had, the older
// part is dropped, and the person is told. If the turn's own message is what does not fit, the turn fails.
func (t *turn) askWithRoom(ctx context.Context, overflow error) (reply llm.Reply, err error) {
	s := t.session
	keepBytes := s.history.Size() / keptShare
	if s.last.Role == llm.RoleTool && s.last.Size() > keepBytes {
		keepBytes = 0 // the last round is itself what does not fit
	}
	shorter, err := t.compact(ctx, keepBytes, keepBytes)
	if summaryFailed(err) {
		shorter, err = t.dropOlder(ctx, keepBytes)
	}
	if err != nil {
		return llm.Reply{}, err
	}
	if err = overflow; shorter {
		reply, err = t.agent.model.Chat(ctx, t.request(ctx))
	}
	ownIsLarge := s.last.Role == llm.RoleUser && s.last.Size() > max(s.history.Size()/2, len(t.system)+t.tools.size)
	if errors.Is(err, llm.ErrOverflow) && ownIsLarge {
		err = t.leaveOutOwn(ctx, len(s.history.Messages())-1, err)
	}
	return reply, err
}

func (t *turn) dropOlder(ctx context.Context, keepBytes int) (bool, error) {
	s, cut := t.session, t.cutPoint(keepBytes)
	messages := s.history.Messages()
	note := "[Earlier messages were dropped here, with no summary. Say so if you need what they held.]"
	if own := lastOfRole(messages, llm.RoleUser); own < cut && own >= 0 && (own > 0 || s.summary == "") {
		note += "\nThe request that you are working on:\n" + Abridge(messages[own].Content, sentBytes)
	}
	if err := t.setSummary(ctx, strings.TrimSpace(s.summary+"\n\n"+note), cut); err != nil {
		return false, err
	}
	t.warn(t.language.T("The conversation was too long for the model and no summary could be had, so it goes on without its %d oldest messages.", cut))
	return true, nil
}

// Compact summarises a session now, but for its last round. It reports whether there was anything to summarise.
func (a *Agent) Compact(ctx context.Context, name string) (compacted bool, err error) {
	t := &turn{Turn: Turn{Session: name}, agent: a, language: i18n.From(ctx)}
	err = t.inSession(ctx, func(ctx context.Context, _ Session) (err error) {
		compacted, err = t.compact(ctx, 1, t.settings.AutoCompactThreshold/keptShare)
		return err
	})
	return compacted, err
}
