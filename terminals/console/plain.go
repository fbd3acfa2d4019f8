package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
)

// plain takes each line as a message and writes no escape sequence. Answers and outbox messages go to stdout, all else to stderr.
type plain struct {
	service *chat.Service
	sender  *sender
	// attended is set when a person types the input.
	attended bool
	// asked has a place for the next line, while a server's form waits for one.
	asked atomic.Pointer[chan string]

	mu                sync.Mutex
	midLine, atPrompt bool
	unanswered        int
}

func newPlain(service *chat.Service, lines *sender) *plain {
	return &plain{service: service, sender: lines, attended: term.IsTerminal(int(os.Stdin.Fd()))}
}

// Run waits for the last answer when the input ends.
func (p *plain) Run(ctx context.Context) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	if p.attended {
		p.line(os.Stderr, "Type a message, or /help. Ctrl-C stops the turn and Ctrl-D exits.")
		p.stopOnInterrupt(ctx, leave)
		p.countUnanswered(0)
		defer fmt.Fprintln(os.Stderr)
	}
	lines, failure := make(chan string), make(chan error, 1)
	go func() { failure <- readLines(os.Stdin, lines) }()
	heard := p.attended
	var events []int64
	for {
		select {
		case <-ctx.Done():
			return nil
		case line := <-lines:
			if heard = true; !p.answerForm(line) {
				events = append(events, p.submit(ctx, line)...)
			}
		case err := <-failure:
			if err == nil && !heard {
				return ErrNoInput
			}
			for _, event := range events {
				_, _ = p.service.Queue.Await(ctx, event) // if this fails, the next start answers it
			}
			return err
		}
	}
}

func readLines(input io.Reader, lines chan<- string) error {
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, events.MaxSize)
	for scanner.Scan() {
		lines <- strings.TrimPrefix(scanner.Text(), "\uFEFF")
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return errors.New("a line of the input is over the limit of 4 MiB; save it as a file, and name that in the message")
	}
	return scanner.Err()
}

// stopOnInterrupt takes Ctrl-C over from the rest of the program, for which it means exit.
func (p *plain) stopOnInterrupt(ctx context.Context, leave func()) {
	interrupts := make(chan os.Signal, 1)
	signal.Reset(os.Interrupt)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		defer signal.Stop(interrupts)
		for {
			select {
			case <-ctx.Done():
				return
			case <-interrupts:
				if !p.service.Stop(incoming("")) {
					leave()
				}
			}
		}
	}()
}

func (p *plain) submit(ctx context.Context, line string) (events []int64) {
	p.mu.Lock()
	p.atPrompt = false
	p.unanswered++
	p.mu.Unlock()
	var receipt chat.Receipt
	var err error
	if strings.TrimSpace(line) != "" {
		receipt, err = p.sender.receive(ctx, line)
	}
	if err != nil {
		p.line(os.Stderr, err.Error())
	} else if receipt.Reply != "" {
		p.line(os.Stdout, receipt.Reply)
	}
	if receipt.Event == 0 {
		p.countUnanswered(-1)
		return nil
	}
	if p.attended {
		go func() {
			if _, err := p.service.Queue.Await(ctx, receipt.Event); err == nil {
				p.countUnanswered(-1)
			}
		}()
	}
	return []int64{receipt.Event}
}

// countUnanswered prompts once every message has its answer.
func (p *plain) countUnanswered(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unanswered += change; p.attended && p.unanswered == 0 && !p.atPrompt {
		p.atPrompt = true
		fmt.Fprint(os.Stderr, "> ")
	}
}

func (p *plain) show(update agent.Update) {
	switch {
	case update.Nested:
	case update.Kind == agent.CallBegan:
		p.line(os.Stderr, "→ "+toolName(update)+" "+agent.Abridge(update.Call.Arguments, 100))
	case update.Kind == agent.Notice:
		p.line(os.Stderr, update.Text)
	case update.Kind == agent.Text || update.Kind == agent.Discard || update.Kind == agent.Ended:
		p.mu.Lock()
		defer p.mu.Unlock()
		if update.Kind != agent.Text {
			p.endLine()
		} else if update.Text != "" {
			p.midLine = !strings.HasSuffix(update.Text, "\n")
			fmt.Print(Inert(update.Text))
		}
	}
}

func (p *plain) deliver(_ context.Context, outgoing store.OutboxMessage) error {
	p.line(os.Stdout, outgoing.Text)
	return nil
}

func (p *plain) Write(text []byte) (int, error) { return os.Stderr.Write(text) }

// ask declines unless a person is typing: a piped line is a message, whenever it comes.
func (p *plain) ask(ctx context.Context, q question) (string, error) {
	if !p.attended {
		return "", errDeclined
	}
	lines := []string{strings.TrimSpace(q.intro + "\n" + q.title)}
	for _, choice := range q.choices {
		lines = append(lines, "  "+strings.TrimSpace(choice.value+"  "+choice.help))
	}
	typed := make(chan string, 1)
	p.asked.Store(&typed)
	defer p.asked.Store(nil)
	p.line(os.Stderr, strings.Join(append(lines, "("+q.hint+"/deny declines)"), "\n"))
	select {
	case line := <-typed:
		if strings.TrimSpace(line) == "/deny" {
			return "", errDeclined
		}
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// answerForm reports whether a form took the line.
func (p *plain) answerForm(line string) bool {
	if isCommand(line) && strings.TrimSpace(line) != "/deny" {
		return false
	}
	typed := p.asked.Swap(nil)
	if typed != nil {
		*typed <- line
	}
	return typed != nil
}

func (p *plain) endLine() {
	if p.midLine {
		fmt.Println()
		p.midLine = false
	}
}

func (p *plain) line(to io.Writer, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endLine(); p.atPrompt {
		fmt.Fprintln(os.Stderr)
		defer fmt.Fprint(os.Stderr, "> ")
	}
	_, _ = fmt.Fprintln(to, Inert(text))
}
