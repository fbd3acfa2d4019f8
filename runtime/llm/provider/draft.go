package provider

import (
	"encoding/json"
	"errors"
)

// Decoder reads one response into a Draft.
type Decoder interface {
	// Add takes a whole response, or one event of a stream. It returns ErrNotJSON, having taken nothing, or a
	// *ReplyError.
	Add(data []byte) error
	// Finish sets the draft's Calls and what it keeps of reasoning. It is called once, after a complete reply.
	Finish()
}

// ErrNotJSON is a Decoder's answer to data that it cannot read. The rest of an event may yet follow.
var ErrNotJSON = errors.New("the reply is not valid JSON")

// ReplyError is a provider's error that came inside a successful response.
type ReplyError struct{ Body []byte }

func (e *ReplyError) Error() string { return string(e.Body) }

// Stop is why a model stopped writing.
type Stop int

// The reasons.
const (
	NotStopped Stop = iota
	Finished
	// Truncated is a stop at a limit on tokens.
	Truncated
	// Filtered is a refusal by the provider, as opposed to one in the model's own words.
	Filtered
)

// Draft is a reply as the provider sent it, before package llm has checked it.
type Draft struct {
	// Text and Reasoning take those parts as they come.
	Text, Reasoning func(string)
	// Received counts the bytes of all else that the model has written, such as arguments.
	Received int

	// Begun is set once the response has shown itself to be a reply, and Complete once nothing more can follow.
	Begun, Complete bool
	Stop            Stop
	// Usage has the counts that the provider has reported so far, and its Cost if it names one.
	Usage Usage

	// Calls may lack an id or a name, and their Arguments may be any text.
	Calls            []ToolCall
	ReasoningField   string
	ReasoningDetails json.RawMessage
	// Native is the Items of the Message's Native, if it needs one.
	Native []json.RawMessage
}

// Usage is what requests to a model took. Tokens are as the provider reported them, or else estimated.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// CachedTokens were read from the provider's cache, and CacheWriteTokens put there. Both are part of PromptTokens.
	CachedTokens     int `json:"cached_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	// Calls counts the billed requests. Unpriced counts those whose cost is unknown, and so is missing from Cost.
	Calls    int `json:"calls,omitempty"`
	Unpriced int `json:"unpriced,omitempty"`
	// Cost is in dollars.
	Cost float64 `json:"cost,omitempty"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.CachedTokens += other.CachedTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.Calls += other.Calls
	u.Unpriced += other.Unpriced
	u.Cost += other.Cost
}
