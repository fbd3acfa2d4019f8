package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/runtime/wsproxy"
)

// socketLink is a WebSocket with one message to a frame.
type socketLink struct {
	socket  *websocket.Conn
	writing sync.Mutex
}

// dialWebSocket makes its handshake through httpClient, so that headers and OAuth work as for any remote server.
func (c *connection) dialWebSocket() (*socketLink, error) {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.server.URL, nil)
	if err != nil {
		return nil, err
	}
	link := &socketLink{}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, Subprotocols: []string{"mcp"}}
	handshake, done := context.WithCancel(context.Background())
	defer done()
	dialer.NetDialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil { // the dialer heeds no cancellation once it has connected
			stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
			context.AfterFunc(handshake, func() { stop() })
		}
		return socket, err
	}
	response, err := c.server.httpClient(func(request *http.Request) (response *http.Response, err error) {
		address := *request.URL
		address.User = nil // by now it is in a header
		link.socket, response, err = wsproxy.Widen(dialer).DialContext(c.ctx, address.String(), request.Header)
		if errors.Is(err, websocket.ErrBadHandshake) {
			return response, nil
		}
		return response, err
	}).Do(request)
	if err != nil {
		return nil, err
	}
	if link.socket == nil {
		return nil, fmt.Errorf("it opened no WebSocket: %w", readStatusError(response))
	}
	link.socket.SetReadLimit(maxMessage)
	return link, nil
}

func (l *socketLink) send(ctx context.Context, message []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if l.socket.WriteMessage(websocket.TextMessage, message) != nil {
		return errNotSent
	}
	return nil
}

func (l *socketLink) receive() ([]byte, error) {
	_, message, err := l.socket.ReadMessage()
	if errors.Is(err, websocket.ErrReadLimit) {
		return nil, errTooLarge
	}
	return message, err
}

func (l *socketLink) close() {
	farewell := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	_ = l.socket.WriteControl(websocket.CloseMessage, farewell, time.Now().Add(drainTime))
	_ = l.socket.Close()
}
