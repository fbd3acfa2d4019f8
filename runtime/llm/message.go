// Package llm is the client for OpenAI-compatible chat models. It hides how providers differ, so that its callers
// see well-formed replies and can never build a request that is refused for its shape.
package llm

import "encoding/json"

// The roles of a Message.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Message is one entry of a conversation. Its JSON is the stored form, not what a provider receives.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	Images     []Image    `json:"images,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`

	Reasoning string `json:"reasoning,omitempty"`
	// ReasoningField is the name under which Reasoning came and goes back. It is empty for think tags, which do not go back.
	ReasoningField string `json:"reasoning_field,omitempty"`
	// ReasoningDetails are OpenRouter's signed reasoning blocks.
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

// Image is a picture in a user's message or a tool's result.
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique in the History that the reply answers.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments string `json:"arguments"`
	// Broken says why the call must not run, in words meant as its result.
	Broken string `json:"broken,omitempty"`
	// Extra is the provider's extra_content, such as Gemini's signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

const (
	// framingSize is about what the JSON around a message or a call takes.
	framingSize = 48
	// imageSize is the text that costs as many tokens as a typical image. Its real bytes would make every photo
	// start a compaction.
	imageSize = 4096
)

// Size is the message's weight in bytes, as History.Size and CutPoint count it.
func (m *Message) Size() int {
	size := framingSize + len(m.Content) + len(m.Images)*imageSize
	if m.ReasoningField != "" {
		size += len(m.Reasoning)
	}
	for _, call := range m.ToolCalls {
		size += framingSize + len(call.Name) + len(call.Arguments)
	}
	return size
}

// tokens estimates the part of the message that every provider counts, so not images or reasoning.
func (m *Message) tokens() int {
	const framingTokens = 4
	tokens := framingTokens + EstimateTokens(m.Content)
	for _, call := range m.ToolCalls {
		tokens += framingTokens + EstimateTokens(call.Name) + EstimateTokens(call.Arguments)
	}
	return tokens
}
