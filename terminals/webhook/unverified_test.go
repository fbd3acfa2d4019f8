package webhook

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"mcp-agent/runtime/events"
)

func TestStalledBodiesShareABudgetAndKeepNobodyOut(t *testing.T) {
	var bodies unverifiedBodies
	content := bytes.Repeat([]byte("x"), events.MaxSize)
	var senders []*io.PipeWriter
	ended := make(chan error, 200)
	for range cap(ended) {
		body, sender := io.Pipe()
		senders = append(senders, sender)
		go func() {
			_, err := bodies.read(body, events.MaxSize)
			ended <- err
		}()
		_, _ = sender.Write(content[1:]) // it returns once all has been read
		bodies.mu.Lock()
		held := 0
		for _, partial := range bodies.partial {
			held += len(partial.pieces) * bodyPiece
		}
		bodies.mu.Unlock()
		if held > unverifiedBudget {
			t.Fatalf("%d stalled bodies hold %d bytes", len(senders), held)
		}
	}
	if pieces, err := bodies.read(bytes.NewReader(content), -1); err != nil || !bytes.Equal(slices.Concat(pieces...), content) {
		t.Errorf("a sender that does not stall got %v", err)
	}
	for i, sender := range senders {
		_ = sender.Close()
		if err := <-ended; i == 0 && !errors.Is(err, errCrowdedOut) || i == len(senders)-1 && err != nil {
			t.Errorf("sender %d got %v", i, err)
		}
	}
	if _, err := bodies.read(bytes.NewReader(append(content, 'x')), -1); !errors.Is(err, events.ErrTooLarge) {
		t.Errorf("a body over the limit got %v", err)
	}
	if _, err := bodies.read(iotest.ErrReader(io.ErrUnexpectedEOF), -1); !errors.Is(err, events.ErrMalformed) {
		t.Errorf("a body that was cut got %v", err)
	}
	if bodies.size != 0 || len(bodies.partial) != 0 {
		t.Errorf("%d bytes are still held", bodies.size)
	}
}
