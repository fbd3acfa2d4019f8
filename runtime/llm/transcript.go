package llm

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

const (
	missingResult = "The call was interrupted, and its outcome is unknown."
	emptyMessage  = "(empty message)"
)

// The two names under which providers send reasoning.
const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

// wireMessage is a message as providers take it. Unlike go-openai's, it keeps empty content and reasoning.
type wireMessage struct {
	Role             string          `json:"role"`
	Content          any             `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        *string         `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []wireCall      `json:"tool_calls,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
}

type wireCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// transcript is a history's encoded form, repaired so that no provider refuses it: each call has one result right
// after it, no message is empty, and none has the system role.
type transcript struct {
	encoded []byte // each message after a comma
	count   int    // messages taken so far

	unanswered []string                 // ids of the open round's calls
	toolImages []openai.ChatMessagePart // held to the round's end, since only a user's message may carry images
}

func (t *transcript) catchUp(messages []Message, vision bool) {
	for ; t.count < len(messages); t.count++ {
		switch m := &messages[t.count]; m.Role {
		case RoleTool:
			t.addResult(m, vision)
		case RoleAssistant:
			t.addAssistant(m)
		default:
			t.addUser(m, vision)
		}
	}
}

func (t *transcript) addResult(m *Message, vision bool) {
	i := slices.Index(t.unanswered, m.ToolCallID)
	if i < 0 {
		return
	}
	t.unanswered = slices.Delete(t.unanswered, i, i+1)
	text, images := splitImages(m, vision)
	if len(images) > 0 {
		text = addLine(text, "[The result's images follow in the next user message.]")
		t.toolImages = append(t.toolImages, textPart("Images returned by the tool call "+m.ToolCallID+":"))
		t.toolImages = append(t.toolImages, images...)
	}
	t.encoded = appendMessage(t.encoded, wireMessage{Role: RoleTool, Content: text, ToolCallID: m.ToolCallID})
}

func (t *transcript) addAssistant(m *Message) {
	if len(m.ToolCalls) == 0 && strings.TrimSpace(m.Content) == "" {
		return
	}
	t.endRound()
	wire := wireMessage{Role: RoleAssistant, Content: m.Content, ReasoningDetails: validOrNil(m.ReasoningDetails)}
	switch m.ReasoningField {
	case fieldReasoningContent:
		wire.ReasoningContent = &m.Reasoning
	case fieldReasoning:
		wire.Reasoning = &m.Reasoning
	}
	for _, call := range m.ToolCalls {
		function := openai.FunctionCall{Name: validName(call.Name), Arguments: call.Arguments}
		if !isObject([]byte(call.Arguments)) {
			function.Arguments = "{}"
		}
		wire.ToolCalls = append(wire.ToolCalls, wireCall{
			ToolCall: openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: function},
			Extra:    validOrNil(call.Extra),
		})
		t.unanswered = append(t.unanswered, call.ID)
	}
	t.encoded = appendMessage(t.encoded, wire)
}

func (t *transcript) addUser(m *Message, vision bool) {
	t.endRound()
	text, parts := splitImages(m, vision)
	wire := wireMessage{Role: RoleUser, Content: text}
	switch blank := strings.TrimSpace(text) == ""; {
	case len(parts) > 0 && blank:
		wire.Content = parts
	case len(parts) > 0:
		wire.Content = slices.Insert(parts, 0, textPart(text))
	case blank:
		wire.Content = emptyMessage
	}
	t.encoded = appendMessage(t.encoded, wire)
}

func (t *transcript) endRound() {
	t.encoded = t.appendRoundEnd(t.encoded)
	t.unanswered, t.toolImages = t.unanswered[:0], nil
}

// appendRoundEnd adds what the open round lacks, without closing it: its results may yet come.
func (t *transcript) appendRoundEnd(dst []byte) []byte {
	for _, id := range t.unanswered {
		dst = appendMessage(dst, wireMessage{Role: RoleTool, Content: missingResult, ToolCallID: id})
	}
	if len(t.toolImages) > 0 {
		dst = appendMessage(dst, wireMessage{Role: RoleUser, Content: t.toolImages})
	}
	return dst
}

// splitImages returns the images that the model can take, and the text with a note for each of the others.
func splitImages(m *Message, vision bool) (text string, parts []openai.ChatMessagePart) {
	text = m.Content
	for _, image := range m.Images {
		if !vision || len(image.Data) == 0 || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MIME) {
			text = addLine(text, fmt.Sprintf("[There was an image here (%s, %d bytes) that this model cannot see.]", image.MIME, len(image.Data)))
			continue
		}
		parts = append(parts, openai.ChatMessagePart{
			Type:     openai.ChatMessagePartTypeImageURL,
			ImageURL: &openai.ChatMessageImageURL{URL: "data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data)},
		})
	}
	return text, parts
}

func textPart(text string) openai.ChatMessagePart {
	return openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: text}
}

func addLine(text, line string) string {
	if text == "" {
		return line
	}
	return text + "\n" + line
}

func appendMessage(dst []byte, m wireMessage) []byte {
	return appendJSON(append(dst, ','), m)
}
