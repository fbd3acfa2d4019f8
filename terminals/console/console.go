// Package console is the chat in the terminal that the agent was started from.
package console

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

// Name is the terminal's name, and its one chat's.
const Name = "console"

// ErrNoInput is what Run returns when there never was any, as under a service manager.
var ErrNoInput = errors.New("the console has no input")

// Inert makes text safe to write to a terminal.
func Inert(text string) string { return render.Inert(text) }

// Console is a chat on standard input and output: interactive on a terminal, and otherwise plain.
type Console interface {
	// Run chats until the input or ctx ends.
	Run(ctx context.Context) error
	// Write takes whole log lines, at any time.
	io.Writer

	show(agent.Update)
	deliver(context.Context, store.OutboxMessage) error
	asker
}

// New attaches a console to the outbox, so that it gets the owner's messages from then on. attachments returns
// the folder in which /attach saves files.
func New(service *chat.Service, attachments func() string) Console {
	lines := &sender{service: service, dir: attachments}
	var c Console
	if os.Getenv("NO_COLOR") == "" && tty.Usable(os.Stdin, os.Stdout) {
		c = newInteractive(service, lines)
	} else {
		c = newPlain(service, lines)
	}
	shown := &shownAnswers{texts: map[string]int{}}
	service.Agent.Watch(func(update agent.Update) {
		if update.Chat == Name && !update.Unattended {
			shown.note(update)
			c.show(update)
		}
	})
	service.Outbox.Attach(outbox.Terminal{
		Name:   Name,
		Elicit: (&forms{asker: c, turn: make(chan struct{}, 1)}).fill,
		Deliver: func(ctx context.Context, outgoing store.OutboxMessage) error {
			if outgoing.Kind == store.KindReply && shown.take(outgoing.Text) {
				return nil
			}
			return c.deliver(ctx, outgoing)
		},
	})
	return c
}

func incoming(text string) chat.Incoming {
	return chat.Incoming{Chat: Name, Owner: true, Message: events.Message{Text: text}}
}

// shownAnswers are the answers that were shown as they streamed, and that the outbox has yet to deliver. It may do so
// after the next turn has begun.
type shownAnswers struct {
	mu    sync.Mutex
	texts map[string]int
}

func (s *shownAnswers) note(update agent.Update) {
	if message := update.Message; message != nil && !update.Nested && message.Role == llm.RoleAssistant && len(message.ToolCalls) == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.texts[strings.TrimSpace(message.Content)]++
	}
}

func (s *shownAnswers) take(text string) bool {
	text = strings.TrimSpace(text)
	s.mu.Lock()
	defer s.mu.Unlock()
	count := s.texts[text]
	if s.texts[text]--; count <= 1 {
		delete(s.texts, text)
	}
	return count > 0
}
