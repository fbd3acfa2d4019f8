package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"mcp-agent/testdata/harness"
)

const connections = 32

// postEvents sends count events of about 100 bytes, spread over lanes by their data.service, and returns when all are accepted.
func postEvents(b *testing.B, f *harness.Folder, eventType string, count int, lane func() int64) {
	b.Helper()
	postToAgent(b, f, eventType, count, func(body []byte) []byte {
		return fmt.Appendf(body, `{"service":"s%d","status":"firing","summary":"The disk of this host is more than nine tenths full."}`, lane())
	})
}

func postToAgent(b *testing.B, f *harness.Folder, eventType string, count int, appendBody func([]byte) []byte) {
	b.Helper()
	path, headers := "/event/"+eventType, "Authorization: Bearer "+harness.EventToken+"\r\n"
	postAll(b, strings.TrimPrefix(f.URL, "http://"), headers, count, func(body []byte) (string, []byte) { return path, appendBody(body) })
}

// postAll sends count JSON requests over all the connections, and returns when each has succeeded. next gives a request's
// path, and appends its body to a buffer. It speaks HTTP itself: net/http's client would take as much CPU as the server.
func postAll(b *testing.B, address, headers string, count int, next func(buffer []byte) (path string, body []byte)) {
	b.Helper()
	headers += "Host: " + address + "\r\nContent-Type: application/json\r\n"
	var sent atomic.Int64
	var senders errgroup.Group
	for range connections {
		senders.Go(func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			responses := bufio.NewReader(conn)
			var path string
			var body []byte
			for err == nil && sent.Add(1) <= int64(count) {
				path, body = next(body[:0])
				if _, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", path, headers, len(body), body); err == nil {
					err = readSuccess(responses)
				}
			}
			return err
		})
	}
	harness.Check(b, senders.Wait())
}

// inTurn returns a function that goes round this many lanes.
func inTurn(lanes int64) func() int64 {
	var next atomic.Int64
	return func() int64 { return next.Add(1) % lanes }
}

// readSuccess reads one response, which must be a 2xx with a Content-Length.
func readSuccess(r *bufio.Reader) error {
	line, err := r.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 2")) {
		rest, _ := r.Peek(r.Buffered())
		return fmt.Errorf("an event was refused: %s%s", line, rest)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte("Content-Length")) {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
		line, err = r.ReadSlice('\n')
	}
	if err == nil {
		_, err = r.Discard(length)
	}
	return err
}
