// Package system is the parent's side of a script's fs and fetch.
package system

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
)

// maxRedirects is what the Fetch standard allows.
const maxRedirects = 20

// usualHeaders are sent unless the script gives its own.
var usualHeaders = map[string]string{"Accept": "*/*", "User-Agent": "mcp-agent"}

// request is the arguments of the host call "fetch": [method, url, {headers, body, redirect}].
type request struct {
	method, url string
	Headers     [][2]string `json:"headers"`
	Body        []byte      `json:"body"`
	Redirect    string      `json:"redirect"` // follow, manual or error
}

// response is the call's answer.
type response struct {
	Status     int         `json:"status"`
	StatusText string      `json:"statusText"`
	URL        string      `json:"url"`
	Redirected bool        `json:"redirected"`
	Headers    [][2]string `json:"headers"`
	Body       []byte      `json:"body"`
}

// Fetch answers the host call "fetch", whose args begin with the method and the URL.
// Every request, a redirect's too, goes through the transport, which also bounds the body.
// With a guard.Network, the error matches guard.ErrNotSent if nothing can have reached a server.
func Fetch(ctx context.Context, transport http.RoundTripper, args []byte) ([]byte, error) {
	var r request
	if err := json.Unmarshal(args, &[]any{&r.method, &r.url, &r}); err != nil {
		return nil, guard.NotSent(errors.New("fetch takes [method, url, {headers, body, redirect}]"))
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.Body))
	if err != nil {
		return nil, guard.NotSent(withoutURL(err))
	}
	for _, header := range r.Headers {
		outgoing.Header.Add(header[0], header[1])
	}
	outgoing.Header.Del("Accept-Encoding") // Go decompresses only what it asked for itself
	for name, value := range usualHeaders {
		if outgoing.Header.Get(name) == "" {
			outgoing.Header.Set(name, value)
		}
	}
	client := http.Client{Transport: transport, CheckRedirect: r.checkRedirect}
	incoming, err := client.Do(outgoing)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer incoming.Body.Close()
	return answer(outgoing, incoming)
}

func (r request) checkRedirect(_ *http.Request, via []*http.Request) error {
	switch {
	case r.Redirect == "manual":
		return http.ErrUseLastResponse
	case r.Redirect == "error":
		return errors.New("unexpected redirect")
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	return nil
}

// withoutURL keeps a token in the address out of the error.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

func answer(outgoing *http.Request, incoming *http.Response) ([]byte, error) {
	body, err := io.ReadAll(incoming.Body)
	if err != nil {
		return nil, err
	}
	_, statusText, _ := strings.Cut(incoming.Status, " ")
	result := response{Status: incoming.StatusCode, StatusText: statusText, URL: outgoing.URL.String(), Headers: [][2]string{}, Body: body}
	if last := incoming.Request; last != nil && last.Response != nil {
		result.URL, result.Redirected = last.URL.String(), true
	}
	for _, name := range slices.Sorted(maps.Keys(incoming.Header)) {
		for _, value := range incoming.Header[name] {
			result.Headers = append(result.Headers, [2]string{strings.ToLower(name), value})
		}
	}
	return json.Marshal(result)
}
