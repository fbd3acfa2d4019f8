package qq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	// intents asks for direct and group messages.
	intents = 1 << 25
	// mostResumes in a row that bring no event show that a session is dead, whatever the close code says.
	mostResumes = 3
	// helloWait is how long the gateway may take to say hello.
	helloWait = 30 * time.Second
	// A session of this age is given up, once it has been idle for long enough that no message is likely to be missed.
	sessionAge = 24 * time.Hour
	idleTime   = 10 * time.Minute
)

type frame struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
	Seq  int64           `json:"s,omitempty"`
	Type string          `json:"t,omitempty"`
}

// session is the stored place in the stream of events. With no ID, the next connection identifies afresh.
type session struct {
	ID           string
	Seq          int64
	Began, Heard time.Time
}

// link is one connection to the gateway.
type link struct {
	*Bot
	socket    *channel.Socket
	usedToken string
	session   session
	beat      *time.Ticker
	// unanswered is set while a heartbeat, or at first the hello, is awaited.
	unanswered bool
}

func (b *Bot) gatewayURL(ctx context.Context) (string, error) {
	var answer struct{ URL string }
	err := b.call(ctx, channel.Get("/gateway"), &answer)
	return answer.URL, err
}

var errSessionGone = errors.New("QQ no longer has the session")

// Listen resumes the stored session, or starts one.
func (b *Bot) Listen(ctx context.Context) error {
	err := b.connect(ctx)
	if errors.Is(err, errSessionGone) { // as it is after any long stop
		return b.connect(ctx)
	}
	return err
}

func (b *Bot) connect(ctx context.Context) error {
	l := &link{Bot: b, unanswered: true}
	if err := b.channel.State(ctx, channel.CursorState, &l.session); err != nil {
		return err
	}
	address, err := b.gatewayURL(ctx)
	if err != nil {
		return err
	}
	if l.socket, _, err = channel.Dial(ctx, address); err != nil {
		return err
	}
	defer l.socket.Close()
	l.beat = time.NewTicker(helloWait)
	defer l.beat.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-l.beat.C:
			err = l.heartbeat()
		case first, open := <-l.socket.Frames:
			if !open {
				return l.closed(l.socket.Err)
			}
			err = l.handle(ctx, l.socket.Batch(first))
		}
	}
	return err
}

// handle stores a batch's messages together with the sequence number, which is all that acknowledges them.
func (l *link) handle(ctx context.Context, batch [][]byte) error {
	before := l.session
	var messages []channel.Message
	var err error
	for _, raw := range batch {
		var f frame
		if json.Unmarshal(raw, &f) != nil {
			continue
		}
		if f.Op != opDispatch {
			if err = l.control(ctx, f); err != nil {
				break
			}
			continue
		}
		if f.Type == "READY" {
			var ready struct {
				ID string `json:"session_id"`
			}
			_ = json.Unmarshal(f.Data, &ready) // a session with no id is not resumed
			l.session = session{ID: ready.ID, Began: time.Now()}
		}
		l.session.Seq, l.resumes = max(l.session.Seq, f.Seq), 0
		if message, ok := parseMessage(f.Type, f.Data); ok {
			messages, l.session.Heard = append(messages, message), time.Now()
		}
	}
	if l.session != before || messages != nil {
		return errors.Join(l.channel.Take(l.session, messages...), err)
	}
	return err
}

func (l *link) control(ctx context.Context, f frame) error {
	switch f.Op {
	case opHello:
		return l.greet(ctx, f.Data)
	case opHeartbeatAck:
		l.unanswered = false
	case opReconnect:
		return errors.New("QQ asked for a new connection")
	case opInvalidSession:
		if l.session.ID == "" {
			l.token.Drop(l.usedToken)
			return errors.New("QQ refused a new session; check in the QQ console that the bot may receive direct and group messages")
		}
		l.session = session{}
		return errSessionGone
	}
	return nil
}

func (l *link) greet(ctx context.Context, data json.RawMessage) (err error) {
	var hello struct {
		Interval int32 `json:"heartbeat_interval"`
	}
	if json.Unmarshal(data, &hello) == nil && hello.Interval > 0 {
		l.beat.Reset(time.Duration(hello.Interval) * time.Millisecond)
	}
	l.unanswered = false
	if l.usedToken, err = l.token.Get(ctx); err != nil {
		return err
	}
	token := "QQBot " + l.usedToken
	if l.resumes++; l.resumes > mostResumes {
		l.session = session{}
	}
	if l.session.ID != "" {
		return l.write(opResume, map[string]any{"token": token, "session_id": l.session.ID, "seq": l.session.Seq})
	}
	return l.write(opIdentify, map[string]any{"token": token, "intents": intents, "shard": []int{0, 1}})
}

func (l *link) heartbeat() error {
	if l.unanswered && len(l.socket.Frames) > 0 {
		return nil // the answer may be among them
	}
	if l.unanswered {
		return errors.New("QQ's gateway has gone silent")
	}
	// A session that is resumed for days can stop getting events.
	if s := l.session; s.ID != "" && time.Since(s.Began) > sessionAge && time.Since(s.Heard) > idleTime {
		return errors.Join(errors.New("the session is a day old"), l.channel.Take(session{}))
	}
	l.unanswered = true
	if l.session.Seq == 0 {
		return l.write(opHeartbeat, nil)
	}
	return l.write(opHeartbeat, l.session.Seq)
}

func (l *link) write(op int, data any) error {
	return l.socket.Write(websocket.TextMessage, []byte(store.Encode(frame{Op: op, Data: json.RawMessage(store.Encode(data))})))
}

// closed prepares the next connection as the close code asks.
func (l *link) closed(cause error) error {
	closing, ok := errors.AsType[*websocket.CloseError](cause)
	if !ok {
		return fmt.Errorf("the connection to QQ broke: %w", cause)
	}
	failure := channel.Failf(channel.Temporary, "QQ closed the connection (%d %s)", closing.Code, channel.Excerpt(closing.Text, l.usedToken))
	switch code := closing.Code; {
	case code == 4004:
		l.token.Drop(l.usedToken)
	case code == 4008:
		failure.Wait = time.Minute
	case code == 4006, code == 4007, code >= 4900 && code <= 4913:
		return errors.Join(failure, l.channel.Take(session{}))
	case code == 4001, code == 4002, code >= 4010 && code <= 4014, code == 4914, code == 4915:
		failure.Text += "; check in the QQ console that the bot is neither delisted nor banned, and may receive direct and group messages"
		return errors.Join(failure.After(channel.FinalWait), l.channel.Take(session{}))
	}
	return failure
}
