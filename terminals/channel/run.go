package channel

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"mcp-agent/runtime/agent"
)

// FinalWait is the pause after a refusal that only the owner or the platform can put right.
const FinalWait = 15 * time.Minute

// deliveryLock is held by whichever process delivers the channels' messages.
func deliveryLock(stateDir string) *flock.Flock {
	return flock.New(filepath.Join(stateDir, "channels.lock"))
}

// TakeOver makes this process the one that delivers the channels' messages, until release.
func TakeOver(stateDir string) (release func(), err error) {
	lock := deliveryLock(stateDir)
	return func() { _ = lock.Close() }, lock.Lock()
}

// Run receives until ctx ends. A platform that is down is tried for ever.
func (c *Channel) Run(ctx context.Context) error {
	c.problem.Store(new(errors.New("held until `mcp-agent resume`")))
	if c.Service.Store.AwaitResume(ctx) != nil {
		return nil //nolint:nilerr // ctx has ended
	}
	c.problem.Store(nil)
	var all sync.WaitGroup
	defer all.Wait()
	c.Service.Queue.SetTaskHandler(messagesHandler+c.Name, c.receive)
	c.Service.Queue.SetTaskHandler(urgentHandler+c.Name, c.receive)
	if typist, ok := c.Platform.(Typist); ok {
		defer c.showTyping(ctx, typist, &all)()
	}
	if streamer, ok := c.Platform.(Streamer); ok {
		defer c.streamAnswers(ctx, streamer, &all)()
	}
	if c.Receives {
		c.listen(ctx)
	}
	<-ctx.Done()
	return nil
}

func (c *Channel) listen(ctx context.Context) {
	failures, told := 0, ""
	for {
		began, taken := time.Now(), c.taken.Load()
		err := c.Platform.Listen(ctx)
		if ctx.Err() != nil {
			return
		}
		// Connecting is not enough to count as working: one that is dropped at once must not be redialled in a tight loop.
		if failures++; c.taken.Load() > taken || time.Since(began) > time.Minute {
			failures, told = 0, ""
		}
		wait := max(backoff(failures), FailureOf(err).Wait)
		level := slog.LevelInfo
		if reason := err.Error(); wait > 0 && reason != told {
			level, told = slog.LevelWarn, reason
		}
		slog.Log(ctx, level, "a channel is not connected", "channel", c.Name, "retry_in", wait, "error", err)
		c.problem.Store(&err)
		if Sleep(ctx, wait) != nil {
			return
		}
		c.problem.Store(nil)
	}
}

// Problem returns why a running channel is not listening, or nil.
func (c *Channel) Problem() error {
	if problem := c.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

func backoff(failures int) time.Duration {
	seconds := [...]int{0, 1, 2, 5, 10, 30, 60}
	return time.Duration(seconds[min(failures, len(seconds)-1)]) * time.Second
}

// Typist is a Platform that can show that an answer is on its way.
type Typist interface {
	// Type shows it in a chat until ctx ends.
	Type(ctx context.Context, chatName string, to Address)
}

// Repeat calls show at once and then at each interval, until it fails or ctx ends.
func Repeat(ctx context.Context, interval time.Duration, show func() error) {
	for show() == nil && Sleep(ctx, interval) == nil {
	}
}

// typingDelay spares the platform two calls for an answer that comes at once.
const typingDelay = 300 * time.Millisecond

func (c *Channel) showTyping(ctx context.Context, typist Typist, all *sync.WaitGroup) (stop func()) {
	var turns sync.Map // what ends the typing, by session
	return c.Service.Agent.Watch(func(update agent.Update) {
		if update.Kind != agent.Began && update.Kind != agent.Ended || update.Nested {
			return
		}
		if end, typing := turns.LoadAndDelete(update.Session); typing {
			end.(context.CancelFunc)()
		}
		if to := addressOf(update.Chat); update.Kind == agent.Began && update.Chat == c.chatName(to) {
			ctx, end := context.WithCancel(ctx)
			turns.Store(update.Session, end)
			all.Go(func() {
				if Sleep(ctx, typingDelay) == nil {
					typist.Type(ctx, update.Chat, to)
				}
			})
		}
	})
}
