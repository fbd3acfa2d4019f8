package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Reply is a model's whole answer.
type Reply struct {
	Message Message
	Usage   Usage
	// Truncated means that the model stopped at its token limit.
	Truncated bool

	promptCut bool // the server seems to have dropped part of the prompt
}

// Usage counts tokens, as the provider reported them or else by estimate.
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

// chunk is a whole response, or one event of a stream.
type chunk struct {
	Choices []struct {
		Index        int             `json:"index"`
		Delta        *delta          `json:"delta"`
		Message      *delta          `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage  *Usage          `json:"usage"`
	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

type delta struct {
	Content          json.RawMessage `json:"content"`
	Refusal          string          `json:"refusal"`
	ReasoningContent *string         `json:"reasoning_content"`
	Reasoning        *string         `json:"reasoning"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
	ToolCalls        []callDelta     `json:"tool_calls"`
}

// replyBuilder gathers chunks into a Reply, and passes text on as it comes.
type replyBuilder struct {
	text, reasoning strings.Builder
	reasoningField  string
	details         reasoningDetails
	think           thinkFilter
	calls           callAssembler
	usage           Usage
	finishReason    string
	sawChoice       bool
	size            int
}

func newReplyBuilder(onText, onReasoning func(string)) *replyBuilder {
	b := &replyBuilder{}
	collect := func(into *strings.Builder, callback func(string)) func(string) {
		return func(s string) {
			into.WriteString(s)
			if s != "" && callback != nil {
				callback(s)
			}
		}
	}
	b.think = thinkFilter{text: collect(&b.text, onText), reasoning: collect(&b.reasoning, onReasoning)}
	return b
}

// errNotJSON is add's answer to a chunk that it could not read, and has taken nothing from.
var errNotJSON = errors.New("the reply is not valid JSON")

func (b *replyBuilder) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		var mismatch *json.UnmarshalTypeError
		if !errors.As(err, &mismatch) {
			return errNotJSON
		}
		// An odd count or reasoning field is not worth an answer. Anything else might lose text or a call.
		if !strings.HasPrefix(mismatch.Field, "usage") && !strings.HasSuffix(mismatch.Field, "reasoning") {
			return replyFailure(data)
		}
	}
	if isSet(c.Error) || c.Object == "error" {
		return replyFailure(data)
	}
	if c.Usage != nil && *c.Usage != (Usage{}) {
		b.usage = *c.Usage
	}
	for _, choice := range c.Choices {
		if choice.Index != 0 && len(c.Choices) > 1 {
			continue
		}
		if isSet(choice.Error) {
			return replyFailure(choice.Error)
		}
		switch choice.FinishReason {
		case "error", "abort", "network_error", "insufficient_system_resource":
			return brokenReply("the reply ended with the reason " + choice.FinishReason)
		}
		b.finishReason = cmp.Or(choice.FinishReason, b.finishReason)
		if d := cmp.Or(choice.Delta, choice.Message); d != nil {
			b.addDelta(d, choice.Delta == nil)
		}
	}
	if b.size > maxReplySize {
		return errReplyTooLarge
	}
	return nil
}

func isSet(raw json.RawMessage) bool {
	return (kind(raw) == '{' || kind(raw) == '"') && len(raw) > len("{}")
}

func (b *replyBuilder) addDelta(d *delta, whole bool) {
	b.sawChoice = true
	b.addReasoning(d)
	b.addContent(d.Content)
	b.think.write(d.Refusal)
	b.details.add(d.ReasoningDetails)
	b.size += len(d.Content) + len(d.Refusal) + len(d.ReasoningDetails)
	for i := range d.ToolCalls {
		call := &d.ToolCalls[i]
		b.calls.add(call, whole)
		b.size += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments) + len(call.Extra)
	}
}

// addReasoning takes one of the two fields, since some servers fill both alike.
func (b *replyBuilder) addReasoning(d *delta) {
	field, text := fieldReasoningContent, d.ReasoningContent
	if d.Reasoning != nil && *d.Reasoning != "" && (text == nil || *text == "") {
		field, text = fieldReasoning, d.Reasoning
	}
	if text == nil {
		return
	}
	if *text != "" || b.reasoningField == "" {
		b.reasoningField = field
	}
	b.think.reasoning(*text)
	b.size += len(*text)
}

// addContent takes a string, or a list of parts as Mistral's reasoning models send.
func (b *replyBuilder) addContent(content json.RawMessage) {
	b.think.write(unquote(content))
	for _, raw := range elements(content) {
		part := members(raw)
		b.think.write(unquote(part.get("text")))
		for _, thought := range elements(part.get("thinking")) {
			b.think.reasoning(unquote(members(thought).get("text")))
		}
	}
}

func (b *replyBuilder) finish() (Reply, error) {
	b.think.flush()
	truncated := b.finishReason == "length" || b.finishReason == "model_length" || b.finishReason == "max_tokens"
	message := Message{
		Role:             RoleAssistant,
		Content:          b.text.String(),
		ToolCalls:        b.calls.finish(truncated),
		Reasoning:        b.reasoning.String(),
		ReasoningField:   b.reasoningField,
		ReasoningDetails: b.details.encode(),
	}
	if b.finishReason == "content_filter" && message.Content == "" {
		return Reply{}, &failure{class: rejected, detail: "the provider's content filter withheld the reply"}
	}
	if !b.sawChoice {
		return Reply{}, brokenReply("the reply was empty")
	}
	return Reply{Message: message, Usage: b.usage, Truncated: truncated}, nil
}
