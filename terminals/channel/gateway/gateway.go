// Package gateway is the WebSocket protocol that Discord and QQ share: hello, identify or resume, heartbeats, and
// numbered events that a resumed session replays.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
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

	// MostResumes in a row that bring no event show that a session is dead, whatever the close code says.
	MostResumes = 3
	// helloWait is how long the gateway may take to say hello.
	helloWait = 30 * time.Second
)

// Frame is a message on the socket. One with a Type is an event.
type Frame struct {
	Op   int             `json:"op"`
	Data json.RawMessage `json:"d"`
	Seq  int64           `json:"s,omitempty"`
	Type string          `json:"t,omitempty"`
}

// Session is the stored place in the stream of events. With no ID, the next connection identifies afresh.
type Session struct {
	ID  string
	Seq int64
	// URL is where it is resumed, if the platform names a place.
	URL string `json:",omitempty"`
	// Heard is for the Protocol to set.
	Began, Heard time.Time
}

// Protocol is what differs between the platforms. One goroutine calls its methods.
type Protocol interface {
	Address(ctx context.Context, session Session) (string, error)
	// Login returns the token, and the other fields of an identify.
	Login(ctx context.Context) (token string, identify map[string]any, err error)
	// Store keeps the events' messages, with the session as the cursor, which is all that acknowledges them.
	Store(ctx context.Context, session *Session, events []Frame) error
	// Refused explains an identify that got no session.
	Refused() error
	// Closed explains a close code, and says whether it has ended the session.
	Closed(closing *websocket.CloseError) (failure *channel.Failure, sessionEnded bool)
	// Stale returns a reason to give up a session that seems well, or nil. It is asked before each heartbeat.
	Stale(session Session) error
}

// Gateway connects one channel.
type Gateway struct {
	// Name is the platform's, for errors.
	Name     string
	Channel  *channel.Channel
	Protocol Protocol

	// resumes counts the tries since the last event.
	resumes int
}

// link is one connection.
type link struct {
	*Gateway
	socket   *channel.Socket
	session  Session
	beat     *time.Timer
	interval time.Duration
	// unanswered is set while a heartbeat, or at first the hello, is awaited.
	unanswered bool
}

var errSessionGone = errors.New("the platform no longer has the session")

// Listen resumes the stored session, or starts one, and returns when the connection or ctx ends.
func (g *Gateway) Listen(ctx context.Context) error {
	err := g.connect(ctx)
	if errors.Is(err, errSessionGone) { // as it is after any long stop
		return g.connect(ctx)
	}
	return err
}

func (g *Gateway) connect(ctx context.Context) error {
	l := &link{Gateway: g, unanswered: true, interval: helloWait}
	if err := g.Channel.State(ctx, channel.CursorState, &l.session); err != nil {
		return err
	}
	if g.resumes >= MostResumes {
		l.session = Session{}
	}
	address, err := g.Protocol.Address(ctx, l.session)
	if err != nil {
		return err
	}
	if l.session.URL != "" { // which may be what has died
		g.resumes++
	}
	if l.socket, _, err = channel.Dial(ctx, address); err != nil {
		return err
	}
	defer l.socket.Close()
	l.beat = time.NewTimer(helloWait)
	defer l.beat.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-l.beat.C:
			l.beat.Reset(l.interval)
			err = l.keepAlive()
		case first, open := <-l.socket.Frames:
			if !open {
				return l.closed(l.socket.Err)
			}
			err = l.handle(ctx, l.socket.Batch(first))
		}
	}
	return err
}

func (l *link) handle(ctx context.Context, batch [][]byte) error {
	before := l.session
	var events []Frame
	var err error
	for _, raw := range batch {
		var f Frame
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
				ID  string `json:"session_id"`
				URL string `json:"resume_gateway_url"`
			}
			_ = json.Unmarshal(f.Data, &ready) // a session with no id is not resumed
			l.session = Session{ID: ready.ID, URL: ready.URL, Began: time.Now()}
		}
		events, l.session.Seq, l.resumes = append(events, f), max(l.session.Seq, f.Seq), 0
	}
	if l.session != before || events != nil {
		return errors.Join(l.Protocol.Store(ctx, &l.session, events), err)
	}
	return err
}

func (l *link) control(ctx context.Context, f Frame) error {
	switch f.Op {
	case opHello:
		return l.greet(ctx, f.Data)
	case opHeartbeat:
		return l.heartbeat()
	case opHeartbeatAck:
		l.unanswered = false
	case opReconnect:
		return fmt.Errorf("%s asked for a new connection", l.Name)
	case opInvalidSession:
		if l.session.ID == "" {
			return l.Protocol.Refused()
		}
		if resumable := string(f.Data) == "true"; resumable {
			return fmt.Errorf("%s asked to resume the session", l.Name)
		}
		l.session = Session{}
		return errSessionGone
	}
	return nil
}

func (l *link) greet(ctx context.Context, data json.RawMessage) error {
	var hello struct {
		Interval float64 `json:"heartbeat_interval"`
	}
	if json.Unmarshal(data, &hello) == nil && hello.Interval >= 1 {
		l.interval = time.Duration(min(hello.Interval, float64(time.Hour.Milliseconds()))) * time.Millisecond
		l.beat.Reset(rand.N(l.interval)) // so that clients that were cut off together do not beat together
	}
	l.unanswered = false
	token, identify, err := l.Protocol.Login(ctx)
	if err != nil {
		return err
	}
	if l.session.ID == "" {
		identify["token"] = token
		return l.write(opIdentify, identify)
	}
	if l.session.URL == "" {
		l.resumes++
	}
	return l.write(opResume, map[string]any{"token": token, "session_id": l.session.ID, "seq": l.session.Seq})
}

func (l *link) keepAlive() error {
	if l.unanswered && len(l.socket.Frames) > 0 {
		return nil // the answer may be among them
	}
	if l.unanswered {
		return fmt.Errorf("%s's gateway has gone silent", l.Name)
	}
	if err := l.Protocol.Stale(l.session); err != nil {
		return errors.Join(err, l.Channel.Take(Session{}))
	}
	l.unanswered = true
	return l.heartbeat()
}

func (l *link) heartbeat() error {
	if l.session.Seq == 0 {
		return l.write(opHeartbeat, nil)
	}
	return l.write(opHeartbeat, l.session.Seq)
}

func (l *link) write(op int, data any) error {
	return l.socket.Write(websocket.TextMessage, []byte(store.Encode(Frame{Op: op, Data: json.RawMessage(store.Encode(data))})))
}

// closed prepares the next connection as the close code asks.
func (l *link) closed(cause error) error {
	closing, ok := errors.AsType[*websocket.CloseError](cause)
	if !ok {
		return fmt.Errorf("the connection to %s broke: %w", l.Name, cause)
	}
	failure, sessionEnded := l.Protocol.Closed(closing)
	if sessionEnded {
		return errors.Join(failure, l.Channel.Take(Session{}))
	}
	return failure
}
