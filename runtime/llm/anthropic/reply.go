package anthropic

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

type decoder struct {
	draft   *provider.Draft
	blocks  []*partialBlock
	byIndex map[int64]*partialBlock
	// uncached is the API's input_tokens, which leaves out what was read from the cache or written to it.
	uncached int
}

// partialBlock is a block as it began, and what the stream has added to its members.
type partialBlock struct {
	start                            gjson.Result
	text, thinking, signature, input strings.Builder
}

func (API) NewDecoder(draft *provider.Draft) provider.Decoder {
	return &decoder{draft: draft, byIndex: map[int64]*partialBlock{}}
}

func (d *decoder) Add(data []byte) error {
	if !json.Valid(data) {
		return provider.ErrNotJSON
	}
	event := gjson.ParseBytes(data)
	switch event.Get("type").Str {
	case "error", "":
		return &provider.ReplyError{Body: data}
	case "message":
		d.addMessage(event)
		d.draft.Stop, d.draft.Complete = max(d.draft.Stop, provider.Finished), true
	case "message_start":
		d.addMessage(event.Get("message"))
	case "content_block_start":
		d.byIndex[event.Get("index").Int()] = d.startBlock(event.Get("content_block"))
	case "content_block_delta":
		b := d.byIndex[event.Get("index").Int()]
		if b == nil {
			return &provider.ReplyError{Body: []byte("the reply continues a block that it never began")}
		}
		d.extend(b, event.Get("delta"))
	case "message_delta":
		d.addUsage(event.Get("usage"))
		d.setStop(event.Get("delta.stop_reason").Str)
	case "message_stop":
		d.draft.Complete = true
	}
	return nil
}

func (d *decoder) addMessage(message gjson.Result) {
	d.draft.Begun = true
	d.addUsage(message.Get("usage"))
	d.setStop(message.Get("stop_reason").Str)
	for _, content := range message.Get("content").Array() {
		d.startBlock(content)
	}
}

func (d *decoder) startBlock(content gjson.Result) *partialBlock {
	b := &partialBlock{start: content}
	d.blocks = append(d.blocks, b)
	d.draft.Received += len(content.Raw)
	d.extend(b, content)
	return b
}

func (d *decoder) extend(b *partialBlock, delta gjson.Result) {
	text, thought := delta.Get("text").Str, delta.Get("thinking").Str
	signature, input := delta.Get("signature").Str, delta.Get("partial_json").Str
	b.text.WriteString(text)
	b.thinking.WriteString(thought)
	b.signature.WriteString(signature)
	b.input.WriteString(input)
	d.draft.Reasoning(thought)
	d.draft.Text(text)
	d.draft.Received += len(signature) + len(input)
}

// addUsage takes running totals. An event may leave out those that have not changed, or give them as 0.
func (d *decoder) addUsage(reported gjson.Result) {
	usage := &d.draft.Usage
	for name, count := range map[string]*int{
		"input_tokens": &d.uncached, "output_tokens": &usage.CompletionTokens,
		"cache_read_input_tokens": &usage.CachedTokens, "cache_creation_input_tokens": &usage.CacheWriteTokens,
	} {
		if value := int(reported.Get(name).Int()); value > 0 {
			*count = value
		}
	}
	usage.PromptTokens = d.uncached + usage.CachedTokens + usage.CacheWriteTokens
}

func (d *decoder) setStop(reason string) {
	switch reason {
	case "":
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		d.draft.Stop = provider.Truncated
	case "refusal":
		d.draft.Stop = provider.Filtered
	default:
		d.draft.Stop = provider.Finished
	}
}

func (d *decoder) Finish() {
	var native []json.RawMessage
	needsNative := false
	for i, b := range d.blocks {
		switch b.start.Get("type").Str {
		case "":
			continue
		case typeText:
			if strings.TrimSpace(b.text.String()) == "" {
				continue // It would be refused.
			}
		case typeCall:
			d.addCall(b, i == len(d.blocks)-1)
		default:
			needsNative = true
		}
		native = append(native, b.encode())
	}
	if needsNative {
		d.draft.Native = native
	}
}

func (d *decoder) addCall(b *partialBlock, last bool) {
	call := provider.ToolCall{ID: b.start.Get("id").Str, Name: b.start.Get("name").Str, Arguments: b.input.String()}
	// The API closes the input of a call that was cut, so that it looks whole.
	if cut := last && d.draft.Stop == provider.Truncated; call.Arguments == "" && !cut {
		call.Arguments = b.start.Get("input").Raw
	}
	d.draft.Calls = append(d.draft.Calls, call)
}

// encode returns the block as a response that is not streamed has it.
func (b *partialBlock) encode() json.RawMessage {
	object := []byte(b.start.Raw)
	for _, member := range []struct{ key, text string }{{"text", b.text.String()}, {"thinking", b.thinking.String()}, {"signature", b.signature.String()}} {
		if member.text != "" {
			object = provider.Set(object, member.key, provider.Encode(member.text))
		}
	}
	if input := b.input.String(); provider.IsObject(input) {
		object = provider.Set(object, "input", []byte(input))
	}
	return object
}
