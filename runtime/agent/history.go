package agent

import (
	"context"
	"slices"

	"mcp-agent/runtime/llm"
)

// add puts a message in the history. It is stored by the next save.
func (t *turn) add(message Message) {
	t.session.history.Append(message.forModel())
	t.session.last = message
	t.session.notePage(message)
	t.session.noteSkill(message)
	t.unsaved.Messages = append(t.unsaved.Messages, message)
}

// append puts a message in the history, and stores it.
func (t *turn) append(ctx context.Context, message Message) error {
	t.add(message)
	return t.save(ctx)
}

func userMessage(text string) Message {
	return Message{Message: llm.Message{Role: llm.RoleUser, Content: text}}
}

// save stores the messages and the usage that have gathered.
func (t *turn) save(ctx context.Context) error {
	entry := t.unsaved
	if err := t.store(ctx, entry); err != nil {
		return err
	}
	t.unsaved = Entry{}
	for i := range entry.Messages {
		t.emit(Update{Kind: Stored, Message: &entry.Messages[i].Message})
	}
	return nil
}

// saveUsage stores only the usage.
func (t *turn) saveUsage(ctx context.Context) error {
	err := t.store(ctx, Entry{Calls: t.unsaved.Calls})
	if err == nil {
		t.unsaved.Calls = nil
	}
	return err
}

// store appends an entry. Its usage then counts, in place of the reservation.
func (t *turn) store(ctx context.Context, entry Entry) error {
	defer t.agent.budget.release(&t.reserved)
	if len(entry.Messages) == 0 && len(entry.Calls) == 0 {
		return nil
	}
	entry.Session, entry.Turn, entry.Run = t.outcome.Session, t.ID, t.Caller.Run
	entry.Title, entry.Unattended = t.title, t.Caller.Unattended
	entry.Private = !t.storedPrivate && t.Caller.Taint.Private()
	last, err := t.agent.sessions.Append(ctx, entry)
	t.storedPrivate = t.storedPrivate || entry.Private && err == nil
	t.session.version.Last = max(t.session.version.Last, last)
	return err
}

// finish ends a turn. Messages that are still unsaved are given up, and so is the cached history that has them.
func (t *turn) finish(ctx context.Context) error {
	if len(t.unsaved.Messages) > 0 {
		t.session.invalidate()
	}
	return t.saveUsage(ctx)
}

// standIns are texts to take the place of messages, by their index in the history.
type standIns map[int]string

func (s standIns) applyTo(history *llm.History) *llm.History {
	messages := slices.Clone(history.Messages())
	for i, text := range s {
		messages[i] = standIn(messages[i], text)
	}
	return llm.NewHistory(messages)
}

// replace puts stand-ins in the place of messages, for this and all later requests.
func (t *turn) replace(ctx context.Context, texts standIns) (err error) {
	s := t.session
	s.invalidate()
	saved := len(s.history.Messages()) - len(t.unsaved.Messages)
	fromEnd := map[int]string{}
	for i, text := range texts {
		switch {
		case i >= saved:
			t.unsaved.Messages[i-saved].StandIn = text
		case i == 0 && s.summary != "":
			s.summary = text
			err = t.agent.sessions.Summarise(ctx, t.outcome.Session, text, saved-1)
		default:
			fromEnd[saved-1-i] = text
		}
	}
	if err == nil && len(fromEnd) > 0 {
		err = t.agent.sessions.Replace(ctx, t.outcome.Session, fromEnd)
	}
	s.history = texts.applyTo(s.history)
	return err
}

func withSummary(summary string, messages []llm.Message) *llm.History {
	if summary != "" {
		first := llm.Message{Role: llm.RoleUser, Content: "Summary of the conversation so far:\n\n" + summary}
		messages = append([]llm.Message{first}, messages...)
	}
	return llm.NewHistory(messages)
}

// lastOfRole returns the index of the last message with a role, or -1.
func lastOfRole(messages []llm.Message, role string) int {
	i := len(messages) - 1
	for i >= 0 && messages[i].Role != role {
		i--
	}
	return i
}
