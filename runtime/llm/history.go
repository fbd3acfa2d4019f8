package llm

import (
	"crypto/rand"
	"hash/crc32"
	"slices"
	"sync"
)

// History is a conversation that only grows. It encodes each message once for each model that is asked, so a request
// costs what is new in it. It is safe for concurrent use, and its zero value is empty.
type History struct {
	mu       sync.Mutex
	messages []Message
	size     int
	tokens   int
	callIDs  map[string]bool

	// These two are by origin. voided counts the leading messages whose signatures that origin has refused.
	transcripts map[string]*transcript
	voided      map[string]int

	preamble    preamble
	warnedOfCut bool
}

// NewHistory returns a history that starts with messages. They may be in any order, and from any models.
func NewHistory(messages []Message) *History {
	h := &History{messages: make([]Message, 0, len(messages))}
	for _, m := range messages {
		h.Append(m)
	}
	return h
}

// Append adds a message, which must not be changed afterwards.
func (h *History) Append(m Message) {
	if m.VoidsSignatures {
		h.voidSignatures(m.Origin)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages = append(h.messages, m)
	h.size += m.Size()
	h.tokens += messageTokens(&m)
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

// voidSignatures keeps what origin has signed so far out of later requests.
func (h *History) voidSignatures(origin string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.voided == nil {
		h.voided = map[string]int{}
	}
	h.voided[origin] = len(h.messages)
}

// preamble is what precedes the history in each request. It rarely changes, so the last one is kept.
type preamble struct {
	system   string
	tools    *Tools
	tokens   int
	checksum uint32
}

func newPreamble(system string, tools *Tools) preamble {
	p := preamble{system: system, tools: tools, tokens: EstimateTokens(system)}
	if tools != nil {
		p.tokens, p.checksum = p.tokens+tools.tokens, tools.checksum
	}
	p.checksum = crc32.Update(p.checksum, crc32.IEEETable, []byte(system))
	return p
}

// encode returns the history as one request carries it. If lastWord is not empty, it follows as a user's message that
// does not join the history. The result stays valid while the history grows.
func (h *History) encode(f format, system string, tools *Tools, lastWord string) encodedHistory {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.preamble.system != system || h.preamble.tools != tools {
		h.preamble = newPreamble(system, tools)
	}
	t := h.transcripts[f.origin]
	if t == nil || t.format != f || t.voided != h.voided[f.origin] || t.sawNative && t.preamble != h.preamble.checksum {
		t = &transcript{format: f, voided: h.voided[f.origin], sentIDs: map[string]bool{}}
		if h.transcripts == nil {
			h.transcripts = map[string]*transcript{}
		}
		h.transcripts[f.origin] = t
	}
	t.preamble = h.preamble.checksum
	t.catchUp(h.messages)
	encoded := t.snapshot(lastWord)
	encoded.tokens = h.preamble.tokens + h.tokens
	return encoded
}

// giveUniqueIDs replaces the ids that are missing or already taken, and reports whether there were any.
func (h *History) giveUniqueIDs(calls []ToolCall) (replaced bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	inReply := map[string]bool{}
	for i := range calls {
		if id := calls[i].ID; id == "" || h.callIDs[id] || inReply[id] {
			calls[i].ID, replaced = rand.Text()[:shortIDLength], true
		}
		inReply[calls[i].ID] = true
	}
	return replaced
}

// firstCut reports true once, so that a conversation is told only once that the server cuts it.
func (h *History) firstCut() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := !h.warnedOfCut
	h.warnedOfCut = true
	return first
}
