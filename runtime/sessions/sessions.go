// Package sessions keeps the agent's conversations in the store.
package sessions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/sjson"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// Store implements agent.Sessions.
type Store struct {
	db       *store.Store
	stateDir string
}

// New returns the sessions of a store. Their lock files go under stateDir.
func New(db *store.Store, stateDir string) *Store {
	return &Store{db: db, stateDir: stateDir}
}

// Open implements agent.Sessions.
func (s *Store) Open(ctx context.Context, request agent.OpenRequest) (agent.Session, error) {
	if request.Name == "" {
		request.Name = "task"
		if request.Run != 0 {
			request.Name = store.RunSessionPrefix(request.Run) + "task"
		}
	}
	stored, err := s.db.OpenSession(ctx, store.OpenRequest{
		Name: request.Name, Guest: request.Guest, Fresh: request.Fresh, Resume: request.Resume, Cached: store.HistoryVersion(request.Cached),
	}, store.Now())
	if err != nil {
		return agent.Session{}, err
	}
	session := agent.Session{
		ID: stored.ID, Name: stored.Name, Settings: SettingsOf(stored.Session), Summary: stored.Summary, Version: agent.Version(stored.Version),
		Private:   stored.Private,
		Transient: ofOneRun(stored.Name), Resumed: stored.Resumed, HasLongResults: stored.HasLongResults, Messages: make([]agent.Message, len(stored.Messages)),
	}
	for _, message := range stored.Sent {
		session.Sent = append(session.Sent, agent.SentMessage{ID: message.ID, Text: message.Text})
	}
	for i, message := range stored.Messages {
		if err := message.Body.Decode(&session.Messages[i]); err != nil {
			return agent.Session{}, fmt.Errorf("message %d of the store is damaged; start a new session with /new: %w", message.ID, err)
		}
	}
	return session, nil
}

func ofOneRun(name string) bool { return strings.HasPrefix(name, "run/") }

// Append implements agent.Sessions.
func (s *Store) Append(ctx context.Context, entry agent.Entry) (last int64, err error) {
	now := store.Now()
	step := store.Step{Session: entry.Session, Title: entry.Title, Private: entry.Private, SentTo: entry.SentTo, SentUpTo: entry.SentUpTo}
	for _, message := range entry.Messages {
		step.Messages = append(step.Messages, store.Message{
			Turn: entry.Turn, Run: entry.Run, Time: now, Body: store.Encode(message), Unattended: entry.Unattended,
			Unsearchable: message.Role == llm.RoleTool || message.Content == "",
		})
	}
	for _, call := range entry.Calls {
		step.Calls = append(step.Calls, store.ModelCall{
			Model: call.Model, Run: entry.Run, Turn: entry.Turn, Unattended: entry.Unattended,
			Spend: store.Spend{
				Calls: call.Calls, InputTokens: call.PromptTokens, CachedTokens: call.CachedTokens, OutputTokens: call.CompletionTokens,
				Cost: call.Cost, Unpriced: call.Unpriced,
			},
		})
	}
	step.Touch = len(entry.Calls) > 0 || entry.Private || entry.Messages[0].Role != llm.RoleTool // a tool's result changes nothing there
	err = persist(ctx, entry.Run != 0, func(ctx context.Context) (err error) {
		last, err = s.db.AppendMessages(ctx, step, now)
		return err
	})
	return last, err
}

// persist stores what a stopped turn has done too. In a run it waits out a failing store, since a tool's result that
// is lost would have to be reported as unknown.
func persist(ctx context.Context, inRun bool, write func(context.Context) error) error {
	if inRun {
		return store.Retry(ctx, write)
	}
	return write(context.WithoutCancel(ctx))
}

// Sync implements agent.Sessions.
func (s *Store) Sync(ctx context.Context) error { return s.db.Sync(ctx) }

// Summarise implements agent.Sessions.
func (s *Store) Summarise(ctx context.Context, session int64, summary string, kept int) error {
	return s.db.Summarise(context.WithoutCancel(ctx), session, summary, kept)
}

// Skills implements agent.Sessions.
func (s *Store) Skills(ctx context.Context, session int64) (skills []tools.Instructions, err error) {
	const latest = 20
	messages, err := s.db.SkillMessages(context.WithoutCancel(ctx), session, latest)
	for _, stored := range messages {
		var message agent.Message
		if stored.Body.Decode(&message) != nil || message.Skill == nil || message.StandIn != "" { // a provider has refused it
			continue
		}
		if !slices.ContainsFunc(skills, func(later tools.Instructions) bool { return later.Skill == message.Skill.Skill }) {
			skills = append(skills, *message.Skill)
		}
	}
	return skills, err
}

// Replace implements agent.Sessions.
func (s *Store) Replace(ctx context.Context, session int64, standIns map[int]string) error {
	return s.db.RewriteMessages(context.WithoutCancel(ctx), session, slices.Collect(maps.Keys(standIns)), func(place int, body store.JSON) store.JSON {
		changed, _ := sjson.Set(string(body), "stand_in", standIns[place]) // only a bad path fails
		return store.JSON(changed)
	})
}

// AddLongResult implements agent.Sessions.
func (s *Store) AddLongResult(ctx context.Context, session int64, text string) (id int64, err error) {
	return s.db.AddLongResult(context.WithoutCancel(ctx), session, text)
}

// ReadLongResult implements agent.Sessions.
func (s *Store) ReadLongResult(ctx context.Context, session, id int64, offset, size int) (part []byte, length int, err error) {
	return s.db.LongResultPart(ctx, session, id, offset, size)
}

// UsageSince implements agent.Sessions.
func (s *Store) UsageSince(ctx context.Context, since time.Time) (agent.Usage, error) {
	usage, err := s.db.UsageSince(ctx, store.At(since))
	return agent.Usage{
		Calls: usage.Calls, Tokens: usage.Tokens(), UnattendedTokens: usage.UnattendedTokens, CachedTokens: usage.CachedTokens,
		Cost: usage.Cost, UnattendedCost: usage.UnattendedCost, Unpriced: usage.Unpriced,
	}, err
}
