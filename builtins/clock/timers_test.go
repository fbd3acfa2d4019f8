package clock

import (
	"encoding/json"
	"testing"
	"time"

	"mcp-agent/runtime/tools"
)

func TestEmptyArgumentsOfSetTimerAreLeftOut(t *testing.T) {
	now := time.Date(2030, 1, 1, 7, 0, 0, 0, time.UTC)
	for _, raw := range []string{`{"after":"","at":"","cron":"0 8 * * *"}`, `{"after":null,"at":"08:00","cron":null}`, `{"after":"1h","at":""}`} {
		args, err := tools.Decode[timerArgs](json.RawMessage(raw))
		if err != nil {
			t.Fatal(err)
		}
		if due, err := args.due(now); err != nil || !due.Equal(now.Add(time.Hour)) {
			t.Errorf("%s: %v, %v", raw, due, err)
		}
	}
}
