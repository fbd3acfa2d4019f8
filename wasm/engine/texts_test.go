package engine

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"mcp-agent/runtime/sandbox"
)

func TestJoinRefusesWildPlaces(t *testing.T) {
	for _, place := range []string{"0 5", "3 2", "-1 2", "1", "a b", "0 99999999999999999999"} {
		if err := joinJSON(new(bytes.Buffer), []byte(`"000000000000002a `+place+"\"\x00text"), 42, 100); !errors.Is(err, errMalformedSplit) {
			t.Errorf("%s: got %v", place, err)
		}
	}
	repeated := strings.Repeat(`"000000000000002a 0 4",`, 100) + "\x00text"
	if err := joinJSON(new(bytes.Buffer), []byte(repeated), 42, 100); !errors.Is(err, sandbox.ErrMemoryLimit) {
		t.Errorf("one text in many places: got %v", err)
	}
}
