package main

import (
	"strings"
	"testing"
)

// Without the sync, the first would get its result and the second a 202.
func TestRespondAcknowledgesNothingThatIsNotSynced(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", `on('webhook.quick', { respond: true }, () => 'the result')
		on('webhook.slow', { respond: { within: '10ms' } }, () => new Promise((resolve) => setTimeout(resolve, 1000)))`)
	post := func(status int, name string) string {
		return mustAnswer(t, f, status, "POST /event/"+name, "", "Authorization", bearer, "Idempotency-Key", name).Body
	}
	mend := failSyncs(t, agent)
	for _, name := range []string{"quick", "slow"} {
		mustEqual(t, "whether the answer blames the disk", strings.Contains(post(500, name), "synced"), true)
	}
	mend()
	mustEqual(t, "the answer to the repeat", post(200, "quick"), "the result")
}
