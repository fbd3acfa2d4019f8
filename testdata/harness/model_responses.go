package harness

import (
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"
)

var responsesAPI = api{"responses", readResponses, writeResponses}

func readResponses(r *Request) error {
	if r.Get("store").Raw != "false" {
		return errors.New("store is not false, so the provider would keep the conversation")
	}
	for _, key := range []string{"messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "stream_options.include_usage"} {
		if r.Get(key).Exists() {
			return fmt.Errorf("unknown parameter: '%s'", key)
		}
	}
	for i, tool := range r.Get("tools").Array() {
		if tool.Get("type").Str == "function" && (tool.Get("name").Str == "" || tool.Get("strict").Raw != "false") {
			return fmt.Errorf("tools[%d] has no name, or is strict", i)
		}
		r.Tools, r.Schemas = append(r.Tools, tool.Get("name").Str), append(r.Schemas, tool.Get("parameters").Raw)
	}
	if instructions := r.Get("instructions").Str; instructions != "" {
		r.Messages = append(r.Messages, Message{Role: "system", Content: instructions})
	}
	for i, item := range r.Get("input").Array() {
		if err := r.addItem(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (r *Request) addItem(item gjson.Result) error {
	message, content := Message{Role: item.Get("role").Str}, item.Get("content")
	switch kind := item.Get("type").Str; kind {
	case "reasoning":
		if !item.Get("summary").IsArray() {
			return errors.New("missing required parameter: 'summary'")
		}
		return nil
	case "function_call":
		if len(r.Messages) == 0 || r.Last().Role != "assistant" {
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
		last := &r.Messages[len(r.Messages)-1]
		last.Calls = append(last.Calls, Call{item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str})
		return nil
	case "function_call_output":
		message, content = Message{Role: "tool", ToolCallID: item.Get("call_id").Str}, item.Get("output")
	case "message", "":
	default:
		return fmt.Errorf("there is no item of the type %q", kind)
	}
	if !content.IsArray() && content.Type != gjson.String {
		return errors.New("missing required parameter: 'content' or 'output'")
	}
	message.Content = content.Str
	for _, part := range content.Get("#(type)#").Array() {
		switch kind := part.Get("type").Str; {
		case kind == "input_image" && message.Role != "assistant":
			message.Images = append(message.Images, part.Get("image_url").Str)
		case kind == "input_text" && message.Role != "assistant", kind == "output_text" && message.Role == "assistant":
			message.Content += part.Get("text").Str
		default:
			return fmt.Errorf("invalid value for the role %s: '%s'", message.Role, kind)
		}
	}
	r.Messages = append(r.Messages, message)
	return nil
}

func writeResponses(w http.ResponseWriter, r response) {
	items, output := r.responsesItems(), []object{}
	for _, item := range items {
		output = append(output, item.whole)
	}
	begun := object{"id": fmt.Sprint("resp_", r.number), "object": "response", "created_at": 1, "model": r.request.Model, "status": "in_progress", "output": []object{}, "error": nil}
	ended := with(begun, object{"status": "completed", "output": output, "usage": object{
		"input_tokens": r.tokens.input(), "input_tokens_details": object{"cached_tokens": r.tokens.read, "cache_write_tokens": r.tokens.written},
		"output_tokens": r.tokens.output, "output_tokens_details": object{"reasoning_tokens": 0}, "total_tokens": r.tokens.input() + r.tokens.output,
	}})
	if reason := r.stopReason("", "", "max_output_tokens", "content_filter"); reason != "" {
		ended["status"], ended["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	if !r.request.Stream {
		r.writeWhole(w, ended)
		return
	}
	sequence := 0
	send := func(name string, event object) {
		event["sequence_number"] = sequence
		sequence++
		writeEvent(w, name, event)
	}
	send("response.created", object{"response": begun})
	for i, item := range items {
		send("response.output_item.added", object{"output_index": i, "item": item.start})
		for _, delta := range item.deltas {
			send(fmt.Sprint(delta["type"]), with(delta, object{"output_index": i, "item_id": item.whole["id"]}))
		}
		send("response.output_item.done", object{"output_index": i, "item": item.whole})
	}
	r.cutHere()
	send(fmt.Sprint("response.", ended["status"]), object{"response": ended})
}

// responsesItems gives reasoning its encrypted content only when it is whole, and only if that was asked for.
func (r response) responsesItems() (items []streamedPart) {
	if r.Reasoning != "" {
		start := object{"type": "reasoning", "id": fmt.Sprint("rs_", r.number), "summary": []object{}}
		whole := with(start, object{"summary": []object{{"type": "summary_text", "text": r.Reasoning}}})
		if r.request.Get(`include.#(=="reasoning.encrypted_content")`).Exists() {
			whole["encrypted_content"] = r.signature
		}
		items = append(items, streamedPart{whole, start, deltasOf(r.Reasoning, "response.reasoning_summary_text.delta", "delta")})
	}
	if r.Text != "" {
		start := object{"type": "message", "id": fmt.Sprint("msg_", r.number), "role": "assistant", "status": "in_progress", "content": []object{}}
		part := object{"type": "output_text", "text": "", "annotations": []object{}}
		whole := with(start, object{"status": "completed", "content": []object{with(part, object{"text": r.Text})}})
		if r.Reasoning != "" {
			whole["phase"] = r.stopReason("final_answer", "commentary", "final_answer", "")
		}
		deltas := append([]object{{"type": "response.content_part.added", "content_index": 0, "part": part}}, deltasOf(r.Text, "response.output_text.delta", "delta")...)
		items = append(items, streamedPart{whole, start, deltas})
	}
	for i, call := range r.Calls {
		start := object{"type": "function_call", "id": fmt.Sprintf("fc_%d_%d", r.number, i), "call_id": call.ID, "name": call.Name, "arguments": "", "status": "in_progress"}
		whole := with(start, object{"arguments": call.Arguments, "status": "completed"})
		items = append(items, streamedPart{whole, start, deltasOf(call.Arguments, "response.function_call_arguments.delta", "delta")})
	}
	return items
}

// with returns a copy of base with more fields.
func with(base, fields object) object {
	base = maps.Clone(base)
	maps.Copy(base, fields)
	return base
}
