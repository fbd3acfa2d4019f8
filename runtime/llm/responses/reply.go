package responses

import (
	"encoding/json"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"mcp-agent/runtime/llm/provider"
)

// decoder keeps each item raw, since go-openai's ResponseOutputItem drops encrypted_content and phase.
type decoder struct {
	draft *provider.Draft
	items []gjson.Result

	text, reasoning paragraphs
}

// paragraphs passes on the text of several items or parts, with a blank line between them.
type paragraphs struct {
	write   func(string)
	written bool
	ended   bool // the next text begins a paragraph
}

func (p *paragraphs) add(text string) {
	if text == "" {
		return
	}
	if p.written && p.ended {
		p.write("\n\n")
	}
	p.written, p.ended = true, false
	p.write(text)
}

func (API) NewDecoder(draft *provider.Draft) provider.Decoder {
	return &decoder{draft: draft, text: paragraphs{write: draft.Text}, reasoning: paragraphs{write: draft.Reasoning}}
}

func (d *decoder) Add(data []byte) error {
	if !json.Valid(data) {
		return provider.ErrNotJSON
	}
	event := gjson.ParseBytes(data)
	delta := event.Get("delta").Str
	switch openai.ResponseStreamEventType(event.Get("type").Str) {
	case "":
		return d.addResponse(event)
	case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
		return d.addResponse(event.Get("response"))
	case openai.ResponseStreamEventError:
		return &provider.ReplyError{Body: data}
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		d.text.add(delta)
	case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
		d.reasoning.add(delta)
	case openai.ResponseStreamEventReasoningSummaryTextDone:
		d.reasoning.ended = true
	case openai.ResponseStreamEventFunctionArgumentsDelta:
		d.draft.Received += len(delta)
	case openai.ResponseStreamEventOutputItemDone:
		item := event.Get("item")
		d.items = append(d.items, item)
		d.draft.Received += len(item.Raw)
		d.text.ended, d.reasoning.ended = true, true
	}
	d.draft.Begun = true
	return nil
}

// addResponse takes a whole response, which in a stream is the last event.
func (d *decoder) addResponse(response gjson.Result) error {
	d.addUsage(response.Get("usage"))
	output, status := response.Get("output"), openai.ResponseStatus(response.Get("status").Str)
	if failure := response.Get("error"); failure.IsObject() || failure.Str != "" {
		return &provider.ReplyError{Body: []byte(`{"error":` + failure.Raw + `}`)}
	}
	switch {
	case status == openai.ResponseStatusIncomplete && response.Get("incomplete_details.reason").Str == "content_filter":
		d.draft.Stop = provider.Filtered
	case status == openai.ResponseStatusIncomplete:
		d.draft.Stop = provider.Truncated
	case status == openai.ResponseStatusCompleted || status == "" && output.IsArray():
		d.draft.Stop = provider.Finished
	case status == "":
		return &provider.ReplyError{Body: []byte(response.Raw)}
	default:
		return &provider.ReplyError{Body: []byte("the reply ended with the status " + status)}
	}
	if len(d.items) == 0 {
		d.items = output.Array()
	}
	if !d.reasoning.written {
		d.passOn(&d.reasoning, typeReasoning, "summary", "content")
	}
	if !d.text.written {
		d.passOn(&d.text, typeMessage, "content")
	}
	d.draft.Begun, d.draft.Complete = true, true
	return nil
}

// passOn writes the text of one type of item, which did not come as deltas.
func (d *decoder) passOn(to *paragraphs, itemType string, lists ...string) {
	for _, item := range d.items {
		if item.Get("type").Str != itemType {
			continue
		}
		for _, list := range lists {
			for _, part := range item.Get(list).Array() {
				to.add(part.Get("text").Str + part.Get("refusal").Str)
				to.ended = itemType == typeReasoning
			}
		}
		to.ended = true
	}
}

func (d *decoder) addUsage(raw gjson.Result) {
	var usage openai.ResponseUsage
	if json.Unmarshal([]byte(raw.Raw), &usage) != nil {
		return // The tokens are then estimated.
	}
	d.draft.Usage = provider.Usage{PromptTokens: usage.InputTokens, CompletionTokens: usage.OutputTokens, Cost: raw.Get("cost").Num}
	if details := usage.InputTokensDetails; details != nil {
		d.draft.Usage.CachedTokens, d.draft.Usage.CacheWriteTokens = details.CachedTokens, details.CacheWriteTokens
	}
}

func (d *decoder) Finish() {
	for _, item := range d.items {
		if item.Get("type").Str == typeCall {
			d.draft.Calls = append(d.draft.Calls, provider.ToolCall{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: item.Get("arguments").String()})
		}
	}
	d.draft.Native = nativeItems(d.items)
}

// nativeItems returns the items to send back, or nil if the neutral message says all that they do.
func nativeItems(items []gjson.Result) (native []json.RawMessage) {
	// Reasoning without its encrypted content would be looked for on the server, which has kept nothing. So would
	// the reasoning that belongs to any other item's id.
	kept := slices.DeleteFunc(slices.Clone(items), func(item gjson.Result) bool {
		return !item.IsObject() || item.Get("type").Str == typeReasoning && strings.TrimSpace(item.Get("encrypted_content").Str) == ""
	})
	if !slices.ContainsFunc(kept, func(item gjson.Result) bool {
		itemType := item.Get("type").Str
		return itemType != typeCall && (itemType != typeMessage || item.Get("phase").Str != "")
	}) {
		return nil
	}
	for _, item := range kept {
		raw := item.Raw
		if len(kept) < len(items) {
			raw, _ = sjson.Delete(raw, "id") // The path is valid.
		}
		native = append(native, json.RawMessage(raw))
	}
	return native
}
