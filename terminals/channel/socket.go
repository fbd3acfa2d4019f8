package channel

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/wsproxy"
)

const socketTimeout = 15 * time.Second

// Socket is a WebSocket connection for one goroutine, which can wait for frames and timers at once.
type Socket struct {
	// Frames is closed when the connection ends. Err then says why.
	Frames <-chan []byte
	Err    error

	conn   *websocket.Conn
	closed chan struct{}
	// heard is when the last frame or ping came.
	heard atomic.Pointer[time.Time]
}

// Dial connects. If the server refuses, refusal is its header. Errors leave out the address, which holds a ticket.
func Dial(ctx context.Context, address string) (socket *Socket, refusal http.Header, err error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil, nil, errors.New("the platform gave no valid address to connect to")
	}
	dialer := wsproxy.Widen(websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: socketTimeout})
	conn, response, err := dialer.DialContext(ctx, address, nil)
	if response != nil {
		refusal = response.Header
		_ = response.Body.Close()
	}
	if err != nil {
		return nil, refusal, unreachable(parsed.Host, err)
	}
	conn.SetReadLimit(events.MaxSize)
	const backlog = 64
	frames := make(chan []byte, backlog)
	socket = &Socket{Frames: frames, conn: conn, closed: make(chan struct{})}
	socket.hear()
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error {
		socket.hear()
		return pong(data)
	})
	go socket.read(frames)
	return socket, nil, nil
}

func (s *Socket) read(frames chan<- []byte) {
	defer close(frames)
	for {
		var frame []byte
		if _, frame, s.Err = s.conn.ReadMessage(); s.Err != nil {
			return
		}
		s.hear()
		select {
		case frames <- frame:
		case <-s.closed:
			return
		}
	}
}

func (s *Socket) hear() { s.heard.Store(new(time.Now())) }

// Silence is the time since the server last sent a frame or a ping.
func (s *Socket) Silence() time.Duration { return time.Since(*s.heard.Load()) }

// Batch returns a frame and those that already wait behind it, so that one sync of the store covers them all.
func (s *Socket) Batch(first []byte) [][]byte {
	batch := [][]byte{first}
	for range len(s.Frames) {
		batch = append(batch, <-s.Frames)
	}
	return batch
}

// Write sends a websocket.TextMessage or BinaryMessage.
func (s *Socket) Write(kind int, frame []byte) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(socketTimeout)) // it always returns nil
	return s.conn.WriteMessage(kind, frame)
}

// Close drops the connection with no closing frame, which would end a session that can be resumed.
func (s *Socket) Close() {
	close(s.closed)
	_ = s.conn.Close()
}
