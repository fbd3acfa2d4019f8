// Package provider holds what package llm and the package of each API share: neutral messages, and the interface that
// an API implements. An API only translates. Repairs, retries and explanations are made once, in package llm.
package provider

import (
	"net/http"

	"mcp-agent/runtime/config"
)

// API is one wire protocol. Its methods keep no state.
//
// The Append methods add JSON values to a list, each after a comma. The messages that they get are in order and fit to
// send: none is empty, ids and images are valid, and what another origin signed has been taken out.
type API interface {
	// Address returns where requests are posted, given base_url without its query.
	Address(base string) string
	// Authorize sets the headers that the API needs. The key may be empty.
	Authorize(header http.Header, key string)

	AppendTool(list []byte, tool ToolSpec) []byte
	AppendUser(list []byte, m *Message, quirks Quirks) []byte
	AppendAssistant(list []byte, m *Message, quirks Quirks) []byte
	// AppendResults adds the results of all the calls of the last assistant's message.
	AppendResults(list []byte, results []Message, quirks Quirks) []byte

	// Body returns a request's JSON in pieces, so that the history need not be copied. It fails only if extra_body
	// cannot be encoded.
	Body(request *Request) ([][]byte, error)
	// NewDecoder returns what reads one response into draft.
	NewDecoder(draft *Draft) Decoder
}

// Request is what an API makes a body of.
type Request struct {
	Model  *config.Model
	Quirks Quirks
	System string
	// Tools is the list that AppendTool made.
	Tools []byte
	// Earlier and Latest are the list of messages, parted where the previous request ended. Each ends with what
	// AppendUser or AppendResults wrote. Earlier may be empty.
	Earlier, Latest []byte
	// UnsignedTurn means that the request continues a turn whose first reply goes back without reasoning.
	UnsignedTurn bool
	// CacheKey is the same for the requests of one conversation, or empty.
	CacheKey string
	// OneOff means that no later request will begin as this one does, so writing it to a cache is a waste.
	OneOff bool
}

// Quirks is a set of the ways in which a server departs from the plain form of its API.
type Quirks uint32

// The quirks.
const (
	NoImages Quirks = 1 << iota
	NoTemperature
	NoEffort
	NoCacheMarks
	NoCacheKey

	// MaxCompletionTokens is the newer name of chat's max_tokens.
	MaxCompletionTokens
	NoStreamOptions
	// NoReasoning servers take no reasoning back, and NeedsReasoning servers want some with every reply.
	NoReasoning
	NeedsReasoning
	// NeedsSignature servers want Gemini's signature on each reply's first call.
	NeedsSignature
	// ShortIDs are nine letters or digits.
	ShortIDs
	// PrefersResponses is a chat server that takes tools only on Responses, and LacksResponses one that said so
	// without serving it.
	PrefersResponses
	LacksResponses

	NoReasoningSummary
	NoEncryptedReasoning

	// ThinkingBudget is a Claude that takes a count of tokens in place of an effort.
	ThinkingBudget
	// ShortReplies is a model whose limit is below the max_tokens that Messages sends by default.
	ShortReplies
)

// Has reports whether the set holds quirk.
func (q Quirks) Has(quirk Quirks) bool { return q&quirk != 0 }
