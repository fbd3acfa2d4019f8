package provider

import "encoding/json"

// The roles of a Message.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// Message is one entry of a conversation. Its JSON is the stored form, not what a provider receives. The store's SQL
// reads role, content and tool_calls.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	Images     []Image    `json:"images,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Failed marks the result of a call that failed.
	Failed bool `json:"failed,omitempty"`

	// Reasoning is what the model showed of its thoughts.
	Reasoning string `json:"reasoning,omitempty"`

	// Origin identifies the API, address and model that wrote a reply. The fields below, and a call's Extra, go back
	// to that origin alone. It is empty where nothing depends on it, and in stores of format 3.
	Origin string `json:"origin,omitempty"`
	// ReasoningField is the name under which chat completions sent Reasoning. It is empty for think tags.
	ReasoningField string `json:"reasoning_field,omitempty"`
	// ReasoningDetails are OpenRouter's signed reasoning blocks.
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	// Native is set when the reply held more than text and calls.
	Native *Native `json:"native,omitempty"`
	// VoidsSignatures records that the origin refused the signed reasoning of the messages before this one.
	VoidsSignatures bool `json:"voids_signatures,omitempty"`
}

// Native is a reply as Messages or Responses sent it. They want their signed reasoning back unchanged, in its place
// among the text and calls.
type Native struct {
	// Items are the reply's content blocks or output items.
	Items []json.RawMessage `json:"items"`
	// Checksum covers the request that was answered, and the text and calls of the Message. A signature holds only
	// while none of these changes, so Items are sent only while it matches.
	Checksum uint32 `json:"checksum"`
}

// Image is a picture in a user's message or a tool's result.
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique in the history that the reply answers.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments string `json:"arguments"`
	// Broken says why the call must not run, in words meant as its result.
	Broken string `json:"broken,omitempty"`
	// Extra is the provider's extra_content, such as Gemini's signature.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// ToolSpec is a tool as a model sees it.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

const (
	// framingSize is about what the JSON around a message or a call takes.
	framingSize = 48
	// imageSize is the text that costs as many tokens as a typical image. Its real bytes would make every photo
	// start a compaction.
	imageSize = 4096
)

// Size is the message's weight in bytes, as auto_compact_threshold counts it.
func (m *Message) Size() int {
	size := framingSize + len(m.Content) + len(m.Images)*imageSize
	if m.ReasoningField != "" || m.Native != nil {
		size += len(m.Reasoning)
	}
	for _, call := range m.ToolCalls {
		size += framingSize + len(call.Name) + len(call.Arguments)
	}
	return size
}
