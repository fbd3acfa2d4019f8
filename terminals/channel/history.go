package channel

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"mcp-agent/runtime/store"
)

// History lets a platform whose connection can miss messages catch up from its conversations' histories, in order.
// It keeps a mark for each conversation in which someone was heard. After each connect, a conversation is behind until
// its history has been read from the mark, and what it brings meanwhile is held back. Take drops what came both ways.
type History struct {
	Channel *Channel
	// Read returns a conversation's entries after a position, in any order. Its error is Refused if another try is of no use.
	Read func(ctx context.Context, conversation string, after uint64) ([]Entry, error)
	// Minute is how far positions move in a minute.
	Minute uint64
	// Every is the time between checks for what a connection that seems well has missed.
	Every time.Duration

	mu    sync.Mutex
	marks map[string]*mark
	wake  chan struct{}
}

// Entry is one message in a conversation: a direct chat, a group or a thread.
type Entry struct {
	Conversation string
	// Position grows with time.
	Position uint64
	// Message has no ID if it is not for the agent.
	Message Message
	// Opens names the conversation that begins with this message, if any.
	Opens string
}

type mark struct {
	// Seen is the position up to which everything is stored. Heard is when someone was last heard.
	Seen  uint64
	Heard time.Time
	// Began is the position from which the agent has been in the conversation. Before it, only a mention is for the agent.
	Began uint64 `json:",omitempty"`
	// Owner marks the owner's direct chat, which is always read.
	Owner bool

	// read is the position up to which the history has been read, which may show more than the connection did.
	read uint64
	// behind is set until the history has been read since the last connect. due asks for a read.
	behind, due bool
	held        []Entry
}

// CheckInterval is the usual Every.
const CheckInterval = 5 * time.Minute

const (
	marksState = "marks"
	// A conversation that has been idle for activeTime is only read once it writes, and after keptTime it is forgotten.
	activeTime = 7 * 24 * time.Hour
	keptTime   = 90 * 24 * time.Hour
	// rereadTime bounds the age of messages that are read again, well within the time for which repeats are known.
	rereadTime = 24 * time.Hour
	// checkedOften is how many of the latest conversations the regular check reads.
	checkedOften = 10
	// lookbackMinutes is where a new conversation is read from, since a platform may bring its first messages late.
	lookbackMinutes = 6
)

func (h *History) state(conversation string) string {
	return stateName(h.Channel.account(), marksState+"/"+conversation)
}

// load reads the marks, once. The caller holds mu.
func (h *History) load(ctx context.Context) error {
	if h.marks != nil {
		return nil
	}
	db := h.Channel.Service.Store
	stored, err := db.SettingsUnder(ctx, stateName(h.Channel.account(), marksState))
	if err != nil {
		return err
	}
	h.marks, h.wake = map[string]*mark{}, make(chan struct{}, 1)
	for conversation, value := range stored {
		m := &mark{behind: true}
		_ = store.JSON(value).Decode(m) // only this file writes it
		if m.read = m.Seen; m.within(keptTime) {
			h.marks[conversation] = m
		} else {
			_ = db.DeleteSetting(ctx, h.state(conversation)) // or at the next start
		}
	}
	return nil
}

func (m *mark) within(age time.Duration) bool { return m.Owner || time.Since(m.Heard) < age }

// Start begins to catch up for a connection that now gets every new message, until stop.
func (h *History) Start(ctx context.Context) (stop func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.load(ctx); err != nil {
		return nil, err
	}
	for _, m := range h.marks {
		m.behind, m.due = true, m.within(activeTime) || m.held != nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() { h.work(ctx) })
	return func() { cancel(); reader.Wait() }, nil
}

// Knows reports whether a conversation has a mark.
func (h *History) Knows(conversation string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.marks[conversation] != nil
}

// Sent gives a mark to a conversation in which the agent has written first, so that an answer during a stop is found.
func (h *History) Sent(ctx context.Context, to Address, conversation string, position uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.Channel.Receives || h.load(ctx) != nil || h.marks[conversation] != nil {
		return
	}
	m := &mark{Seen: position, read: position, Heard: wallTime(), Owner: to == Address{ID: h.Channel.Owner()}}
	h.marks[conversation] = m
	_ = h.Channel.Service.Store.SetSetting(ctx, h.state(conversation), string(store.Encode(m))) // or with its next message
}

// Take is Channel.Take for what the connection brings, after Start. An entry that is held back is safe all the same:
// its conversation's mark is stored, and lies before it.
func (h *History) Take(cursor any, entries ...Entry) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	owner, err := h.Channel.readOwner(context.Background())
	if err != nil {
		return err
	}
	var now []Entry
	changed := map[string]mark{}
	for _, entry := range entries {
		m, heard := h.marks[entry.Conversation], h.Channel.standingOf(entry.Message.addressed(), owner) != unheard
		if m == nil && heard {
			m = h.begin(entry)
		}
		if !heard || !m.behind {
			now = append(now, entry)
			continue
		}
		m.held, m.due = append(m.held, entry), true
		changed[entry.Conversation] = *m
		h.wakeReader()
	}
	return h.store(cursor, now, changed)
}

// begin makes the mark of a new conversation. An agent that has heard nobody yet looks back at nothing.
func (h *History) begin(entry Entry) *mark {
	m := &mark{Began: entry.Position, Seen: entry.Position - 1, Heard: wallTime(), behind: len(h.marks) > 0}
	if m.behind {
		m.Seen -= min(m.Seen, lookbackMinutes*h.Minute)
	}
	m.read, h.marks[entry.Conversation] = m.Seen, m
	return m
}

func (h *History) wakeReader() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// store takes the entries, and in the same transaction moves the marks of those that are heard. The caller holds mu.
func (h *History) store(cursor any, entries []Entry, changed map[string]mark) error {
	owner := h.Channel.Owner()
	var messages []Message
	for _, entry := range entries {
		if entry.Message.ID == "" {
			continue
		}
		messages = append(messages, entry.Message)
		if h.marks[entry.Conversation] == nil || h.Channel.standingOf(entry.Message.addressed(), owner) == unheard {
			continue
		}
		m := *h.marks[entry.Conversation]
		m.Seen, m.Heard = max(m.Seen, changed[entry.Conversation].Seen, entry.Position), wallTime()
		m.Owner = entry.Message.From == Address{ID: owner}
		changed[entry.Conversation] = m
		if entry.Opens != "" && h.marks[entry.Opens] == nil { // which may have gone on while the message waited
			changed[entry.Opens] = mark{Seen: entry.Position, read: entry.Position, Heard: m.Heard, behind: true, due: true}
			h.wakeReader()
		}
	}
	settings := h.Channel.cursorSetting(cursor)
	for conversation, m := range changed {
		settings[h.state(conversation)] = string(store.Encode(m))
	}
	if err := h.Channel.take(settings, messages); err != nil {
		return err
	}
	for conversation, m := range changed {
		if known := h.marks[conversation]; known != nil {
			known.Seen, known.Heard, known.Owner = m.Seen, m.Heard, m.Owner
		} else {
			h.marks[conversation] = &m
		}
	}
	return nil
}

func (h *History) work(ctx context.Context) {
	check := time.NewTicker(h.Every)
	defer check.Stop()
	for failures := 0; ctx.Err() == nil; {
		conversation, after := h.next()
		if conversation == "" {
			select {
			case <-ctx.Done():
			case <-h.wake:
			case <-check.C:
				h.askForLatest()
			}
		} else if err := h.catchUp(ctx, conversation, after); err == nil {
			failures = 0
		} else if failures++; ctx.Err() == nil {
			slog.Info("a channel has yet to catch up", "channel", h.Channel.Name, "error", err)
			_ = Sleep(ctx, max(backoff(failures), FailureOf(err).Wait))
		}
	}
}

// byUrgency orders conversations: the owner's, those in which a message waits, and then the latest.
func (h *History) byUrgency(a, b string) int {
	rank := func(m *mark) int {
		return slices.Index([]bool{m.Owner, m.held != nil, true}, true)
	}
	return cmp.Or(rank(h.marks[a])-rank(h.marks[b]), h.marks[b].Heard.Compare(h.marks[a].Heard))
}

// next returns the conversation to read now, or "".
func (h *History) next() (conversation string, after uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, m := range h.marks {
		if m.due && (conversation == "" || h.byUrgency(name, conversation) < 0) {
			conversation = name
		}
	}
	if conversation == "" {
		return "", 0
	}
	m := h.marks[conversation]
	if time.Since(m.Heard) > rereadTime {
		m.read = max(m.read, m.Seen)
	}
	return conversation, m.read
}

func (h *History) askForLatest() {
	h.mu.Lock()
	defer h.mu.Unlock()
	latest := slices.SortedFunc(maps.Keys(h.marks), h.byUrgency)
	for i, conversation := range latest {
		m := h.marks[conversation]
		if m.due = i < checkedOften && m.within(activeTime); !m.due {
			m.read = max(m.read, m.Seen) // or it would fall ever further back
		}
	}
}

func (h *History) catchUp(ctx context.Context, conversation string, after uint64) error {
	entries, err := h.Read(ctx, conversation, after)
	if FailureOf(err).Kind == Refused {
		slog.Warn("a chat's history cannot be read, so messages sent there during a stop may be missed", "channel", h.Channel.Name, "error", err)
	} else if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	m := h.marks[conversation]
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Position < m.Began && !e.Message.addressed().Mentioned })
	entries = append(entries, m.held...)
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Position, b.Position) })
	if err := h.store(nil, entries, map[string]mark{}); err != nil {
		return err
	}
	for _, entry := range entries {
		m.read = max(m.read, entry.Position)
	}
	m.behind, m.due, m.held = false, false, nil
	return nil
}

// wallTime has no monotonic reading, which would stand still while the machine sleeps.
func wallTime() time.Time { return time.Now().Round(0) }
