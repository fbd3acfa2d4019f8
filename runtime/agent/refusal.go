package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
)

const (
	leftOutNote      = "[A message is left out here: the model's provider would not take it.]"
	leftOutImageNote = "[An image is left out here: the model's provider would not take it.]"
	// probeText takes the place of a turn's message, to learn whether the rest of the request is taken.
	probeText = "Reply with OK."
)

func isRefusal(err error) bool {
	return errors.Is(err, llm.ErrRefused) || errors.Is(err, llm.ErrRejected)
}

// askWithoutRefused finds what a provider has refused, which it does not say, by leaving out more and more until a
// request is answered. That much stays out of later requests. Refused requests cost nothing, so the least loss is
// tried first. If it is the turn's own message, the turn fails.
func (t *turn) askWithoutRefused(ctx context.Context, refusal error) (llm.Reply, error) {
	messages := t.session.history.Messages()
	own, fresh := max(0, lastOfRole(messages, llm.RoleUser)), lastOfRole(messages, llm.RoleAssistant)+1
	search := refusalSearch{turn: t, messages: messages, tried: []standIns{{}}}

	images := search.images(0)
	unanswered := union(images, search.leaveOut(fresh, len(messages), func(i int) bool { return i != own }))
	if reply, err := search.try(ctx, search.images(fresh), images, unanswered); !isRefusal(err) {
		return reply, err
	}
	// A rejection is seldom about content, so it is looked into further only when the last turn has failed too.
	if !errors.Is(refusal, llm.ErrRefused) && !t.session.rejected && own <= fresh {
		t.session.rejected = true
		return llm.Reply{}, refusal
	}
	if own >= fresh {
		if innocent, err := search.restIsTaken(ctx, own, unanswered); innocent || err != nil {
			return llm.Reply{}, cmp.Or(err, t.leaveOutOwn(ctx, own, refusal))
		}
	}
	candidates := []standIns{union(images, search.leaveOut(0, fresh, func(i int) bool { return messages[i].Role == llm.RoleTool }))}
	for from, turns := own, 1; from > 0; turns *= 2 {
		for range turns {
			from = max(0, lastOfRole(messages[:from], llm.RoleUser))
		}
		candidates = append(candidates, union(images, search.leaveOut(from, own, nil)))
	}
	candidates = append(candidates, union(unanswered, search.leaveOut(0, own, nil)))
	if reply, err := search.try(ctx, candidates...); !isRefusal(err) {
		return reply, err
	}
	if own >= fresh && errors.Is(refusal, llm.ErrRefused) {
		return llm.Reply{}, t.leaveOutOwn(ctx, own, refusal)
	}
	return llm.Reply{}, refusal
}

// leaveOutOwn keeps the turn's own message out of later requests, and returns the turn's error.
func (t *turn) leaveOutOwn(ctx context.Context, own int, cause error) error {
	if own == 0 && t.session.summary != "" || t.Fresh {
		return cause
	}
	if err := t.replace(ctx, standIns{own: leftOutNote}); err != nil {
		return err
	}
	return i18n.Errorf("%w\nThat message is left out of the conversation, which can go on", cause)
}

// refusalSearch makes requests with parts of a history left out.
type refusalSearch struct {
	turn     *turn
	messages []llm.Message
	tried    []standIns
}

// leaveOut returns stand-ins for the messages in a range that match, or for all of them.
func (s *refusalSearch) leaveOut(from, to int, match func(int) bool) standIns {
	texts := standIns{}
	for i := from; i < to; i++ {
		if s.messages[i].Content != leftOutNote && (match == nil || match(i)) {
			texts[i] = leftOutNote
		}
	}
	return texts
}

// images returns stand-ins that keep only the text of the messages with images.
func (s *refusalSearch) images(from int) standIns {
	texts := standIns{}
	for i := from; i < len(s.messages); i++ {
		if len(s.messages[i].Images) > 0 {
			texts[i] = s.messages[i].Content + "\n" + leftOutImageNote
		}
	}
	return texts
}

func union(first, second standIns) standIns {
	both := maps.Clone(first)
	maps.Copy(both, second)
	return both
}

// try asks with each candidate that is new, until one is not refused. If that one is answered, it is made to last.
func (s *refusalSearch) try(ctx context.Context, candidates ...standIns) (llm.Reply, error) {
	t := s.turn
	for _, texts := range candidates {
		if slices.ContainsFunc(s.tried, func(tried standIns) bool { return maps.Equal(tried, texts) }) {
			continue
		}
		s.tried = append(s.tried, texts)
		request := t.request(ctx)
		request.History = texts.applyTo(request.History)
		reply, err := t.agent.model.Chat(ctx, request)
		if err == nil {
			t.warn(s.describe(t.language, texts))
			err = t.replace(ctx, texts)
		}
		if !isRefusal(err) {
			return reply, err
		}
	}
	return llm.Reply{}, llm.ErrRefused
}

// restIsTaken reports whether the provider takes a request without the turn's own message.
func (s *refusalSearch) restIsTaken(ctx context.Context, own int, without standIns) (bool, error) {
	if len(s.leaveOut(0, own, nil)) == 0 {
		return false, nil // there is no rest to suspect
	}
	request := s.turn.request(ctx)
	request.History = union(without, standIns{own: probeText}).applyTo(request.History)
	request.OnText, request.OnReasoning, request.OnDiscard = nil, nil, nil
	_, err := s.turn.agent.model.Chat(ctx, request)
	if isRefusal(err) {
		return false, nil
	}
	return err == nil, err
}

func (s *refusalSearch) describe(language i18n.Language, texts standIns) string {
	var images, results, others int
	for i, text := range texts {
		switch {
		case text != leftOutNote:
			images += len(s.messages[i].Images)
		case s.messages[i].Role == llm.RoleTool:
			results++
		default:
			others++
		}
	}
	var parts []string
	for _, kind := range []struct {
		count     int
		one, many string
	}{
		{others, language.T("1 earlier message"), language.T("%d earlier messages", others)},
		{results, language.T("1 tool result"), language.T("%d tool results", results)},
		{images, language.T("1 image"), language.T("%d images", images)},
	} {
		if kind.count == 1 {
			parts = append(parts, kind.one)
		} else if kind.count > 1 {
			parts = append(parts, kind.many)
		}
	}
	return language.T("The model's provider refused part of this conversation, so it goes on without %s.", strings.Join(parts, language.T(" and ")))
}
