package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// httpClient adds the server's headers and token to each request that base sends, and keeps them on its origin.
func (s *server) httpClient(base roundTripFunc) *http.Client {
	return &http.Client{
		Transport: roundTripFunc(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.Header.Set("User-Agent", "mcp-agent/"+s.options.Version)
			for name, value := range s.Headers {
				request.Header.Set(name, value)
			}
			if request.Header.Get("Authorization") != "" {
				return base(request)
			}
			return s.account.Send(request, base)
		}),
		CheckRedirect: func(request *http.Request, via []*http.Request) error {
			if !sameOrigin(request.URL, via[0].URL) || len(via) >= 10 {
				return fmt.Errorf("it redirects to %s://%s: put the final address in its endpoint", request.URL.Scheme, request.URL.Host)
			}
			return nil
		},
	}
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

func (c *connection) dialHTTP() (*transport.StreamableHTTP, error) {
	var listened atomic.Bool
	c.http = c.server.httpClient(c.server.sendImpatiently)
	authorized := c.http.Transport
	c.http.Transport = roundTripFunc(func(request *http.Request) (*http.Response, error) {
		response, err := authorized.RoundTrip(request)
		switch {
		case request.Method == http.MethodPost && err == nil:
			return screenResponse(request, response)
		case request.Method != http.MethodGet:
		case err == nil && response.StatusCode == http.StatusOK:
			listened.Store(true)
			c.noteChange() // for what changed before the stream was open
		case listened.Load() && err == nil && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest):
			c.end(errStaleSession) // the server has restarted, and no call has found that out yet
		}
		return response, err
	})
	//nolint:staticcheck // the older revisions listen on a stream of their own
	return transport.NewStreamableHTTP(c.server.URL,
		transport.WithHTTPBasicClient(c.http),
		transport.WithHTTPMaxMessageBytes(maxMessage),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // it logs URLs, and a fault for every server with no stream
		transport.WithContinuousListening(),
		transport.WithContinuousListeningBackoff(time.Second, 30*time.Second))
}

// sendImpatiently fails a call's stream that is silent for sse_read_timeout, and a farewell that is slow.
// A stream that only listens may be quiet for days, and opening it anew could lose a notification.
func (s *server) sendImpatiently(request *http.Request) (*http.Response, error) {
	if request.Context().Value(activeCallKey{}) == nil && request.Method != http.MethodDelete {
		return http.DefaultTransport.RoundTrip(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	if request.Method == http.MethodDelete {
		time.AfterFunc(exitGrace, func() { cancel(nil) })
	}
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		markReceived(ctx)
	}
	silence := &timeoutError{"sse_read_timeout", s.SSEReadTimeout}
	response.Body = &impatientBody{response.Body, silence.limit, time.AfterFunc(silence.limit, func() { cancel(silence) }), cancel}
	return response, nil
}

type impatientBody struct {
	io.ReadCloser
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *impatientBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if n > 0 {
		b.timer.Reset(b.limit)
	}
	return n, err
}

func (b *impatientBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.ReadCloser.Close()
}

// statusError is an HTTP answer that is not an MCP message.
type statusError struct {
	code int
	body string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered HTTP %d %s", e.code, http.StatusText(e.code))
	if body := strings.Join(strings.Fields(e.body), " "); body != "" && body[0] != '<' {
		text += fmt.Sprintf(" (%.300s)", body)
	}
	switch e.code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; check the credentials in its headers or URL"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return text + "; check the path of its endpoint, which often ends in /mcp or /sse"
	}
	return text
}

func readStatusError(response *http.Response) *statusError {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return &statusError{response.StatusCode, string(body)}
}

// screenResponse tells apart the failures that mcp-go lumps together.
func screenResponse(request *http.Request, response *http.Response) (*http.Response, error) {
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	status := readStatusError(response)
	var message transport.JSONRPCResponse
	isMessage := json.Unmarshal([]byte(status.body), &message) == nil && message.Error != nil && !message.ID.IsNil()
	switch {
	case request.Header.Get(transport.HeaderKeySessionID) != "" && status.meansStaleSession():
		return nil, errStaleSession
	case !isMessage:
		return nil, status
	}
	response.StatusCode, response.Body = http.StatusOK, io.NopCloser(strings.NewReader(status.body))
	response.Header.Set("Content-Type", "application/json")
	return response, nil
}

// meansStaleSession allows for the many servers that answer 400 where the protocol says 404.
func (e *statusError) meansStaleSession() bool {
	body := strings.ToLower(e.body)
	return e.code == http.StatusNotFound ||
		e.code == http.StatusBadRequest && (strings.Contains(body, "session") || strings.Contains(body, "not initialized"))
}

// postReply answers a request that the server made over Streamable HTTP.
func (c *connection) postReply(reply []byte, sessionID string) error {
	header := http.Header{"Accept": {"application/json, text/event-stream"}}
	if c.client.IsInitialized() {
		header.Set(transport.HeaderKeyProtocolVersion, c.client.ProtocolVersion())
	}
	if sessionID != "" {
		header.Set(transport.HeaderKeySessionID, sessionID)
	}
	return post(c.ctx, c.http, c.server.URL, header, reply)
}

// post delivers a message whose answer, if it has one, comes another way.
func post(ctx context.Context, client *http.Client, address string, header http.Header, message []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if status := readStatusError(response); status.code >= http.StatusMultipleChoices {
		return status
	}
	return nil
}
