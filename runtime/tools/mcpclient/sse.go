package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// sseLink is the HTTP transport of revision 2024-11-05: messages come on one stream and go to an address that it names.
type sseLink struct {
	client  *http.Client
	body    io.ReadCloser
	lines   *bufio.Scanner
	address string
}

func (c *connection) dialSSE() (*sseLink, error) {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.server.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/event-stream")
	link := &sseLink{client: c.server.httpClient(c.server.sendImpatiently)}
	response, err := link.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return nil, fmt.Errorf("it opened no SSE stream: %w", readStatusError(response))
	}
	link.body, link.lines = response.Body, newLineScanner(response.Body)
	endpoint, err := link.next("endpoint")
	if err == nil {
		address, parseErr := response.Request.URL.Parse(strings.TrimSpace(string(endpoint)))
		if parseErr == nil && sameOrigin(address, request.URL) {
			link.address = address.String()
			return link, nil
		}
		err = errors.New("it asks for messages to go to another host, which would get its credentials: use that host in its endpoint")
	}
	link.close()
	return nil, err
}

func (l *sseLink) send(ctx context.Context, message []byte) error {
	err := post(ctx, l.client, l.address, http.Header{}, message)
	if status, ok := errors.AsType[*statusError](err); ok && status.meansStaleSession() {
		return errStaleSession
	}
	return err
}

func (l *sseLink) receive() ([]byte, error) { return l.next("message") }

// next returns the data of the next event of this type.
func (l *sseLink) next(wanted string) ([]byte, error) {
	var event string
	var data []byte
	for l.lines.Scan() {
		field, value, _ := bytes.Cut(l.lines.Bytes(), []byte(":"))
		switch {
		case len(data)+len(value) > maxMessage:
			return nil, errTooLarge
		case string(field) == "event":
			event = string(bytes.TrimSpace(value))
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case len(l.lines.Bytes()) > 0:
		case data != nil && cmp.Or(event, "message") == wanted:
			return data, nil
		default:
			event, data = "", nil
		}
	}
	if errors.Is(l.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return nil, cmp.Or(l.lines.Err(), errors.New("it closed the stream"))
}

func (l *sseLink) close() { _ = l.body.Close() }
