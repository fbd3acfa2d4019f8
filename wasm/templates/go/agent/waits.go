//go:build wasip1

package agent

import "time"

// A wait commits what its handler has done so far. If it returns an error, return that at once: the run may have gone to
// sleep. The handler then starts from the top when it wakes, and its calls give what they gave before.
// The clock and random numbers do not, so keep in state what you need of them after a wait.

// Sleep waits for a duration such as "10m".
func Sleep(duration string) error { return do("sleep", duration) }

// SleepUntil waits for a moment.
func SleepUntil(moment time.Time) error { return do("sleep", moment.Format(time.RFC3339Nano)) }

// WaitFor returns the first event since the run's own whose paths, such as "data.id", have the values in match.
// It returns nil at the timeout.
func WaitFor[T any](patterns []string, match map[string]any, timeout string) (*Event[T], error) {
	return Call[*Event[T]]("waitFor", patterns, map[string]any{"match": match, "timeout": timeout})
}

// AskOwner returns the owner's answer, or "" at the timeout. With choices, it is one of them. It needs the send grant.
func AskOwner(text, timeout string, choices ...string) (string, error) {
	return Call[string]("ask", text, map[string]any{"timeout": timeout, "choices": choices})
}
