// Package chat speaks OpenAI's chat completions, as the many servers that offer it do.
package chat

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/sjson"

	"mcp-agent/runtime/llm/provider"
)

// The two names under which servers send reasoning.
const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

// dummySignature is what Gemini documents for a call that it did not make itself.
const dummySignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// API is chat completions.
type API struct{}

// message differs from go-openai's in keeping empty content, and what servers want back of reasoning.
type message struct {
	Role             string          `json:"role"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	Content          any             `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        *string         `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
}

type toolCall struct {
	openai.ToolCall
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// functionTool differs from go-openai's in the order of its members, which chat templates copy into the prompt, and in
// keeping an empty description.
type functionTool struct {
	Type     openai.ToolType `json:"type"`
	Function function        `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

func (API) Address(base string) string { return base + "/chat/completions" }

func (API) Authorize(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

func (API) AppendTool(list []byte, tool provider.ToolSpec) []byte {
	return provider.Append(list, functionTool{openai.ToolTypeFunction, function{tool.Name, tool.Description, tool.Schema}})
}

func (API) AppendUser(list []byte, m *provider.Message, quirks provider.Quirks) []byte {
	if len(m.Images) == 0 {
		return provider.Append(list, message{Role: openai.ChatMessageRoleUser, Content: textContent(m.Content, quirks)})
	}
	return provider.Append(list, message{Role: openai.ChatMessageRoleUser, Content: parts(m.Content, m.Images)})
}

func (API) AppendAssistant(list []byte, m *provider.Message, quirks provider.Quirks) []byte {
	wire := message{Role: openai.ChatMessageRoleAssistant, Content: m.Content}
	if !quirks.Has(provider.NoReasoning) {
		wire.ReasoningDetails = m.ReasoningDetails
		switch {
		case quirks.Has(provider.NeedsReasoning):
			wire.ReasoningContent = new(cmp.Or(m.Reasoning, "(none)")) // Kimi takes an empty one as missing.
		case m.ReasoningField == fieldReasoningContent:
			wire.ReasoningContent = &m.Reasoning
		case m.ReasoningField == fieldReasoning:
			wire.Reasoning = &m.Reasoning
		}
	}
	for i, call := range m.ToolCalls {
		if quirks.Has(provider.NoReasoning) {
			call.Extra = nil
		}
		if i == 0 && call.Extra == nil && quirks.Has(provider.NeedsSignature) {
			call.Extra = json.RawMessage(dummySignature)
		}
		called := openai.FunctionCall{Name: call.Name, Arguments: call.Arguments}
		wire.ToolCalls = append(wire.ToolCalls, toolCall{openai.ToolCall{ID: call.ID, Type: openai.ToolTypeFunction, Function: called}, call.Extra})
	}
	return provider.Append(list, wire)
}

// AppendResults puts the results' images into a user's message after them, the only place where most servers take any.
func (a API) AppendResults(list []byte, results []provider.Message, quirks provider.Quirks) []byte {
	var images []openai.ChatMessagePart
	for _, result := range results {
		if len(result.Images) > 0 {
			result.Content = strings.TrimPrefix(result.Content+"\n[The result's images follow in the next user message.]", "\n")
			images = append(images, parts("Images returned by the tool call "+result.ToolCallID+":", result.Images)...)
		}
		list = provider.Append(list, message{Role: openai.ChatMessageRoleTool, ToolCallID: result.ToolCallID, Content: textContent(result.Content, quirks)})
	}
	if images == nil {
		return list
	}
	list = a.AppendAssistant(list, &provider.Message{Content: "(I will look at the images.)"}, quirks)
	return provider.Append(list, message{Role: openai.ChatMessageRoleUser, Content: images})
}

// textContent is a plain string, unless it may have to carry a cache mark, which goes on a part that is not blank.
func textContent(text string, quirks provider.Quirks) any {
	switch {
	case quirks.Has(provider.NoCacheMarks):
		return text
	case strings.TrimSpace(text) == "":
		text = "(empty)"
	}
	return parts(text, nil)
}

func parts(text string, images []provider.Image) (list []openai.ChatMessagePart) {
	if strings.TrimSpace(text) != "" {
		list = append(list, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: text})
	}
	for _, image := range images {
		list = append(list, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: image.DataURL()}})
	}
	return list
}

func (API) Body(r *provider.Request) ([][]byte, error) {
	var system []byte
	if strings.TrimSpace(r.System) != "" {
		system = provider.Append(nil, message{Role: openai.ChatMessageRoleSystem, Content: textContent(r.System, r.Quirks)})
	}
	list := [][]byte{system, r.Earlier, r.Latest}
	if !r.Quirks.Has(provider.NoCacheMarks) && !r.OneOff {
		list = provider.MarkForCache(list...)
	}
	return provider.Body(parameters(r), r.Model.ExtraBody, r.Tools, "messages", list...)
}

func parameters(r *provider.Request) []byte {
	model, quirks := r.Model, r.Quirks
	request := openai.ChatCompletionRequest{Model: model.Model}
	if quirks.Has(provider.MaxCompletionTokens) {
		request.MaxCompletionTokens = model.MaxTokens
	} else {
		request.MaxTokens = model.MaxTokens //nolint:staticcheck // Most servers but OpenAI's know only this name.
	}
	if model.Stream && !quirks.Has(provider.NoStreamOptions) {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if quirks.Has(provider.LacksResponses) {
		request.ReasoningEffort = "none" // OpenAI's condition for tools on this API
	} else if !quirks.Has(provider.NoEffort) {
		request.ReasoningEffort = model.ReasoningEffort
	}
	out, _ := sjson.DeleteBytes(provider.Encode(request), "messages") // The path is valid.

	// go-openai leaves out false and 0, which differ from some servers' defaults.
	out = provider.Set(out, "stream", provider.Encode(model.Stream))
	if model.Temperature != nil && !quirks.Has(provider.NoTemperature) {
		out = provider.Set(out, "temperature", provider.Encode(*model.Temperature))
	}
	if r.CacheKey != "" && !quirks.Has(provider.NoCacheKey) {
		out = provider.Set(out, "prompt_cache_key", provider.Encode(r.CacheKey))
	}
	return out
}
