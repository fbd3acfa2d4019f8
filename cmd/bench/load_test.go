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

// postEvents sends count events of about 100 bytes, spread over lanes by their data.service, and returns when all are
// accepted. It speaks HTTP itself: net/http's client would take as much CPU as the server.
func postEvents(b *testing.B, f *harness.Folder, eventType string, count int, lane func() int64) {
	b.Helper()
	address := strings.TrimPrefix(f.URL, "http://")
	head := fmt.Sprintf("POST /event/%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n",
		eventType, address, harness.EventToken)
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
			var body []byte
			for err == nil && sent.Add(1) <= int64(count) {
				body = fmt.Appendf(body[:0], `{"service":"s%d","status":"firing","summary":"The disk of this host is more than nine tenths full."}`, lane())
				if _, err = fmt.Fprintf(conn, "%sContent-Length: %d\r\n\r\n%s", head, len(body), body); err == nil {
					err = readAccepted(responses)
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

// readAccepted reads one response, which must be a 202 with a Content-Length.
func readAccepted(r *bufio.Reader) error {
	line, err := r.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 202")) {
		rest, _ := r.Peek(r.Buffered())
		return fmt.Errorf("an event was refused: %s%s", line, rest)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
		line, err = r.ReadSlice('\n')
	}
	if err == nil {
		_, err = r.Discard(length)
	}
	return err
}
