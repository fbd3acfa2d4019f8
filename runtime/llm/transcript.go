package llm

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"mcp-agent/runtime/llm/chat"
	"mcp-agent/runtime/llm/provider"
)

// What is put in where a history lacks something.
const (
	missingResult = "The call was interrupted, and its outcome is unknown."
	emptyMessage  = "(empty message)"
	userFiller    = "(Go on.)"
	// assistantFiller keeps two of the user's messages apart. Joining them would make a request that was stopped or
	// refused look like a part of the next.
	assistantFiller = "(I gave no answer here.)"
)

// shortIDLength is what Mistral wants. Every other provider takes such an id too.
const shortIDLength = 9

// format is all that decides how a message is encoded.
type format struct {
	api    provider.API
	origin string
	quirks provider.Quirks
}

// transcript is a history in one format, repaired so that no provider or chat template refuses it:
//   - It begins with the user, and each of the user's later messages follows words of the assistant.
//   - Each call has an id of its own, and one result right after it.
//   - No message is empty, and none has the system role.
//   - Signed reasoning goes only to its origin, and only while the signature can hold.
type transcript struct {
	format
	voided    int    // see History.voided
	preamble  uint32 // the checksum of the system prompt and tools
	sawNative bool   // so the encoding depends on preamble

	encoded     []byte
	count       int    // messages taken so far
	lastRole    string // of what encoded ends in
	previousEnd int    // where the request that got the last reply ended
	sum         uint32 // the checksum of encoded[:summed]
	summed      int

	sentIDs      map[string]bool
	unanswered   []openCall
	results      []Message // of the open round, which is encoded whole
	unsignedTurn bool
}

// openCall is a call's id in the history and in the request.
type openCall struct{ stored, sent string }

// encodedHistory is a transcript at the moment of one request.
type encodedHistory struct {
	earlier, latest []byte
	unsignedTurn    bool
	checksum        uint32
	tokens          int // an estimate of the whole prompt
}

func (t *transcript) catchUp(messages []Message) {
	for ; t.count < len(messages); t.count++ {
		switch m := messages[t.count]; m.Role {
		case RoleTool:
			t.addResult(m)
		case RoleAssistant:
			t.addAssistant(m)
		default:
			t.addUser(m)
		}
	}
}

// snapshot adds what a request lacks to a copy of the transcript, since the real messages may yet come.
func (t *transcript) snapshot(lastWord string) encodedHistory {
	t.checksum()
	end := *t
	end.encoded, end.summed, end.results = nil, 0, slices.Clip(t.results)
	if lastWord != "" {
		end.addUser(Message{Content: lastWord})
	}
	end.prepareForReply()
	latest := slices.Clip(t.encoded[t.previousEnd:])
	return encodedHistory{
		earlier: t.encoded[:t.previousEnd], latest: append(latest, end.encoded...),
		unsignedTurn: end.lastRole == RoleTool && end.unsignedTurn, checksum: end.checksum(),
	}
}

// checksum covers the preamble and all that has been encoded.
func (t *transcript) checksum() uint32 {
	t.sum, t.summed = crc32.Update(t.sum, crc32.IEEETable, t.encoded[t.summed:]), len(t.encoded)
	return t.sum ^ t.preamble
}

// nativeChecksum is Native.Checksum, for a reply to the request that has the given checksum.
func nativeChecksum(request uint32, reply *Message) uint32 {
	sum := crc32.Update(request, crc32.IEEETable, []byte(reply.Content))
	for _, call := range reply.ToolCalls {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(call.ID+call.Name+call.Arguments+call.Broken))
	}
	return sum
}

func (t *transcript) addUser(m Message) {
	t.endRound()
	if t.lastRole == RoleUser || t.lastRole == RoleTool {
		t.encoded = t.api.AppendAssistant(t.encoded, &Message{Content: assistantFiller}, t.quirks)
	}
	if m = withSendableImages(m, t.quirks); isBlank(m.Content) && len(m.Images) == 0 {
		m.Content = emptyMessage
	}
	t.encoded, t.lastRole = t.api.AppendUser(t.encoded, &m, t.quirks), RoleUser
}

// prepareForReply makes the transcript end in something that the assistant can answer.
func (t *transcript) prepareForReply() {
	t.endRound()
	if t.lastRole == "" || t.lastRole == RoleAssistant {
		t.addUser(Message{Content: userFiller})
	}
}

func (t *transcript) addAssistant(m Message) {
	if len(m.ToolCalls) == 0 && isBlank(m.Content) {
		return
	}
	t.prepareForReply()
	_, isChat := t.api.(chat.API)
	own := m.Origin == t.origin || m.Origin == "" && isChat // Format 3 knew no other API.
	signed := own && t.count >= t.voided
	t.sawNative = t.sawNative || m.Native != nil
	if m.Native != nil && (!signed || m.Native.Checksum != nativeChecksum(t.checksum(), &m)) {
		m.Native = nil
	}
	if !own {
		m.ReasoningField = ""
	}
	if !signed || !json.Valid(m.ReasoningDetails) {
		m.ReasoningDetails = nil
	}
	m.Images, m.ToolCalls = nil, slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		id := t.sendableID(call.ID, own)
		t.unanswered = append(t.unanswered, openCall{call.ID, id})
		if id != call.ID {
			m.Native = nil
		}
		if !signed || !json.Valid(call.Extra) {
			call.Extra = nil
		}
		call.ID, call.Name, call.Arguments = id, validName(call.Name), sendableArguments(call.Arguments)
	}
	if t.lastRole == RoleUser {
		t.unsignedTurn = m.Native == nil
	}
	t.previousEnd = len(t.encoded)
	t.encoded, t.lastRole = t.api.AppendAssistant(t.encoded, &m, t.quirks), RoleAssistant
}

// sendableID leaves a model its own ids, which it may read a meaning in. Any other becomes one that all providers
// take, and always the same one, so that caches hit.
func (t *transcript) sendableID(id string, own bool) string {
	isShort := len(id) == shortIDLength && validName(id) == id && !strings.ContainsAny(id, "_-")
	fits := isShort || own && id != "" && !t.quirks.Has(provider.ShortIDs)
	sent := id
	for try := len(t.sentIDs); !fits || t.sentIDs[sent]; try++ {
		sum := sha256.Sum256(fmt.Append(nil, try, id))
		sent, fits = base32.StdEncoding.EncodeToString(sum[:])[:shortIDLength], true
	}
	t.sentIDs[sent] = true
	return sent
}

// sendableArguments returns a JSON object of valid Unicode. Some APIs parse it, and refuse half a surrogate pair.
func sendableArguments(arguments string) string {
	if !provider.IsObject(arguments) {
		return "{}"
	}
	if mentionsAny(arguments, `\ud`, `\uD`) {
		var value any
		decoder := json.NewDecoder(strings.NewReader(arguments))
		decoder.UseNumber()
		if decoder.Decode(&value) == nil {
			return string(provider.Encode(value))
		}
	}
	return strings.ToValidUTF8(arguments, "\uFFFD")
}

func (t *transcript) addResult(m Message) {
	i := slices.IndexFunc(t.unanswered, func(call openCall) bool { return call.stored == m.ToolCallID })
	if i < 0 {
		return
	}
	m.ToolCallID = t.unanswered[i].sent
	t.unanswered, t.results = slices.Delete(t.unanswered, i, i+1), append(t.results, withSendableImages(m, t.quirks))
	if len(t.unanswered) == 0 {
		t.endRound()
	}
}

func (t *transcript) endRound() {
	for _, call := range t.unanswered {
		t.results = append(t.results, Message{Role: RoleTool, ToolCallID: call.sent, Content: missingResult})
	}
	if len(t.results) > 0 {
		t.encoded, t.lastRole = t.api.AppendResults(t.encoded, t.results, t.quirks), RoleTool
	}
	t.unanswered, t.results = nil, nil
}
