package llm

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
)

// History is a conversation that only grows. It encodes each message once, so a request costs what is new in it.
// It is safe for concurrent use, and its zero value is empty.
type History struct {
	mu       sync.Mutex
	messages []Message
	size     int
	tokens   int
	callIDs  map[string]bool

	// A fallback model may differ in vision, so there are two encodings. Each is made only if asked for.
	plain, withImages transcript
	preamble          preamble
	warnedOfCut       bool
}

// NewHistory returns a history that starts with messages.
func NewHistory(messages []Message) *History {
	h := &History{messages: make([]Message, 0, len(messages))}
	for _, m := range messages {
		h.Append(m)
	}
	return h
}

// Append adds a message, which must not be changed afterwards.
func (h *History) Append(m Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages = append(h.messages, m)
	h.size += m.Size()
	h.tokens += m.tokens()
	for _, call := range m.ToolCalls {
		if h.callIDs == nil {
			h.callIDs = map[string]bool{}
		}
		h.callIDs[call.ID] = true
	}
}

// Messages returns the messages as they were appended, without repairs. Callers must not change them.
func (h *History) Messages() []Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.messages)
}

// Size returns the sum of the messages' sizes.
func (h *History) Size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.size
}

// preamble is what precedes the history in each request. It rarely changes, so the last one is kept.
type preamble struct {
	system  string
	tools   json.RawMessage
	message []byte
	tokens  int
}

// encode returns the inside of a request's "messages" array in pieces, which stay valid while the history grows, and
// an estimate of the prompt's tokens.
func (h *History) encode(system string, tools json.RawMessage, vision bool) (pieces [][]byte, tokens int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.preamble.system != system || !bytes.Equal(h.preamble.tools, tools) {
		h.preamble = preamble{system: system, tools: tools, tokens: EstimateTokens(system) + EstimateTokens(string(tools))}
		if system != "" {
			h.preamble.message = appendMessage(nil, wireMessage{Role: RoleSystem, Content: system})
		}
	}
	t := &h.plain
	if vision {
		t = &h.withImages
	}
	t.catchUp(h.messages, vision)
	pieces = [][]byte{h.preamble.message, t.encoded, t.appendRoundEnd(nil)}
	if first := slices.IndexFunc(pieces, func(piece []byte) bool { return len(piece) > 0 }); first >= 0 {
		pieces[first] = pieces[first][len(","):]
	}
	return pieces, h.preamble.tokens + h.tokens
}

// giveUniqueIDs replaces the ids that are missing or already taken.
func (h *History) giveUniqueIDs(calls []ToolCall) {
	h.mu.Lock()
	defer h.mu.Unlock()
	inReply := map[string]bool{}
	for i := range calls {
		if id := calls[i].ID; id == "" || h.callIDs[id] || inReply[id] {
			calls[i].ID = rand.Text()[:9] // Mistral takes only nine letters or digits.
		}
		inReply[calls[i].ID] = true
	}
}

// firstCut reports true once, so that a conversation is told only once that the server cuts it.
func (h *History) firstCut() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := !h.warnedOfCut
	h.warnedOfCut = true
	return first
}
