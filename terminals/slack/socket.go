package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

// sideTimeout bounds a call whose failure does no harm, since events wait for it.
const sideTimeout = 2 * time.Second

type envelope struct {
	ID           string `json:"envelope_id"`
	Type, Reason string
	Connections  int `json:"num_connections"`
	Payload      struct {
		Event message
		press
	}
}

type press struct {
	Type    string
	User    struct{ ID string }
	Channel struct{ ID string }
	Message message
	Actions []struct {
		Value string
		TS    string `json:"action_ts"`
	}
}

// socketAddress returns an address that holds a ticket for one connection.
func (a *App) socketAddress(ctx context.Context) (string, error) {
	var answer struct{ URL string }
	_, err := a.request(ctx, a.appToken, "apps.connections.open", nil, &answer)
	return answer.URL, err
}

// connection is one socket.
type connection struct {
	*App
	socket *channel.Socket
	// stopHistory is set once Slack has said hello.
	stopHistory func()
}

// Listen holds one socket, and reads the chats' histories for what came while there was none.
func (a *App) Listen(ctx context.Context) error {
	if a.self == "" {
		var self struct {
			ID string `json:"user_id"`
		}
		if err := a.call(ctx, "auth.test", nil, &self); err != nil {
			return err
		}
		a.self = self.ID
	}
	address, err := a.socketAddress(ctx)
	if err != nil {
		return err
	}
	c := &connection{App: a}
	if c.socket, _, err = channel.Dial(ctx, address); err != nil {
		return err
	}
	defer c.close()
	check := time.NewTicker(a.silence / 4)
	defer check.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-check.C:
			if c.socket.Silence() > a.silence && len(c.socket.Frames) == 0 {
				err = errors.New("the connection to Slack has gone silent")
			}
		case first, open := <-c.socket.Frames:
			if !open {
				return fmt.Errorf("the connection to Slack ended: %w", c.socket.Err)
			}
			err = c.handle(ctx, c.socket.Batch(first))
		}
	}
	return err
}

func (c *connection) close() {
	if c.socket.Close(); c.stopHistory != nil {
		c.stopHistory()
	}
}

// handle stores a batch's messages and presses, and then acknowledges its envelopes, those of no interest too.
func (c *connection) handle(ctx context.Context, batch [][]byte) (err error) {
	if c.stopHistory == nil { // the first frame is the hello, from which on the socket gets every new message
		if c.stopHistory, err = c.history.Start(ctx); err != nil {
			return err
		}
	}
	var ids []string
	var entries []channel.Entry
	var afterwards []func()
	var ending error
	for _, raw := range batch {
		var e envelope
		_ = json.Unmarshal(raw, &e) // a field of another type is left empty, and the rest is kept
		switch event := e.Payload.Event; {
		case e.Type == "hello" && e.Connections > 1:
			slog.Warn("the Slack app has other connections, and each event goes to only one; stop any other program that has its tokens", "channel", c.channel.Name, "connections", e.Connections)
		case e.Type == "disconnect":
			ending = fmt.Errorf("a new connection was asked for by Slack (%s)", channel.Excerpt(e.Reason))
		case e.Type == "events_api" && (event.Type == "message" || event.Type == "app_mention"):
			entries = append(entries, c.entry(event))
		case e.Payload.Type == "block_actions" && len(e.Payload.Actions) > 0:
			pressed, err := c.press(e.Payload.press)
			if err != nil {
				return err
			}
			afterwards = append(afterwards, func() { c.showPress(ctx, e.Payload.press, pressed) })
		}
		if e.ID != "" {
			ids = append(ids, e.ID)
		}
	}
	err = c.history.Take(nil, entries...)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = c.socket.Write(websocket.TextMessage, []byte(store.Encode(object{"envelope_id": ids[i]})))
	}
	for _, show := range afterwards {
		show()
	}
	return errors.Join(err, ending)
}

func (a *App) press(p press) (channel.Pressed, error) {
	action := p.Actions[0]
	return a.channel.Press(channel.Press{
		ID: p.User.ID + "/" + action.TS, From: addressOf(p.Channel.ID, p.User.ID, p.Message.Thread), Sender: p.User.ID, Action: action.Value,
	})
}

// showPress takes spent buttons away, or tells whoever pressed why not. The press counts even if this fails.
func (a *App) showPress(ctx context.Context, p press, pressed channel.Pressed) {
	ctx, cancel := context.WithTimeout(ctx, sideTimeout)
	defer cancel()
	if !pressed.Spent {
		_ = a.call(ctx, "chat.postEphemeral", object{"channel": p.Channel.ID, "thread_ts": p.Message.Thread, "user": p.User.ID, "text": pressed.Note}, nil)
		return
	}
	blocks := slices.DeleteFunc(p.Message.Blocks, func(block object) bool { return block["type"] == "actions" })
	_ = a.call(ctx, "chat.update", object{"channel": p.Channel.ID, "ts": p.Message.TS, "text": p.Message.Text, "blocks": blocks, "parse": "none"}, nil)
}
