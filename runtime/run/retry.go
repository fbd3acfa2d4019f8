package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	maxRetries = 100
	// A backoff doubles up to longestBackoff, unless it starts above that.
	defaultBackoff, longestBackoff = time.Second, time.Hour
)

// retryDelays are the waits after each try but the last, for a handler with no Retry.
var retryDelays = []time.Duration{time.Second, 5 * time.Second}

// Retry is a handler's own rule for a run that throws. It holds after an act too.
type Retry struct {
	// Times is how often the run is tried again.
	Times *int `json:"times"`
	// Backoff is the wait before the first of those.
	Backoff *Duration `json:"backoff,omitempty"`
}

// UnmarshalJSON refuses unknown options.
func (r *Retry) UnmarshalJSON(text []byte) error {
	type plain Retry
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plain)(r)); err != nil {
		return fmt.Errorf("write {times: 5, backoff: '10s'} (%w)", err)
	}
	return nil
}

func (r *Retry) check() error {
	if r != nil && (r.Times == nil || *r.Times < 0 || *r.Times > maxRetries) {
		return fmt.Errorf("retry needs times, a number from 0 to %d, as in {times: 5, backoff: '10s'}", maxRetries)
	}
	return nil
}

func (r *Retry) delay(failedBefore int) time.Duration {
	delay := defaultBackoff
	if r.Backoff != nil {
		delay = time.Duration(*r.Backoff)
	}
	for ; failedBefore > 0 && delay < longestBackoff; failedBefore-- {
		delay = min(2*delay, longestBackoff)
	}
	return delay
}

// nextTry says whether a run that has thrown is tried again, and how soon.
func (e *execution) nextTry() (delay time.Duration, again bool) {
	if retry := e.handler.Retry; retry != nil {
		// With an act and nothing to make again, a repeat would only get the same answers.
		return retry.delay(e.tries()), e.tries() < *retry.Times && (!e.journal.acted() || e.journal.mayRedo())
	}
	if e.journal.acted() || e.tries() >= len(retryDelays) {
		return 0, false
	}
	return retryDelays[e.tries()], true
}

// hadNoEffect reports whether a failed call may be made again. After a timeout, a cut or most 5xx, nobody knows.
// A turn is resumed, and not made again.
func hadNoEffect(call store.Record, status int, err error) bool {
	_, toolFailed := errors.AsType[tools.Failure](err)
	return !binds(call) || toolFailed || call.Kind == store.TurnRecord ||
		slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable}, status)
}
