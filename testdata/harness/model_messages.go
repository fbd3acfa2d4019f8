package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var messagesAPI = api{"anthropic", readMessages, writeMessages}

func readMessages(r *Request) error {
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case r.Get("max_tokens").Int() < 1:
		return errors.New("max_tokens: Field required")
	}
	for _, tool := range r.Get("tools").Array() {
		r.Tools, r.Schemas = append(r.Tools, tool.Get("name").Str), append(r.Schemas, tool.Get("input_schema").Raw)
	}
	if system := r.Get("system"); system.Exists() {
		if err := r.addAnthropic("system", system); err != nil {
			return err
		}
	}
	previous := ""
	for i, message := range r.Get("messages").Array() {
		role, results := message.Get("role").Str, message.Get(`content.#(type=="tool_result")`).Exists()
		if role != "user" && role != "assistant" || results && previous != "assistant" {
			return fmt.Errorf("messages.%d: a role other than user and assistant, or results that are not in the message after their calls", i)
		}
		if err := r.addAnthropic(role, message.Get("content")); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		previous = role
	}
	return nil
}

// addAnthropic adds a message for each result in content, and one for the other blocks.
func (r *Request) addAnthropic(role string, content gjson.Result) error {
	blocks := contentBlocks(content)
	if len(blocks) == 0 {
		return errors.New("all messages must have non-empty content")
	}
	message, rest := Message{Role: role}, false
	for _, block := range blocks {
		if block.Get("type").Str != "tool_result" {
			rest = true
			if err := message.addAnthropicBlock(block); err != nil {
				return err
			}
			continue
		}
		result := Message{Role: "tool", ToolCallID: block.Get("tool_use_id").Str}
		inner := contentBlocks(block.Get("content"))
		if rest || len(inner) == 0 && block.Get("is_error").Bool() {
			return errors.New("tool_result blocks must come first, and have content if is_error is true")
		}
		for _, part := range inner {
			if err := result.addAnthropicBlock(part); err != nil {
				return err
			}
		}
		r.Messages = append(r.Messages, result)
	}
	if rest {
		r.Messages = append(r.Messages, message)
	}
	return nil
}

func (m *Message) addAnthropicBlock(block gjson.Result) error {
	switch kind := block.Get("type").Str; kind {
	case "text":
		if strings.TrimSpace(block.Get("text").Str) == "" {
			return errors.New("text content blocks must contain non-whitespace text")
		}
		m.Content += block.Get("text").Str
	case "image":
		m.Images = append(m.Images, "data:"+block.Get("source.media_type").Str+";base64,"+block.Get("source.data").Str)
	case "tool_use":
		if !block.Get("input").IsObject() {
			return errors.New("tool_use.input: Input should be a valid dictionary")
		}
		m.Calls = append(m.Calls, Call{block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw})
	case "thinking", "redacted_thinking":
	default:
		return fmt.Errorf("there is no block of the type %q", kind)
	}
	return nil
}

// contentBlocks reads a list of blocks, or a string as one block of text.
func contentBlocks(content gjson.Result) []gjson.Result {
	switch {
	case content.IsArray():
		return content.Array()
	case content.Str == "":
		return nil
	}
	return []gjson.Result{gjson.Parse(`{"type":"text","text":` + content.Raw + `}`)}
}

func writeMessages(w http.ResponseWriter, r response) {
	usage := object{
		"input_tokens": r.tokens.uncached, "output_tokens": r.tokens.output,
		"cache_read_input_tokens": r.tokens.read, "cache_creation_input_tokens": r.tokens.written,
	}
	stop := r.stopReason("end_turn", "tool_use", "max_tokens", "refusal")
	message := object{"id": fmt.Sprint("msg_", r.number), "type": "message", "role": "assistant", "model": r.request.Model, "usage": usage}
	blocks := r.anthropicBlocks()
	if !r.request.Stream {
		content := []object{}
		for _, block := range blocks {
			content = append(content, block.whole)
		}
		message["content"], message["stop_reason"] = content, stop
		r.writeWhole(w, message)
		return
	}
	message["content"], message["stop_reason"], usage["output_tokens"] = []object{}, nil, 1
	writeEvent(w, "message_start", object{"message": message})
	writeEvent(w, "ping", object{})
	for i, block := range blocks {
		writeEvent(w, "content_block_start", object{"index": i, "content_block": block.start})
		for _, delta := range block.deltas {
			writeEvent(w, "content_block_delta", object{"index": i, "delta": delta})
		}
		writeEvent(w, "content_block_stop", object{"index": i})
	}
	r.cutHere()
	writeEvent(w, "message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": object{"output_tokens": r.tokens.output}})
	writeEvent(w, "message_stop", object{})
}

// A streamedPart is a block or an item, both whole and as a stream has it.
type streamedPart struct {
	whole, start object
	deltas       []object
}

func (r response) anthropicBlocks() (blocks []streamedPart) {
	if r.Reasoning != "" {
		blocks = append(blocks, streamedPart{
			whole:  object{"type": "thinking", "thinking": r.Reasoning, "signature": r.signature},
			start:  object{"type": "thinking", "thinking": "", "signature": ""},
			deltas: append(deltasOf(r.Reasoning, "thinking_delta", "thinking"), object{"type": "signature_delta", "signature": r.signature}),
		})
	}
	if r.Text != "" {
		blocks = append(blocks, streamedPart{object{"type": "text", "text": r.Text}, object{"type": "text", "text": ""}, deltasOf(r.Text, "text_delta", "text")})
	}
	for _, call := range r.Calls {
		input := json.RawMessage(call.Arguments)
		if !json.Valid(input) {
			input = json.RawMessage("{}")
		}
		blocks = append(blocks, streamedPart{
			whole:  object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input},
			start:  object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			deltas: deltasOf(call.Arguments, "input_json_delta", "partial_json"),
		})
	}
	return blocks
}

// deltasOf cuts text into at most a few pieces, each under key in an object of the given type.
func deltasOf(text, kind, key string) (deltas []object) {
	runes := []rune(text)
	for piece := range slices.Chunk(runes, len(runes)/4+3) {
		deltas = append(deltas, object{"type": kind, key: string(piece)})
	}
	return deltas
}
