package wasm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/wasm/engine"
)

func (c *call) fetch(ctx context.Context, asked engine.HTTPRequest) ([]byte, error) {
	method := strings.ToUpper(cmp.Or(asked.Method, http.MethodGet))
	request, err := http.NewRequestWithContext(ctx, method, asked.URL, bytes.NewReader(asked.Body))
	if err != nil {
		return nil, guard.NotSent(c.fetchError(err))
	}
	for name, value := range asked.Headers {
		request.Header.Set(name, value)
	}
	acts := method != http.MethodGet && method != http.MethodHead
	return c.recorded(method, request.URL.Scheme+"://"+request.URL.Host, asked, acts, func() ([]byte, error) {
		answer, err := exchange(guard.Network{Hosts: c.settings.Hosts}.Client(), request)
		if err != nil {
			return nil, c.fetchError(err)
		}
		return encode(answer), nil
	})
}

func exchange(client *http.Client, request *http.Request) (answer engine.HTTPAnswer, err error) {
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	answer.Status, answer.Headers = response.StatusCode, map[string]string{}
	for name, values := range response.Header {
		answer.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	answer.Body, err = io.ReadAll(response.Body)
	return answer, err
}

// fetchError names the host and not the URL, which may hold a key from the plugin's config.
func (c *call) fetchError(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if !ok {
		return fmt.Errorf("its HTTP request failed: %w", err)
	}
	target, malformed := url.Parse(failure.URL)
	switch {
	case malformed != nil:
		return fmt.Errorf("its HTTP request has a malformed URL: %w", failure.Err)
	case errors.Is(err, guard.ErrHost), errors.Is(err, guard.ErrPrivate):
		return fmt.Errorf("its HTTP request was refused: %w; %s", failure.Err, c.needs("hosts", strings.ToLower(target.Host)))
	}
	return fmt.Errorf("its HTTP request to %s failed: %w", target.Host, failure.Err)
}
