package store

import (
	"context"
	"fmt"
	"time"
)

// Spend is what some calls to models took.
type Spend struct {
	Calls       int `json:"calls"`
	InputTokens int `json:"input_tokens"`
	// CachedTokens is the part of the input that came from the provider's cache.
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Cost is in dollars. It lacks the Unpriced calls, whose model's price is unknown.
	Cost     float64 `json:"cost"`
	Unpriced int     `json:"unpriced_calls,omitempty"`
}

const spendSums = `coalesce(sum(m.calls), 0), coalesce(sum(m.input_tokens), 0), coalesce(sum(m.cached_tokens), 0),
	coalesce(sum(m.output_tokens), 0), coalesce(sum(m.cost), 0), coalesce(sum(m.unpriced), 0)`

func (s *Spend) columns() []any {
	return []any{&s.Calls, &s.InputTokens, &s.CachedTokens, &s.OutputTokens, &s.Cost, &s.Unpriced}
}

// Add adds other to s.
func (s *Spend) Add(other Spend) {
	s.Calls += other.Calls
	s.InputTokens += other.InputTokens
	s.CachedTokens += other.CachedTokens
	s.OutputTokens += other.OutputTokens
	s.Cost += other.Cost
	s.Unpriced += other.Unpriced
}

// Tokens is the sum of input and output.
func (s Spend) Tokens() int { return s.InputTokens + s.OutputTokens }

// Dollars writes the cost for people. It is empty if no call had a price.
func (s Spend) Dollars() string {
	switch {
	case s.Calls > 0 && s.Unpriced == s.Calls:
		return ""
	case s.Unpriced > 0:
		return "at least " + Spend{Cost: s.Cost}.Dollars()
	case s.Cost > 0 && s.Cost < 1:
		return fmt.Sprintf("$%.4f", s.Cost)
	}
	return fmt.Sprintf("$%.2f", s.Cost)
}

// ModelCall is one billed request to a model.
type ModelCall struct {
	Spend
	Model string
	// Run and Turn are as in a Message.
	Run  int64
	Turn string
	// Unattended is set if no person began its turn.
	Unattended bool
}

// quarter is the span of a row of the table usage. A day in any time zone is a whole number of them.
const quarter = Time(15 * time.Minute / time.Millisecond)

func (tx *tx) addUsage(session int64, call ModelCall, now Time) {
	tx.exec(`INSERT INTO model_calls (time, model, session, run, turn, handler, calls, input_tokens, cached_tokens, output_tokens, cost, unpriced)
		VALUES (?1, ?2, ?3, ?4, ?5, coalesce((SELECT handler FROM runs WHERE id = ?4), ''), ?6, ?7, ?8, ?9, ?10, ?11)`,
		int64(now), call.Model, session, call.Run, call.Turn, call.Calls, call.InputTokens, call.CachedTokens, call.OutputTokens, call.Cost, call.Unpriced)
	if call.Run != 0 && call.Turn == "" { // a subagent's, whose run may have no turn of its own
		tx.noteModelUse(call.Run)
	}
	var unattended Spend
	if call.Unattended {
		unattended = call.Spend
	}
	tx.exec(`INSERT INTO usage (time, calls, tokens, unattended_tokens, cached_tokens, cost, unattended_cost, unpriced, output_tokens)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (time) DO UPDATE
		SET output_tokens = usage.output_tokens + ?9, calls = usage.calls + ?2, tokens = usage.tokens + ?3, unattended_tokens = usage.unattended_tokens + ?4,
		cached_tokens = usage.cached_tokens + ?5, cost = usage.cost + ?6, unattended_cost = usage.unattended_cost + ?7, unpriced = usage.unpriced + ?8`,
		int64(now-now%quarter), call.Calls, call.Tokens(), unattended.Tokens(), call.CachedTokens, call.Cost, unattended.Cost, call.Unpriced, call.OutputTokens)
}

// Usage is what the models have been used for, with the part that the day's budget limits.
type Usage struct {
	Spend
	UnattendedTokens int     `json:"unattended_tokens"`
	UnattendedCost   float64 `json:"unattended_cost"`
}

// quarterSpend is the table usage with the columns of model_calls, whose sums it has.
const quarterSpend = "(SELECT *, tokens - output_tokens AS input_tokens FROM usage)"

// UsageSince sums the usage from a time, which is rounded up to a quarter of an hour. It does not read each call.
func (s *Store) UsageSince(ctx context.Context, since Time) (Usage, error) {
	return query(ctx, s, func(tx *tx) Usage { return tx.usageSince(since) })
}

func (tx *tx) usageSince(since Time) Usage {
	usage, _ := first(tx, func(u *Usage) []any { return append(u.columns(), &u.UnattendedTokens, &u.UnattendedCost) },
		"SELECT "+spendSums+", coalesce(sum(unattended_tokens), 0), coalesce(sum(unattended_cost), 0) FROM "+quarterSpend+" m WHERE time >= ?", since)
	return usage
}

// SpendGroup is the calls that share a key.
type SpendGroup struct {
	Key string
	// First is the time of the earliest.
	First Time
	Spend
}

// Grouping is the key of a SpendGroup.
type Grouping int

// The groupings. BySession gives a session's name, which is empty once it is deleted, and "run" for all those that
// belong to one run each. ByQuarter is for summing days in any time zone.
const (
	ByModel Grouping = iota
	ByHandler
	BySession
	ByQuarter
)

// SpendSince sums the calls from a time in groups, the dearest first.
func (s *Store) SpendSince(ctx context.Context, since Time, by Grouping) ([]SpendGroup, error) {
	key := map[Grouping]string{
		ByModel:   "m.model",
		ByHandler: "m.handler",
		BySession: "coalesce((SELECT CASE substr(name, 1, 4) WHEN 'run/' THEN 'run' ELSE name END FROM sessions WHERE id = m.session), '')",
		ByQuarter: fmt.Sprintf("m.time / %d", int64(quarter)),
	}[by]
	return query(ctx, s, func(tx *tx) []SpendGroup {
		return all(tx, func(g *SpendGroup) []any { return append([]any{&g.Key, &g.First}, g.columns()...) },
			"SELECT "+key+", min(m.time), "+spendSums+` FROM model_calls m WHERE m.time >= ? GROUP BY 1
			ORDER BY sum(m.cost) DESC, sum(m.input_tokens) DESC, 1`, since)
	})
}

// SessionSpend sums a session's calls.
func (s *Store) SessionSpend(ctx context.Context, session int64) (Spend, error) {
	return query(ctx, s, func(tx *tx) Spend {
		spend, _ := first(tx, (*Spend).columns, "SELECT "+spendSums+" FROM model_calls m WHERE session = ? AND session != 0", session)
		return spend
	})
}

// ofRun joins a run r to its calls m. The id of a run that has been pruned may be used again.
const ofRun = "m.run = r.id AND m.run != 0 AND m.time >= r.queued"

// RunSpend sums the calls of all a run's tries by turn. Those of its subagents have no turn.
func (s *Store) RunSpend(ctx context.Context, run int64) (byTurn map[string]Spend, err error) {
	byTurn = map[string]Spend{}
	err = s.view(ctx, func(tx *tx) {
		for _, group := range all(tx, func(g *SpendGroup) []any { return append([]any{&g.Key}, g.columns()...) },
			"SELECT m.turn, "+spendSums+" FROM runs r JOIN model_calls m ON "+ofRun+" WHERE r.id = ? GROUP BY 1", run) {
			byTurn[group.Key] = group.Spend
		}
	})
	return byTurn, err
}
