package weixin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	defaultHold = 35 * time.Second
	// shortestPoll keeps a server that holds nothing from being asked in a tight loop.
	shortestPoll = 200 * time.Millisecond
	// statusProxyTimeout is how the CDN in front of the API ends a long poll.
	statusProxyTimeout = 524
	configCheck        = 500 * time.Millisecond
)

// Listen polls for messages. Without a valid login it says so, and waits for a new one in the config.
func (b *Bot) Listen(ctx context.Context) error {
	for {
		if err := b.awaitLogin(ctx); err != nil {
			return err
		}
		if err := b.poll(ctx); channel.FailureOf(err).Code != codeStaleToken {
			return err
		}
	}
}

func (b *Bot) awaitLogin(ctx context.Context) error {
	if b.loggedOut() {
		slog.Warn("a channel is not connected", "channel", b.channel.Name, "error", errStale())
	}
	for b.loggedOut() {
		if err := channel.Sleep(ctx, configCheck); err != nil {
			return err
		}
		b.channel.Refresh()
	}
	return nil
}

func (b *Bot) poll(ctx context.Context) error {
	var cursor string
	if err := b.channel.State(ctx, channel.CursorState, &cursor); err != nil {
		return err
	}
	b.notify(ctx, "msg/notifystart")
	defer func() {
		if ctx.Err() != nil {
			b.notify(context.WithoutCancel(ctx), "msg/notifystop")
		}
	}()
	for hold := defaultHold; ; {
		var updates struct {
			Msgs   []json.RawMessage
			Cursor string `json:"get_updates_buf"`
			Hold   int32  `json:"longpolling_timeout_ms"`
		}
		began := time.Now()
		err := b.callWithin(ctx, hold+b.pollMargin, "getupdates", map[string]any{"get_updates_buf": cursor}, &updates)
		hold = cmp.Or(time.Duration(max(updates.Hold, 0))*time.Millisecond, hold)
		var moved any
		if updates.Cursor != "" && updates.Cursor != cursor {
			cursor, moved = updates.Cursor, updates.Cursor
		}
		if err := b.keep(ctx, moved, parseMessages(updates.Msgs)); err != nil { // whatever else the answer says
			return err
		}
		if err != nil && (ctx.Err() != nil || !isTimeout(err)) {
			return pollFailure(err)
		}
		if len(updates.Msgs) == 0 {
			_ = channel.Sleep(ctx, shortestPoll-time.Since(began)) // the next call ends with ctx
		}
	}
}

// keep stores a batch however long that takes, since WeChat never sends one again.
func (b *Bot) keep(ctx context.Context, cursor any, messages []channel.Message) error {
	for {
		err := b.channel.Take(cursor, messages...)
		if err == nil {
			return nil
		}
		slog.Warn("messages from WeChat are held until the store works again", "error", err)
		if channel.Sleep(ctx, 5*time.Second) != nil {
			return err
		}
	}
}

func isTimeout(err error) bool {
	code := channel.FailureOf(err).Code
	return errors.Is(err, context.DeadlineExceeded) || code == statusProxyTimeout || code == http.StatusGatewayTimeout
}

// pollFailure drops the long wait of a refusal, which is meant for sends.
func pollFailure(err error) error {
	if channel.FailureOf(err).Code == codeRefused {
		return errors.New("WeChat refused a poll (-2)")
	}
	return err
}

// notify is a courtesy, whose failure the next poll shows too.
func (b *Bot) notify(ctx context.Context, name string) {
	_ = b.callWithin(ctx, time.Second, name, map[string]any{}, nil)
}
