package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

const (
	// cachedSessions is how many idle sessions keep their encoded history in memory.
	cachedSessions = 32
	// notesAtMost is how many of the messages sent to a chat since its last turn join its history.
	notesAtMost = 20
)

// session is a conversation in memory. The store has the last word: each turn checks that nothing else has changed it.
type session struct {
	// These belong to Agent.mu.
	name     string
	stop     context.CancelCauseFunc // set while a turn holds it
	queue    []*waiter
	released time.Time

	// These belong to the turn that holds it.
	stored store.Session
	// id is filled in by the store's writer for a fresh session. Until added returns, only queued changes may read it.
	id       *int64
	added    func() error
	history  *llm.History
	lastTurn string
	// loaded are the deferred tools that find_tools has brought in. paged is set once a result has been cut.
	loaded []string
	paged  bool
}

type waiter struct {
	live  bool
	stop  context.CancelCauseFunc
	ready chan struct{}
}

// hold waits for the turn's session. A person's turn goes ahead of those that nobody waits for.
func (a *Agent) hold(ctx context.Context, turn Turn, stop context.CancelCauseFunc) (*session, error) {
	if turn.Fresh {
		return &session{stop: stop}, nil
	}
	a.mu.Lock()
	s := a.sessions[turn.Session]
	if s == nil {
		s = &session{name: turn.Session}
		a.sessions[turn.Session] = s
	}
	if s.stop == nil {
		s.stop = stop
		a.mu.Unlock()
		return s, nil
	}
	self := &waiter{live: !turn.Caller.Unattended, stop: stop, ready: make(chan struct{})}
	s.queue = append(s.queue, self)
	a.mu.Unlock()

	select {
	case <-self.ready:
		return s, nil
	case <-ctx.Done():
	}
	a.mu.Lock()
	place := slices.Index(s.queue, self)
	if place >= 0 {
		s.queue = slices.Delete(s.queue, place, place+1)
	}
	a.mu.Unlock()
	if place < 0 { // it was handed over at that very moment
		a.release(s)
	}
	return nil, context.Cause(ctx)
}

func (a *Agent) release(s *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(s.queue) > 0 {
		place := max(0, slices.IndexFunc(s.queue, func(w *waiter) bool { return w.live }))
		next := s.queue[place]
		s.queue, s.stop = slices.Delete(s.queue, place, place+1), next.stop
		close(next.ready)
		return
	}
	s.stop, s.released = nil, time.Now()
	if strings.HasPrefix(s.name, "run/") {
		delete(a.sessions, s.name)
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Values(a.sessions)), func(s *session) bool { return s.stop != nil })
	if len(idle) > cachedSessions {
		delete(a.sessions, slices.MinFunc(idle, func(a, b *session) int { return a.released.Compare(b.released) }).name)
	}
}

// Stop ends the session's running turn, and reports whether there was one.
func (a *Agent) Stop(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[name]
	if s == nil || s.stop == nil {
		return false
	}
	s.stop(tools.ErrStopped)
	return true
}

// add makes the session a fresh one. The first request need not wait for that.
func (s *session) add(db *store.Store, turn Turn) {
	id, now := new(int64), store.Now()
	s.id, s.history = id, llm.NewHistory(nil)
	s.added = db.Start(func(tx *store.Tx) { *id = tx.AddSession(turn.Session, turn.Caller.Guest, now).ID })
}

// load brings the session up to date with the store, and returns the letters that have yet to join its history.
func (s *session) load(db *store.Store, turn Turn) (notes []store.Letter, err error) {
	var stored store.Session
	var messages []store.Message
	var found bool
	isStale := func() bool { return stored.ID != s.stored.ID || stored.Updated != s.stored.Updated }
	err = db.Look(func(tx *store.Tx) {
		stored, found = tx.CurrentSession(turn.Session)
		if begun, resumed := begunIn(tx, turn); resumed && begun.ID != stored.ID {
			stored = begun
		} else {
			notes = tx.Unnoted(turn.Session, notesAtMost)
		}
		if found && isStale() {
			messages = tx.Messages(stored.ID, stored.FirstMessage)
		}
	})
	if !found && err == nil { // a terminal may have started it since the look
		err = db.Write(func(tx *store.Tx) { stored = tx.EnsureSession(turn.Session, turn.Caller.Guest, store.Now()) })
	}
	if err != nil {
		return nil, err
	}
	if isStale() {
		history := make([]llm.Message, len(messages))
		for i, message := range messages {
			if err := message.Body.Decode(&history[i]); err != nil {
				return nil, fmt.Errorf("message %d of the store is damaged; start a new session with /new: %w", message.ID, err)
			}
		}
		s.history, s.lastTurn, s.loaded = withSummary(stored.Summary, history), "", nil
		s.paged = slices.ContainsFunc(history, isCut)
		if len(messages) > 0 {
			s.lastTurn = messages[len(messages)-1].Turn
		}
	}
	s.stored, s.id = stored, &stored.ID
	return notes, nil
}

// begunIn finds the session of a turn that is resumed. The owner may have started anew since, and there the model
// would know nothing of the calls that it has made.
func begunIn(tx *store.Tx, turn Turn) (store.Session, bool) {
	const latest = 10
	if turn.Repeat {
		for _, stored := range tx.NamedSessions(turn.Session, latest) {
			if _, found := tx.LastOfTurn(stored.ID, turn.ID); found {
				return stored, true
			}
		}
	}
	return store.Session{}, false
}

func (s *session) lastOfTurn(db *store.Store, id string) (message llm.Message, found bool, err error) {
	var stored store.Message
	if err = db.Write(func(tx *store.Tx) { stored, found = tx.LastOfTurn(*s.id, id) }); err == nil {
		err = stored.Body.Decode(&message)
	}
	return message, found, err
}

func (s *session) append(db *store.Store, turn string, message llm.Message) {
	s.history.Append(message)
	s.lastTurn = turn
	id, now := s.id, store.Now()
	db.Queue(func(tx *store.Tx) {
		tx.AddMessage(*id, store.Message{Turn: turn, Time: now, Body: store.Encode(message)})
	})
}

func (s *session) touch(db *store.Store, title string, usage llm.Usage) {
	id, now := s.id, max(store.Now(), s.stored.Updated+1)
	s.stored.Updated = now
	db.Queue(func(tx *store.Tx) { tx.TouchSession(*id, title, usage.PromptTokens, usage.CompletionTokens, now) })
}

// Settings are what the owner has chosen for one session.
type Settings struct {
	Model string `json:"model,omitempty"`
	Mode  string `json:"mode,omitempty"`
	// Off lists the servers that are switched off.
	Off []string `json:"off,omitempty"`
}

// SettingsOf reads a stored session's settings.
func SettingsOf(stored store.Session) (settings Settings) {
	_ = stored.Settings.Decode(&settings) // only Choose writes them
	return settings
}

// Choose changes the settings of the session in use under a name, from its next turn on. It returns that session.
func (a *Agent) Choose(name string, change func(*Settings)) (stored store.Session, err error) {
	err = a.store.Write(func(tx *store.Tx) {
		stored = tx.EnsureSession(name, false, store.Now())
		settings := SettingsOf(stored)
		change(&settings)
		stored.Settings = store.Encode(settings)
		tx.SetSessionSettings(stored.ID, stored.Settings)
	})
	return stored, err
}
