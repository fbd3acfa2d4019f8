// Package sessions keeps the agent's conversations in the store.
package sessions

import (
	"context"
	"fmt"
	"strings"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
)

const (
	// maxSent is how many of the messages sent to a chat since its last turn join its history.
	maxSent = 20
	// resumeWithin is how many of a name's sessions are searched for a turn that has begun.
	resumeWithin = 10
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
func (s *Store) Open(_ context.Context, request agent.OpenRequest) (agent.Session, error) {
	if request.Name == "" {
		request.Name = "task"
		if request.Run != 0 {
			request.Name = store.RunSessionPrefix(request.Run) + "task"
		}
	}
	var session agent.Session
	var messages []store.Message
	if err := s.db.Write(func(tx *store.Tx) { session, messages = open(tx, request) }); err != nil {
		return agent.Session{}, err
	}
	session.Messages = make([]llm.Message, len(messages))
	for i, message := range messages {
		if err := message.Body.Decode(&session.Messages[i]); err != nil {
			return agent.Session{}, fmt.Errorf("message %d of the store is damaged; start a new session with /new: %w", message.ID, err)
		}
	}
	return session, nil
}

func open(tx *store.Tx, request agent.OpenRequest) (session agent.Session, messages []store.Message) {
	stored, resumed := resume(tx, request)
	switch {
	case request.Fresh:
		stored = tx.AddSession(request.Name, request.Guest, store.Now())
	case !resumed:
		stored = tx.EnsureSession(request.Name, request.Guest, store.Now())
		for _, letter := range tx.Unnoted(request.Name, maxSent) {
			session.Sent = append(session.Sent, agent.SentMessage{ID: letter.ID, Text: letter.Text})
		}
	}
	session.ID, session.Name, session.Settings, session.Summary = stored.ID, stored.Name, SettingsOf(stored), stored.Summary
	session.Transient, session.Resumed = ofOneRun(stored.Name), resumed
	session.Version = agent.Version{Session: stored.ID, First: stored.FirstMessage}
	if request.Fresh {
		return session, nil
	}
	session.Version.Last = tx.LastMessageID(stored.ID)
	if session.Version != request.Cached {
		messages, session.HasLongResults = tx.Messages(stored.ID, stored.FirstMessage), tx.HasLongResults(stored.ID)
	}
	return session, messages
}

// resume finds the session in which the turn began, and makes its history end with that turn.
func resume(tx *store.Tx, request agent.OpenRequest) (store.Session, bool) {
	if request.Resume == "" || request.Fresh {
		return store.Session{}, false
	}
	for _, stored := range tx.NamedSessions(request.Name, resumeWithin) {
		if last, found := tx.LastOfTurn(stored.ID, request.Resume); found {
			if last.ID < tx.LastMessageID(stored.ID) || last.ID < stored.FirstMessage {
				tx.MoveTurnToEnd(stored.ID, request.Resume)
			}
			return stored, true
		}
	}
	return store.Session{}, false
}

func ofOneRun(name string) bool { return strings.HasPrefix(name, "run/") }

// Append implements agent.Sessions.
func (s *Store) Append(_ context.Context, entry agent.Entry) (last int64, err error) {
	now := store.Now()
	messages := make([]store.Message, len(entry.Messages))
	for i, message := range entry.Messages {
		messages[i] = store.Message{Turn: entry.Turn, Time: now, Body: store.Encode(message)}
	}
	err = s.db.Write(func(tx *store.Tx) {
		for _, message := range messages {
			last = tx.AddMessage(entry.Session, message)
		}
		var prompt, completion int
		for _, call := range entry.Calls {
			tx.AddUsage(now, call.PromptTokens+call.CompletionTokens, entry.Unattended)
			prompt, completion = prompt+call.PromptTokens, completion+call.CompletionTokens
		}
		if len(entry.Calls) > 0 || entry.Messages[0].Role != llm.RoleTool { // a tool's result changes nothing there
			tx.TouchSession(entry.Session, entry.Title, prompt, completion, now)
		}
		if entry.SentUpTo != 0 {
			tx.MarkNoted(entry.SentTo, entry.SentUpTo)
		}
	})
	return last, err
}

// Sync implements agent.Sessions.
func (s *Store) Sync(context.Context) error { return s.db.Sync() }

// Summarise implements agent.Sessions.
func (s *Store) Summarise(_ context.Context, session int64, summary string, kept int) error {
	return s.db.Write(func(tx *store.Tx) { tx.Summarise(session, summary, kept) })
}

// AddLongResult implements agent.Sessions.
func (s *Store) AddLongResult(_ context.Context, session int64, text string) (id int64, err error) {
	err = s.db.Write(func(tx *store.Tx) { id = tx.AddLongResult(session, text) })
	return id, err
}

// ReadLongResult implements agent.Sessions.
func (s *Store) ReadLongResult(_ context.Context, session, id int64, offset, size int) (part []byte, length int, err error) {
	err = s.db.Read(func(tx *store.Tx) { part, length = tx.LongResultPart(session, id, offset, size) })
	return part, length, err
}

// UsageSince implements agent.Sessions.
func (s *Store) UsageSince(_ context.Context, since time.Time) (usage agent.Usage, err error) {
	err = s.db.Read(func(tx *store.Tx) { usage = agent.Usage(tx.UsageSince(store.At(since))) })
	return usage, err
}
