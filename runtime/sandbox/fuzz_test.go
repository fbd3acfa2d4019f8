package sandbox

import (
	"bufio"
	"bytes"
	"testing"

	"mcp-agent/testdata/harness"
)

// A guest that has taken over its worker can write anything. What is read must be what was written, in order.
func FuzzFrames(f *testing.F) {
	var sample bytes.Buffer
	sender := &wire{out: &sample}
	sender.send(frame{kind: frameCall, job: 1, call: 2, name: "state.get", body: []byte(`["key"]`)})
	sender.send(frame{kind: frameNotify, job: 1, name: "print"})
	sender.send(frame{kind: frameDone, job: 1}.carrying(nil, ErrTimeLimit))
	harness.Seed(f, sample.String())
	f.Fuzz(func(t *testing.T, data []byte) {
		var echo bytes.Buffer
		w := &wire{in: bufio.NewReader(bytes.NewReader(data)), out: &echo}
		for received, err := w.receive(); err == nil; received, err = w.receive() {
			if _, err := received.outcome(); (err == nil) != (received.status == statusOK) {
				t.Errorf("the status %d gave the error %v", received.status, err)
			}
			w.send(received)
		}
		if !bytes.HasPrefix(data, echo.Bytes()) {
			t.Errorf("%x was read as %x", data, echo.Bytes())
		}
	})
}
