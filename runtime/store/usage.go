package store

import (
	"context"
	"time"
)

// ModelCall is one call to a model.
type ModelCall struct {
	PromptTokens, CompletionTokens int
	// Unattended is set if no person began its turn.
	Unattended bool
}

func (tx *tx) addUsage(call ModelCall, now Time) {
	tokens, unattended := call.PromptTokens+call.CompletionTokens, 0
	if call.Unattended {
		unattended = tokens
	}
	tx.exec(`INSERT INTO usage VALUES (?1, 1, ?2, ?3) ON CONFLICT (time) DO UPDATE
		SET calls = usage.calls + 1, tokens = usage.tokens + ?2, unattended_tokens = usage.unattended_tokens + ?3`,
		int64(now-now%Time((15*time.Minute).Milliseconds())), tokens, unattended)
}

// Usage is what the model has been used for.
type Usage struct {
	Calls, Tokens, UnattendedTokens int
}

// UsageSince sums the usage from a time, which is rounded up to a quarter of an hour.
func (s *Store) UsageSince(ctx context.Context, since Time) (Usage, error) {
	return query(ctx, s, func(tx *tx) Usage {
		usage, _ := first(tx, func(u *Usage) []any { return []any{&u.Calls, &u.Tokens, &u.UnattendedTokens} },
			"SELECT coalesce(sum(calls), 0), coalesce(sum(tokens), 0), coalesce(sum(unattended_tokens), 0) FROM usage WHERE time >= ?", since)
		return usage
	})
}
