package web

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/store"
)

// rooms holds, by session name, what the store does not: the reply that is coming, and who is looking.
type rooms struct {
	mu     sync.Mutex
	byName map[string]*room
}

type room struct {
	viewers map[chan struct{}]bool
	// version rises when there is more in the store.
	version int
	turn    *liveTurn // nil between turns
}

type liveTurn struct {
	session         int64
	began           store.Time
	text, reasoning strings.Builder
	notice          string
	calls           map[string]string // the progress of those that run, by id
}

// turnSnapshot is a running turn at one moment.
type turnSnapshot struct {
	Began     store.Time        `json:"began"`
	Content   []any             `json:"content,omitempty"`
	Reasoning string            `json:"reasoning,omitempty"`
	Notice    string            `json:"notice,omitempty"`
	Calls     map[string]string `json:"calls"`
	session   int64
	text      string
}

// change applies something to a room, and wakes its viewers without waiting for them.
func (r *rooms) change(name string, apply func(*room)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName == nil {
		r.byName = map[string]*room{}
	}
	current := r.byName[name]
	if current == nil {
		current = &room{viewers: map[chan struct{}]bool{}}
		r.byName[name] = current
	}
	apply(current)
	for viewer := range current.viewers {
		select {
		case viewer <- struct{}{}:
		default:
		}
	}
	if current.turn == nil && len(current.viewers) == 0 {
		delete(r.byName, name)
	}
}

// stored tells the viewers to read the store.
func (r *rooms) stored(name string) { r.change(name, func(room *room) { room.version++ }) }

// storedAnywhere is stored for a change whose session is not known.
func (r *rooms) storedAnywhere() {
	r.mu.Lock()
	names := slices.Collect(maps.Keys(r.byName))
	r.mu.Unlock()
	for _, name := range names {
		r.stored(name)
	}
}

func (r *rooms) enter(name string) (changed chan struct{}, leave func()) {
	changed = make(chan struct{}, 1)
	r.change(name, func(room *room) { room.viewers[changed] = true })
	return changed, func() { r.change(name, func(room *room) { delete(room.viewers, changed) }) }
}

// look is for a viewer who has entered. The snapshot is nil between turns.
func (r *rooms) look(name string) (version int, now *turnSnapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	room := r.byName[name]
	if turn := room.turn; turn != nil {
		now = &turnSnapshot{
			Began: turn.began, Reasoning: turn.reasoning.String(), Notice: turn.notice, Calls: maps.Clone(turn.calls),
			session: turn.session, text: turn.text.String(),
		}
	}
	return room.version, now
}

// running returns the ids of the sessions that have a turn under way.
func (r *rooms) running() []int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	sessions := []int64{}
	for _, room := range r.byName {
		if room.turn != nil {
			sessions = append(sessions, room.turn.session)
		}
	}
	slices.Sort(sessions)
	return sessions
}

// see runs on the goroutines of turns.
func (s *Server) see(update agent.Update) {
	s.counters.count(update)
	if outbox.TerminalOf(update.Session) == s.Name {
		s.rooms.change(update.Session, func(room *room) { room.apply(update) })
	}
}

func (r *room) apply(update agent.Update) {
	if update.Kind == agent.Began {
		r.turn = &liveTurn{session: update.SessionID, began: store.Now(), calls: map[string]string{}}
	}
	turn := r.turn
	if turn == nil {
		return
	}
	switch update.Kind {
	case agent.Text:
		turn.text.WriteString(update.Text)
	case agent.Reasoning:
		turn.reasoning.WriteString(update.Text)
	case agent.Notice:
		turn.notice = update.Text
	case agent.CallBegan, agent.CallProgress:
		turn.calls[update.Call.ID] = update.Text
	case agent.Stored:
		delete(turn.calls, update.Message.ToolCallID)
		turn.notice = ""
		r.version++
		fallthrough
	case agent.Discard:
		turn.text.Reset()
		turn.reasoning.Reset()
	case agent.Ended:
		r.turn = nil
		r.version++
	default:
	}
}
