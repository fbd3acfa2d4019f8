package outbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
)

const (
	digestMessages  = 100
	digestLineBytes = 300
)

// sendsSpent reports whether the last hour has had its hourly_sends.
func (o *Outbox) sendsSpent(ctx context.Context) (bool, error) {
	now := o.now()
	sends, err := o.store.SendsBetween(ctx, now.Add(-time.Hour), now)
	return sends >= o.config.Get().Policy.HourlySends, err
}

// releaseDigests turns each chat's held sends into one message, when the hour has room again or they are an hour old.
func (o *Outbox) releaseDigests(ctx context.Context) error {
	for {
		held, err := o.store.FirstHeld(ctx)
		if held.ID == 0 {
			return err
		}
		if spent, err := o.sendsSpent(ctx); err != nil || spent && held.Time.Add(time.Hour) > o.now() {
			return err
		}
		if err := o.store.DigestHeld(ctx, held.Chat, digestMessages, digest, o.now()); err != nil {
			return err
		}
	}
}

func digest(texts []string, count int64) string {
	lines := []string{fmt.Sprintf("%d messages were held back by hourly_sends:", count)}
	for _, text := range texts {
		lines = append(lines, "- "+agent.Abridge(text, digestLineBytes))
	}
	if rest := int(count) - len(texts); rest > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more; `mcp-agent events show ID` has each event's messages.", rest))
	}
	return strings.Join(lines, "\n")
}
