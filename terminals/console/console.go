// Package console is the chat in the terminal that the agent was started from.
package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

// Name is the terminal's name, and its one chat's.
const Name = "console"

// ErrNoInput is what Run returns when there never was any, as under a service manager.
var ErrNoInput = errors.New("the console has no input")

// Console reads lines from standard input, and writes answers to standard output.
type Console struct {
	service *chat.Service

	mu sync.Mutex
	// streamed is the text of the reply that is being shown, or was shown last.
	streamed strings.Builder
	midLine  bool
}

// New attaches a console to the inbox, so that it shows letters from then on.
func New(service *chat.Service) *Console {
	c := &Console{service: service}
	service.Inbox.Attach(inbox.Terminal{Name: Name, Deliver: c.deliver})
	service.Agent.Watch(c.show)
	return c
}

// Run chats until the input or ctx ends. At the end of the input it waits for the last answer.
func (c *Console) Run(ctx context.Context) error {
	lines, failure := make(chan string), make(chan error, 1)
	go func() { failure <- readLines(os.Stdin, lines) }()
	heard := term.IsTerminal(int(os.Stdin.Fd()))
	var last int64
	for {
		select {
		case <-ctx.Done():
			return nil
		case line := <-lines:
			heard, last = true, max(last, c.submit(ctx, line))
		case err := <-failure:
			if err == nil && !heard {
				return ErrNoInput
			}
			if last != 0 {
				_, _ = c.service.Inbox.Await(ctx, last) // if this fails, the next start answers it
			}
			return err
		}
	}
}

func readLines(input io.Reader, lines chan<- string) error {
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, inbox.MaxEventSize)
	for scanner.Scan() {
		lines <- scanner.Text()
	}
	return scanner.Err()
}

func (c *Console) submit(ctx context.Context, line string) (event int64) {
	if strings.TrimSpace(line) == "" {
		return 0
	}
	receipt, err := c.service.Receive(ctx, chat.Incoming{Chat: Name, Owner: true, Message: inbox.Message{Text: line}})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.line(os.Stderr, err.Error())
	} else if receipt.Reply != "" {
		c.line(os.Stdout, receipt.Reply)
	}
	return receipt.Event
}

func (c *Console) deliver(_ context.Context, letter store.Letter) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if letter.Kind == inbox.KindReply && strings.TrimSpace(letter.Text) == strings.TrimSpace(c.streamed.String()) {
		c.streamed.Reset()
		return nil
	}
	c.line(os.Stdout, letter.Text)
	return nil
}

func (c *Console) show(update agent.Update) {
	if update.Chat != Name || update.Nested {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch update.Kind {
	case agent.Text:
		c.streamed.WriteString(update.Text)
		c.midLine = !strings.HasSuffix(update.Text, "\n")
		fmt.Print(Inert(update.Text))
	case agent.Began, agent.Discard:
		c.endLine()
		c.streamed.Reset()
	case agent.CallBegan:
		c.streamed.Reset()
		c.line(os.Stderr, "→ "+update.Call.Name+" "+agent.Abridge(update.Call.Arguments, 100))
	case agent.Notice:
		c.line(os.Stderr, update.Text)
	case agent.Ended:
		c.endLine()
	default:
	}
}

func (c *Console) endLine() {
	if c.midLine {
		fmt.Println()
		c.midLine = false
	}
}

func (c *Console) line(to io.Writer, text string) {
	c.endLine()
	_, _ = fmt.Fprintln(to, Inert(text))
}
