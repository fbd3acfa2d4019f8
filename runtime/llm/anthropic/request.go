// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"mcp-agent/runtime/llm/provider"
)

const (
	// version is the one that compatible servers know too.
	version = "2023-06-01"
	// The API needs a max_tokens. Current models allow the first, and every model the second.
	defaultMaxTokens, shortMaxTokens = 32000, 4096
	// leastBudget is the smallest budget for thinking that the API takes.
	leastBudget = 1024
)

// The types of block that are read and written.
const (
	typeText = "text"
	typeCall = "tool_use"
)

// API is Messages.
type API struct{}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type block struct {
	Type   string       `json:"type"`
	Text   string       `json:"text,omitempty"`
	Source *imageSource `json:"source,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`
	Content   any    `json:"content,omitempty"`

	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type parameters struct {
	Model        string        `json:"model"`
	MaxTokens    int           `json:"max_tokens"`
	Stream       bool          `json:"stream,omitempty"`
	Temperature  *float64      `json:"temperature,omitempty"`
	Thinking     *thinking     `json:"thinking,omitempty"`
	OutputConfig *outputConfig `json:"output_config,omitempty"`
	System       []block       `json:"system,omitempty"`
}

type thinking struct {
	Type         string `json:"type"`
	Display      string `json:"display,omitempty"`
	BudgetTokens int    `json:"budget_tokens,omitempty"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

// Address takes a base with or without /v1, which Anthropic's own clients leave out.
func (API) Address(base string) string { return strings.TrimSuffix(base, "/v1") + "/v1/messages" }

func (API) Authorize(header http.Header, key string) {
	header.Set("Anthropic-Version", version)
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

func (API) AppendTool(list []byte, spec provider.ToolSpec) []byte {
	return provider.Append(list, tool{spec.Name, spec.Description, spec.Schema})
}

func (API) AppendUser(list []byte, m *provider.Message, _ provider.Quirks) []byte {
	return provider.Append(list, message{provider.RoleUser, blocks(m)})
}

func (API) AppendAssistant(list []byte, m *provider.Message, _ provider.Quirks) []byte {
	if m.Native != nil {
		return provider.Append(list, message{provider.RoleAssistant, m.Native.Items})
	}
	content := blocks(m)
	for _, call := range m.ToolCalls {
		content = append(content, block{Type: typeCall, ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
	}
	return provider.Append(list, message{provider.RoleAssistant, content})
}

func (API) AppendResults(list []byte, results []provider.Message, _ provider.Quirks) []byte {
	content := make([]block, len(results))
	for i, result := range results {
		content[i] = block{Type: "tool_result", ToolUseID: result.ToolCallID, IsError: result.Failed, Content: result.Content}
		if len(result.Images) > 0 {
			content[i].Content = blocks(&result)
		} else if strings.TrimSpace(result.Content) == "" {
			content[i].Content = "(empty)"
		}
	}
	return provider.Append(list, message{provider.RoleUser, content})
}

// blocks returns a message's text and images. A blank text block would be refused.
func blocks(m *provider.Message) (list []block) {
	if strings.TrimSpace(m.Content) != "" {
		list = append(list, block{Type: typeText, Text: m.Content})
	}
	for _, image := range m.Images {
		list = append(list, block{Type: "image", Source: &imageSource{"base64", image.MIME, image.Data}})
	}
	return list
}

// Body sets three cache marks. That on the system prompt serves other sessions too, and that on the newest message
// serves the next request. The server looks back only 20 blocks from a mark, so the previous request's end gets one.
func (API) Body(r *provider.Request) ([][]byte, error) {
	p := parameters{Model: r.Model.Model, Stream: r.Model.Stream, System: blocks(&provider.Message{Content: r.System})}
	p.MaxTokens = cmp.Or(r.Model.MaxTokens, defaultMaxTokens)
	if r.Model.MaxTokens == 0 && r.Quirks.Has(provider.ShortReplies) {
		p.MaxTokens = shortMaxTokens
	}
	p.setEffort(r)
	// While it thinks, the model takes no temperature.
	if !r.Quirks.Has(provider.NoTemperature) && (p.Thinking == nil || p.Thinking.Type == "disabled") {
		p.Temperature = r.Model.Temperature
	}
	list := [][]byte{r.Earlier, r.Latest}
	if !r.Quirks.Has(provider.NoCacheMarks) && !r.OneOff {
		list = provider.MarkForCache(list...)
		if p.System != nil {
			p.System[0].CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
		}
	}
	return provider.Body(provider.Encode(p), r.Model.ExtraBody, r.Tools, "messages", list...)
}

func (p *parameters) setEffort(r *provider.Request) {
	effort := r.Model.ReasoningEffort
	if effort == "minimal" { // OpenAI's word
		effort = "low"
	}
	switch {
	case effort == "" || r.Quirks.Has(provider.NoEffort):
	case effort == "none":
		p.Thinking = &thinking{Type: "disabled"}
	case !r.Quirks.Has(provider.ThinkingBudget):
		p.Thinking, p.OutputConfig = &thinking{Type: "adaptive", Display: "summarized"}, &outputConfig{effort}
	case !r.UnsignedTurn: // With a budget, a turn that began without thinking cannot go on with it.
		budget := min(cmp.Or(map[string]int{"low": 2048, "medium": 8192}[effort], 16000), p.MaxTokens/2)
		if budget >= leastBudget {
			p.Thinking = &thinking{Type: "enabled", BudgetTokens: budget}
		}
	}
}
