package mcpclient

import (
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"mcp-agent/testdata/harness"
)

func FuzzEventStream(f *testing.F) {
	harness.Seed(f, "event: endpoint\r\ndata: /post\r\n\r\n: ping\n\ndata: {\"a\":\ndata:1}\nid: 7\n\nevent: message\ndata\n\ndata: cut")
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(stream io.Reader) (messages []string) {
			link := &sseLink{lines: newLineScanner(stream)}
			for message, err := link.receive(); err == nil; message, err = link.receive() {
				messages = append(messages, string(message))
			}
			return messages
		}
		if whole, trickled := read(bytes.NewReader(data)), read(iotest.OneByteReader(bytes.NewReader(data))); !slices.Equal(whole, trickled) {
			t.Errorf("%q gives %q at once, but %q byte by byte", data, whole, trickled)
		}
	})
}
