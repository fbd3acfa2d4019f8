package console

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/store"
	"mcp-agent/terminals/chat"
	"mcp-agent/terminals/console/editor"
	"mcp-agent/terminals/console/render"
	"mcp-agent/terminals/console/tty"
)

const (
	// frameTime is the least time between two drawings, and spinTime that between two steps of the spinner.
	frameTime = 16 * time.Millisecond
	spinTime  = 100 * time.Millisecond
)

// interactive is the console on a terminal. All but the first fields belong to Run's goroutine; others post to mail.
type interactive struct {
	service *chat.Service
	sender  *sender
	mail    mailbox
	// takesLogs is set while log lines would land on the screen that Run draws.
	takesLogs atomic.Bool
	workers   sync.WaitGroup

	screen *tty.Screen
	transcript
	// whenDrawn are closed once the transcript so far is on the screen.
	whenDrawn []chan struct{}

	editor editor.Editor
	menu   menu
	// footer describes the session. warned is set by a Ctrl-C that had nothing to stop.
	footer          string
	warned, leaving bool

	turn    activity
	updates []agent.Update
	sent    []*message
	prompts []*prompt
	polled  time.Time
}

func newInteractive(service *chat.Service, lines *sender) *interactive {
	return &interactive{service: service, sender: lines, mail: mailbox{ready: make(chan struct{}, 1)}}
}

func (c *interactive) Run(ctx context.Context) (err error) {
	c.editor.History = editor.OpenHistory(historyPath(c.service.Config.Get().StateDir))
	if c.screen, err = tty.Open(os.Stdin, os.Stdout, c.title()); err != nil {
		c.mail.work(true)
		return err
	}
	defer c.screen.Close()
	c.takesLogs.Store(term.IsTerminal(int(os.Stderr.Fd())))
	c.measure()
	c.greet()
	c.reviewRequests(func(request approval.Open) bool { return request.Chat == Name })

	ctx, leave := context.WithCancel(ctx)
	c.loop(ctx)
	leave()
	c.workers.Wait()
	c.mail.work(true)
	c.takeLeave()
	c.draw()
	return nil
}

func (c *interactive) loop(ctx context.Context) {
	keys := tty.Keys(os.Stdin)
	var drawn time.Time
	redraw := time.NewTimer(0)
	for !c.leaving {
		select {
		case <-ctx.Done():
			return
		case key, open := <-keys:
			if c.leaving = !open; open {
				c.press(ctx, key)
			}
		case <-c.mail.ready:
			c.mail.work(false)
		case <-c.screen.Resized:
			c.measure()
		case <-redraw.C:
		}
		if wait := frameTime - time.Since(drawn); wait > 0 {
			redraw.Reset(wait)
			continue
		}
		c.applyUpdates()
		c.pollRequests()
		c.draw()
		if drawn = time.Now(); c.turn.running || len(c.sent)+len(c.prompts)+len(c.updates) > 0 {
			redraw.Reset(spinTime)
		}
	}
}

// measure leaves the last column free, where terminals differ in what the cursor does.
func (c *interactive) measure() {
	const narrowest = 12
	c.width, c.height = c.screen.Size()
	c.width = max(c.width-1, narrowest)
}

func (c *interactive) draw() {
	c.measure()
	c.screen.Draw(c.takeRows(), c.frame())
	for _, drawn := range c.whenDrawn {
		close(drawn)
	}
	c.whenDrawn = nil
}

func (c *interactive) show(update agent.Update) {
	c.mail.post(func() {
		c.updates = append(c.updates, update)
		c.applyUpdates()
	})
}

// deliver returns once the message is on the screen. One that comes too late for that stays in the outbox.
func (c *interactive) deliver(ctx context.Context, outgoing store.OutboxMessage) error {
	drawn := make(chan struct{})
	c.mail.post(func() {
		c.whenDrawn = append(c.whenDrawn, drawn)
		switch outgoing.Kind {
		case store.KindApproval:
			c.reviewRequests(func(request approval.Open) bool { return request.ID == outgoing.Approval })
		case store.KindReply:
			c.add(apart, render.Document(outgoing.Text, c.width)...)
		default:
			c.add(apart, marked(render.Yellow.Of("● "), render.Document(outgoing.Text, c.width))...)
		}
	})
	select {
	case <-drawn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *interactive) Write(line []byte) (int, error) {
	text, style := string(line), render.Dim
	if strings.HasPrefix(text, "warning: ") {
		style = render.Yellow
	} else if strings.HasPrefix(text, "error: ") {
		style = render.Red
	}
	if c.takesLogs.Load() && c.mail.post(func() { c.note(style, text) }) {
		return len(line), nil
	}
	return os.Stderr.Write(line)
}
