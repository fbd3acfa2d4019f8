// Package responses speaks OpenAI's Responses API. Each request carries the whole conversation, and asks that the
// provider keep none of it.
package responses

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/sjson"

	"mcp-agent/runtime/llm/provider"
)

// The types of item that are read and written.
const (
	typeMessage   = "message"
	typeCall      = "function_call"
	typeReasoning = "reasoning"
)

// API is Responses.
type API struct{}

// functionTool differs from go-openai's in sending strict when it is false. Left out, it is true, and the model then
// fills in every optional argument.
type functionTool struct {
	Type        openai.ToolType `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"`
}

func (API) Address(base string) string { return base + "/responses" }

func (API) Authorize(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

func (API) AppendTool(list []byte, tool provider.ToolSpec) []byte {
	return provider.Append(list, functionTool{Type: openai.ToolTypeFunction, Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
}

func (API) AppendUser(list []byte, m *provider.Message, _ provider.Quirks) []byte {
	return provider.Append(list, openai.ResponseInputMessage{Type: typeMessage, Role: provider.RoleUser, Content: content(m)})
}

func (API) AppendAssistant(list []byte, m *provider.Message, _ provider.Quirks) []byte {
	if m.Native != nil {
		for _, item := range m.Native.Items {
			list = provider.Append(list, item)
		}
		return list
	}
	if strings.TrimSpace(m.Content) != "" {
		text := []openai.ResponseOutputContent{{Type: "output_text", Text: m.Content}}
		list = provider.Append(list, openai.ResponseInputMessage{Type: typeMessage, Role: provider.RoleAssistant, Content: text})
	}
	for _, call := range m.ToolCalls {
		list = provider.Append(list, openai.ResponseOutputItem{Type: typeCall, CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	return list
}

func (API) AppendResults(list []byte, results []provider.Message, _ provider.Quirks) []byte {
	for i := range results {
		list = provider.Append(list, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: results[i].ToolCallID, Output: content(&results[i])})
	}
	return list
}

// content is a plain string, or a list of parts if there are images.
func content(m *provider.Message) any {
	if len(m.Images) == 0 {
		return m.Content
	}
	var parts []any
	if strings.TrimSpace(m.Content) != "" {
		parts = append(parts, openai.ResponseInputText{Type: "input_text", Text: m.Content})
	}
	for _, image := range m.Images {
		parts = append(parts, openai.ResponseInputImage{Type: "input_image", Detail: string(openai.ImageURLDetailAuto), ImageURL: image.DataURL()})
	}
	return parts
}

func (API) Body(r *provider.Request) ([][]byte, error) {
	model, quirks := r.Model, r.Quirks
	request := openai.CreateResponseRequest{Model: model.Model, Instructions: r.System, Stream: model.Stream, Store: new(false), MaxOutputTokens: model.MaxTokens}
	if !quirks.Has(provider.NoEncryptedReasoning) {
		request.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if !quirks.Has(provider.NoCacheKey) {
		request.PromptCacheKey = r.CacheKey
	}
	if model.Temperature != nil && !quirks.Has(provider.NoTemperature) {
		request.Temperature = new(float32(*model.Temperature))
	}
	effort, extra := translateExtra(model.ReasoningEffort, model.ExtraBody)
	if effort != "" && !quirks.Has(provider.NoEffort) {
		request.Reasoning = &openai.ResponseReasoning{Effort: effort}
		if effort != "none" && !quirks.Has(provider.NoReasoningSummary) {
			request.Reasoning.Summary = "auto"
		}
	}
	parameters, _ := sjson.DeleteBytes(provider.Encode(request), "input") // The path is valid.
	return provider.Body(parameters, extra, r.Tools, "input", r.Earlier, r.Latest)
}

// translateExtra reads the keys of an extra_body that was written for chat completions, whose server has sent us here.
func translateExtra(effort string, extra map[string]any) (string, map[string]any) {
	extra = maps.Clone(extra)
	if chosen, ok := extra["reasoning_effort"].(string); ok {
		effort = chosen
		delete(extra, "reasoning_effort")
	}
	for _, key := range []string{"max_tokens", "max_completion_tokens"} {
		if limit, ok := extra[key]; ok {
			extra["max_output_tokens"] = limit
			delete(extra, key)
		}
	}
	return effort, extra
}
