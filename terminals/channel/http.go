package channel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
)

const (
	callTimeout = 30 * time.Second
	// MediaTimeout is for a request that carries a file.
	MediaTimeout = 5 * time.Minute
	// maxBody leaves room for the padding of an encrypted attachment.
	maxBody = events.MaxAttachment + 16
)

// NewClient returns a client that goes through the proxy, or with "" through the environment's.
func NewClient(proxy string) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	// Requests share one HTTP/2 connection, so a dead one must be noticed.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: callTimeout}
	if address, err := url.Parse(proxy); err == nil && proxy != "" {
		transport.Proxy = http.ProxyURL(address)
	}
	return &http.Client{Transport: transport}
}

// Request is an HTTP request.
type Request struct {
	Method, URL string
	Header      http.Header
	// Body is sent as JSON, unless it is nil or bytes.
	Body    any
	Timeout time.Duration
}

// Get returns a GET request.
func Get(address string) Request { return Request{Method: http.MethodGet, URL: address} }

// Post returns a POST request.
func Post(address string, body any) Request {
	return Request{Method: http.MethodPost, URL: address, Body: body}
}

// Response is an answer of any status, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends the request. Its errors name only the host, since paths and queries hold tickets.
func (r Request) Do(ctx context.Context, client *http.Client) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Timeout, callTimeout))
	defer cancel()
	request, err := r.build(ctx)
	if err != nil {
		return Response{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, unreachable(request.URL.Host, err)
	}
	defer response.Body.Close()
	if response.ContentLength > maxBody {
		return Response{}, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	switch {
	case err != nil:
		return Response{}, unreachable(request.URL.Host, err)
	case len(body) > maxBody:
		return Response{}, errTooLarge
	}
	return Response{response.StatusCode, response.Header, body}, nil
}

func (r Request) build(ctx context.Context) (*http.Request, error) {
	header := http.Header{}
	body, isBytes := r.Body.([]byte)
	if !isBytes && r.Body != nil {
		var err error
		if body, err = json.Marshal(r.Body); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return nil, Failf(Unexplained, "the platform gave an address that is not valid")
	}
	maps.Copy(header, r.Header)
	request.Header = header
	return request, nil
}

func unreachable(host string, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("cannot reach %s: %w; check the network and the channel's addresses", host, err)
}

// Fetch downloads a file from an address that needs no credentials.
func Fetch(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	response, err := Request{Method: http.MethodGet, URL: address, Timeout: MediaTimeout}.Do(ctx, client)
	if err == nil && response.Status != http.StatusOK {
		err = Failf(response.Kind(), "the download got HTTP %d", response.Status)
	}
	return response.Body, err
}

// Kind is what a failed request's status alone says.
func (r Response) Kind() Kind {
	switch {
	case r.Status == http.StatusTooManyRequests:
		return Throttled
	case r.Status >= http.StatusInternalServerError, r.Status == http.StatusUnauthorized, r.Status == http.StatusRequestTimeout:
		return Temporary
	}
	return Unexplained
}

// Excerpt makes a platform's own words fit for an error: short, on one line, and without the secrets that they may echo.
func Excerpt(text string, secrets ...string) string {
	const most = 500
	for _, secret := range secrets {
		if secret != "" {
			text = config.Redact(text, []string{secret})
		}
	}
	return agent.Abridge(strings.Join(strings.Fields(text), " "), most)
}
