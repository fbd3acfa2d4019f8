package chat

import (
	"encoding/json"
	"fmt"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// decoder reads with gjson, since servers vary the type of nearly every field, and go-openai's types refuse that.
type decoder struct {
	draft   *provider.Draft
	calls   callAssembler
	details reasoningDetails
}

func (API) NewDecoder(draft *provider.Draft) provider.Decoder { return &decoder{draft: draft} }

func (d *decoder) Add(data []byte) error {
	if !json.Valid(data) {
		return provider.ErrNotJSON
	}
	chunk := gjson.ParseBytes(data)
	d.addUsage(chunk.Get("usage"))
	choices := chunk.Get("choices")
	if !chunk.IsObject() || isSet(chunk.Get("error")) || chunk.Get("object").Str == "error" || !choices.IsArray() && choices.Type != gjson.Null {
		return &provider.ReplyError{Body: data}
	}
	list := choices.Array()
	for _, choice := range list {
		if len(list) == 1 || choice.Get("index").Int() == 0 {
			if err := d.addChoice(choice); err != nil {
				return err
			}
		}
	}
	return nil
}

// isSet reports whether a value is a string or an object with something in it.
func isSet(value gjson.Result) bool {
	return value.Str != "" || value.IsObject() && len(value.Raw) > len("{}")
}

func (d *decoder) addUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	count := func(path string) int { return int(usage.Get(path).Int()) }
	read := provider.Usage{
		PromptTokens: count("prompt_tokens"),
		// Gemini counts reasoning, which is billed as output, only in the total.
		CompletionTokens: max(count("completion_tokens"), count("total_tokens")-count("prompt_tokens")),
		CachedTokens:     max(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens"), count("cache_read_input_tokens")),
		CacheWriteTokens: max(count("prompt_tokens_details.cache_write_tokens"), count("cache_creation_input_tokens")),
		Cost:             usage.Get("cost").Num,
	}
	if read != (provider.Usage{}) {
		d.draft.Usage = read
	}
}

func (d *decoder) addChoice(choice gjson.Result) error {
	if failure := choice.Get("error"); isSet(failure) {
		return &provider.ReplyError{Body: []byte(failure.Raw)}
	}
	switch reason := openai.FinishReason(choice.Get("finish_reason").Str); reason {
	case "":
	case "error", "abort", "network_error", "insufficient_system_resource":
		return &provider.ReplyError{Body: fmt.Appendf(nil, "the reply ended with the reason %s", reason)}
	case openai.FinishReasonLength, "model_length", "max_tokens":
		d.draft.Stop = provider.Truncated
	case openai.FinishReasonContentFilter, "sensitive", "refusal":
		d.draft.Stop = provider.Filtered
	default:
		d.draft.Stop = provider.Finished
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		d.addDelta(delta, false)
	} else if whole := choice.Get("message"); whole.IsObject() {
		d.addDelta(whole, true)
	}
	return nil
}

func (d *decoder) addDelta(delta gjson.Result, whole bool) {
	d.draft.Begun = true
	d.addReasoning(delta)
	d.addContent(delta.Get("content"))
	d.draft.Text(delta.Get("refusal").Str)
	for _, piece := range delta.Get("reasoning_details").Array() {
		d.draft.Received += len(piece.Raw)
		d.details.add(piece)
	}
	for _, call := range delta.Get("tool_calls").Array() {
		d.draft.Received += d.calls.add(call, whole)
	}
}

// addReasoning takes one of the two fields, since some servers fill both alike.
func (d *decoder) addReasoning(delta gjson.Result) {
	field, text := fieldReasoningContent, delta.Get(fieldReasoningContent)
	if other := delta.Get(fieldReasoning); other.Str != "" && text.Str == "" {
		field, text = fieldReasoning, other
	}
	if text.Type != gjson.String {
		return
	}
	if text.Str != "" || d.draft.ReasoningField == "" {
		d.draft.ReasoningField = field
	}
	d.draft.Reasoning(text.Str)
}

// addContent takes a string, or a list of parts as Mistral's reasoning models send.
func (d *decoder) addContent(content gjson.Result) {
	if content.Type != gjson.JSON {
		d.draft.Text(content.String())
		return
	}
	for _, part := range content.Array() {
		d.draft.Text(part.Get("text").Str)
		for _, thought := range part.Get("thinking").Array() {
			d.draft.Reasoning(thought.Get("text").Str)
		}
	}
}

func (d *decoder) Finish() {
	d.draft.Calls, d.draft.ReasoningDetails = d.calls.finish(), d.details.encode()
}
