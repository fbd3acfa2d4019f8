package harness

import (
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

func (r Reply) write(w http.ResponseWriter, request Request) {
	usage := object{"prompt_tokens": len(request.Body) / 4, "completion_tokens": len(r.Text)/4 + 1}
	finish := "stop"
	if len(r.Calls) > 0 {
		finish = "tool_calls"
	}
	switch {
	case r.Status != 0:
		writeError(w, r.Status, r.Text)
	case request.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		for _, delta := range r.deltas() {
			writeChunk(w, object{"choices": []object{{"index": 0, "delta": delta}}})
		}
		writeChunk(w, object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
		writeChunk(w, object{"choices": []object{}, "usage": usage})
		fmt.Fprint(w, "data: [DONE]\n\n")
	default:
		choice := object{"index": 0, "message": r.message(), "finish_reason": finish}
		writeJSON(w, http.StatusOK, object{"object": "chat.completion", "choices": []object{choice}, "usage": usage})
	}
}

func (r Reply) message() object {
	message := object{"role": "assistant", "content": r.Text}
	if r.Reasoning != "" {
		message["reasoning_content"] = r.Reasoning
	}
	var calls []object
	for _, call := range r.Calls {
		calls = append(calls, call.wire())
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

// deltas gives the text word by word, and each call's name before its arguments.
func (r Reply) deltas() []object {
	deltas := []object{{"role": "assistant"}}
	if r.Reasoning != "" {
		deltas = append(deltas, object{"reasoning_content": r.Reasoning})
	}
	for word := range strings.SplitAfterSeq(r.Text, " ") {
		deltas = append(deltas, object{"content": word})
	}
	for i, call := range r.Calls {
		head := Call{ID: call.ID, Name: call.Name}.wire()
		head["index"] = i
		rest := object{"index": i, "function": object{"arguments": call.Arguments}}
		deltas = append(deltas, object{"tool_calls": []object{head}}, object{"tool_calls": []object{rest}})
	}
	return deltas
}

func (c Call) wire() object {
	return object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}}
}

func writeChunk(w http.ResponseWriter, chunk object) {
	chunk["object"] = "chat.completion.chunk"
	fmt.Fprintf(w, "data: %s\n\n", JSON(chunk))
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
