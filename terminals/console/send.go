package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/console/render"
)

const (
	// commandWait is how long a slow command, such as /compact, holds up what is sent after it.
	commandWait = time.Second
	queuedShown = 3
)

// message is a line that was sent, until its answer has been shown.
type message struct {
	text    string
	time    time.Time
	command bool
	// One that has to wait joins the transcript only when its turn comes, so as not to split an answer.
	echoed, begun bool
	// received is closed when the next may be handed over.
	received chan struct{}
	stop     context.CancelCauseFunc
}

func (c *interactive) send(ctx context.Context, text string) {
	m := &message{text: text, time: time.Now(), command: isCommand(text), received: make(chan struct{})}
	ctx, m.stop = context.WithCancelCause(ctx)
	earlier := slices.Clone(c.sent)
	c.sent = append(c.sent, m)
	c.workers.Go(func() {
		for _, other := range earlier {
			<-other.received
		}
		c.handOver(ctx, m)
	})
	if m.command || !c.turn.running && len(earlier) == 0 {
		c.echoOnce(m)
	}
}

// handOver runs beside the screen's goroutine.
func (c *interactive) handOver(ctx context.Context, m *message) {
	defer m.stop(nil)
	release := sync.OnceFunc(func() { close(m.received) })
	if m.command {
		defer time.AfterFunc(commandWait, release).Stop()
	}
	receipt, err := c.sender.receive(ctx, m.text)
	release()
	if receipt.Event != 0 {
		_, err = c.service.Queue.Await(ctx, receipt.Event)
	}
	if errors.Is(context.Cause(ctx), tools.ErrStopped) && (receipt.Event == 0 || c.service.Queue.Drop(context.WithoutCancel(ctx), receipt.Event) == nil) {
		receipt.Reply, err = "Stopped.", nil
	}
	if errors.Is(err, context.Canceled) {
		return
	}
	c.mail.post(func() {
		c.echoOnce(m)
		if c.add(apart, render.Document(receipt.Reply, c.width)...); err != nil {
			c.note(render.Red, err.Error())
		}
		c.sent = slices.DeleteFunc(c.sent, func(other *message) bool { return other == m })
		if c.applyUpdates(); len(c.sent) > 0 && !c.turn.running {
			c.echoOnce(c.sent[0])
		}
		if m.command {
			c.refreshFooter()
			c.polled = time.Time{} // it may have answered a request
		}
	})
}

func (c *interactive) echoOnce(m *message) {
	if !m.echoed {
		m.echoed = true
		c.echo(m.text)
	}
}

// beginNext takes a turn that has begun for that of the oldest message that has had none.
func (c *interactive) beginNext() {
	if index := slices.IndexFunc(c.sent, func(m *message) bool { return !m.begun && !m.command }); index >= 0 {
		c.sent[index].begun = true
		c.echoOnce(c.sent[index])
	}
}

// stop ends the running turn, or else whatever the oldest message waits for. It reports whether there was either.
func (c *interactive) stop() bool {
	if c.service.Stop(incoming("")) {
		return true
	}
	if len(c.sent) > 0 && !c.turn.running && time.Since(c.turn.ended) > settleTime {
		c.sent[0].stop(tools.ErrStopped)
	}
	return len(c.sent) > 0
}

func (c *interactive) queuedRows() (rows []render.Line) {
	queued := slices.DeleteFunc(slices.Clone(c.sent), func(m *message) bool { return m.echoed })
	for i, m := range queued {
		if i == queuedShown {
			return append(rows, render.Join(margin(), render.Dim.Of(fmt.Sprintf("and %d more", len(queued)-i))))
		}
		rows = append(rows, render.Join(margin(), render.Dim.Of("Next: "+oneLine(m.text))))
	}
	return rows
}
