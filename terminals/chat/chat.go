// Package chat is what every terminal shares: the way a person's message gets in, and the slash commands.
package chat

import (
	"cmp"
	"context"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
)

// Service is the running agent, as terminals see it.
type Service struct {
	Config    *config.Live
	Store     *store.Store
	Hub       *tools.Hub
	Agent     *agent.Agent
	Queue     *queue.Queue
	Approvals *approval.Service
	Outbox    *outbox.Outbox
	Clients   *mcpclient.Clients
}

// Incoming is a person's message.
type Incoming struct {
	// Chat is "TERMINAL" or "TERMINAL:ID".
	Chat, Sender string
	Owner, Group bool
	// Delivery is the platform's id for the message, which makes a repeat of it harmless.
	Delivery string
	events.Message
}

// Receipt says what became of a message.
type Receipt struct {
	// Event is its id in the queue, or 0 if a slash command dealt with it. The answer comes by the outbox.
	Event int64
	// Reply is a slash command's answer, which the terminal shows.
	Reply string
}

// Receive runs a slash command at once, ahead of any running turn. Anything else is stored before it returns.
// The reply is in the language of ctx, or else in the chat's.
func (s *Service) Receive(ctx context.Context, message Incoming) (Receipt, error) {
	if i18n.From(ctx) == "" {
		ctx = i18n.With(ctx, s.Outbox.Language(message.Chat))
	}
	language := i18n.From(ctx)
	word, rest, isCommand := events.SplitCommand(message.Text)
	if !isCommand {
		if questions, err := s.answeredBy(ctx, message); len(questions) > 0 && err == nil {
			return Receipt{Reply: s.answerByChoice(ctx, questions, message)}, nil
		}
		return s.accept(ctx, events.ChatMessage, message)
	}
	if command, known := findCommand(word); known {
		if !message.Owner && !command.Open {
			return Receipt{Reply: language.T("Only the owner can use /%s.", word)}, nil
		}
		call := &invocation{Service: s, Incoming: message, Language: language, args: strings.Fields(rest), rest: rest}
		reply, err := command.run(call, ctx)
		if err != nil {
			reply = config.Redact(language.Explain(err), s.Config.Secrets())
		}
		call.receipt.Reply = reply
		return call.receipt, nil
	}
	skill, meant := s.otherWord(message)
	if meant != "" {
		return Receipt{Reply: language.T("There is no /%s. Did you mean /%s? /help lists the commands.", word, meant)}, nil
	}
	if skill != nil {
		instructions, err := skill.Instructions(rest)
		if err != nil {
			return Receipt{Reply: language.T("The skill %s cannot be read: %v", word, err)}, nil
		}
		message.Skill = &instructions
	}
	eventType, message := s.classify(message)
	return s.accept(ctx, eventType, message)
}

// Event returns what Receive would store for a message that is none of the Commands. After an error, which matches
// events.ErrTooLarge or says that there is more to do, the message is for Receive.
func (s *Service) Event(message Incoming) (store.Event, error) {
	if skill, meant := s.otherWord(message); skill != nil || meant != "" {
		return store.Event{}, errNeedsReceive
	}
	if questions, err := s.answeredBy(context.Background(), message); len(questions) > 0 || err != nil {
		return store.Event{}, errNeedsReceive
	}
	return newEvent(s.classify(message))
}

// classify makes the owner's "/WORD text" a command.WORD with that text, if a handler takes those.
func (s *Service) classify(message Incoming) (eventType string, _ Incoming) {
	if word, rest, slashed := events.SplitCommand(message.Text); slashed && message.Owner && s.Queue.WantsCommand(word) {
		message.Text = rest
		return "command." + word, message
	}
	return events.ChatMessage, message
}

func newEvent(eventType string, message Incoming) (store.Event, error) {
	if len(message.Text) > events.MaxSize {
		return store.Event{}, i18n.Errorf("the message is over the limit of 4 MiB; attach it as a file: %w", events.ErrTooLarge)
	}
	if message.Attachments == nil {
		message.Attachments = []events.Attachment{}
	}
	event := store.Event{
		Type: eventType, Data: store.Encode(message.Message),
		Chat: message.Chat, Sender: message.Sender, Owner: message.Owner, Group: message.Group,
	}
	if message.Delivery != "" {
		event.Delivery = outbox.TerminalOf(message.Chat) + "\n" + message.Delivery // no HTTP header can hold a line break
	}
	return event, nil
}

func (s *Service) accept(ctx context.Context, eventType string, message Incoming) (receipt Receipt, err error) {
	if message.Message, err = s.transcribed(ctx, message.Message); err != nil {
		return receipt, err
	}
	event, err := newEvent(eventType, message)
	if err == nil {
		receipt.Event, _, err = s.Queue.Accept(ctx, event)
	}
	return receipt, err
}

// Session returns the name of the session that a message belongs to.
func (s *Service) Session(message Incoming) string {
	if !message.Owner {
		return run.GuestSession(message.Chat, message.Sender)
	}
	return cmp.Or(message.Session, s.Outbox.SessionOf(message.Chat))
}

// Stop ends the turn of the session that a message belongs to, as /stop does, and reports whether there was one.
func (s *Service) Stop(message Incoming) bool { return s.Agent.Stop(s.Session(message)) }

// Status is how a session is set, with the config's defaults filled in.
type Status struct {
	Title string
	agent.Settings
}

// Status describes the session that a message belongs to. It starts none.
func (s *Service) Status(ctx context.Context, message Incoming) (Status, error) {
	session, err := s.Store.CurrentSession(ctx, s.Session(message))
	status := Status{session.Title, sessions.SettingsOf(session)}
	status.Model, status.Mode = cmp.Or(status.Model, s.Config.Get().LLM.Model), cmp.Or(status.Mode, s.Config.Get().Approval.Mode)
	return status, err
}
