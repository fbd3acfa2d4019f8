package harness

import (
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

var chatAPI = api{"chat", readChat, writeChat}

func writeChat(w http.ResponseWriter, r response) {
	usage := object{"prompt_tokens": r.tokens.input(), "completion_tokens": r.tokens.output, "total_tokens": r.tokens.input() + r.tokens.output}
	if r.provider != "" {
		usage["prompt_tokens_details"] = object{"cached_tokens": r.tokens.read, "cache_write_tokens": r.tokens.written}
	}
	finish := r.stopReason("stop", "tool_calls", "length", "content_filter")
	envelope := func(kind string, fields object) object {
		fields["id"], fields["object"], fields["created"], fields["model"] = fmt.Sprint("chatcmpl-", r.number), kind, 1, r.request.Model
		return fields
	}
	if !r.request.Stream {
		choice := object{"index": 0, "message": r.chatMessage(), "finish_reason": finish}
		r.writeWhole(w, envelope("chat.completion", object{"choices": []object{choice}, "usage": usage}))
		return
	}
	send := func(chunk object) { writeEvent(w, "", envelope("chat.completion.chunk", chunk)) }
	for _, delta := range r.chatDeltas() {
		send(object{"choices": []object{{"index": 0, "delta": delta}}})
	}
	r.cutHere()
	send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
	send(object{"choices": []object{}, "usage": usage})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (r response) chatMessage() object {
	message := object{"role": "assistant", "content": r.Text}
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	var calls []object
	for i, call := range r.Calls {
		calls = append(calls, r.chatCall(i, call))
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

// chatDeltas gives the text word by word, and each call's name before its arguments.
func (r response) chatDeltas() []object {
	deltas := []object{{"role": "assistant"}}
	if r.Reasoning != "" {
		deltas = append(deltas, object{"reasoning_content": r.Reasoning})
	}
	for word := range strings.SplitAfterSeq(r.Text, " ") {
		deltas = append(deltas, object{"content": word})
	}
	for i, call := range r.Calls {
		head := r.chatCall(i, Call{ID: call.ID, Name: call.Name})
		head["index"] = i
		rest := object{"index": i, "function": object{"arguments": call.Arguments}}
		deltas = append(deltas, object{"tool_calls": []object{head}}, object{"tool_calls": []object{rest}})
	}
	return deltas
}

func (r response) chatCall(i int, c Call) object {
	call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}}
	if r.provider == Gemini && i == 0 {
		call["extra_content"] = object{"google": object{"thought_signature": r.signature}}
	}
	return call
}

// stopReason picks among an API's words.
func (r response) stopReason(finished, calls, truncated, filtered string) string {
	switch {
	case r.filtered:
		return filtered
	case r.Truncated:
		return truncated
	case len(r.Calls) > 0:
		return calls
	}
	return finished
}

func (r response) cutHere() {
	if r.Cut {
		panic(http.ErrAbortHandler)
	}
}

func (r response) writeWhole(w http.ResponseWriter, body object) {
	text := JSON(body)
	w.Header().Set("Content-Type", "application/json")
	if r.Cut {
		fmt.Fprint(w, text[:len(text)/2])
		w.(http.Flusher).Flush()
	}
	r.cutHere()
	fmt.Fprint(w, text)
}

// writeEvent sends a server-sent event. One with a name also has that as its type.
func writeEvent(w http.ResponseWriter, name string, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		event["type"] = name
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", JSON(event))
	w.(http.Flusher).Flush()
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"error": object{"message": message}})
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, JSON(body))
}
