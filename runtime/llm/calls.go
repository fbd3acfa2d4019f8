package llm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// callDelta is a tool call, or a piece of one.
type callDelta struct {
	Index    *int            `json:"index"`
	ID       json.RawMessage `json:"id"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

// arguments returns the piece's text. Some servers send an object in place of a string.
func (d *callDelta) arguments() string {
	if k := kind(d.Function.Arguments); k == '"' || k == 'n' {
		return unquote(d.Function.Arguments)
	}
	return string(d.Function.Arguments)
}

type partialCall struct {
	id, name  string
	index     int
	arguments []byte
	extra     json.RawMessage
	nesting   nesting
	closed    bool // the outermost brace has closed
	complete  bool // arguments hold a whole, valid object and no more
}

// callAssembler joins pieces into calls. It cannot go by index alone: some providers give every call the same, or none.
type callAssembler struct {
	calls   []*partialCall
	byIndex map[int]*partialCall
	byID    map[string]*partialCall
	last    *partialCall
}

// add takes a piece of a streamed call, or with whole set an entire call.
func (a *callAssembler) add(d *callDelta, whole bool) {
	id, name, arguments := unquote(d.ID), d.Function.Name, d.arguments()
	call := a.find(id, d.Index)
	if whole || call == nil || call.endsAt(id, name, arguments) {
		index := 0
		if d.Index != nil {
			index = *d.Index
		}
		previous := call
		call = a.start(index)
		if previous != nil && !whole && id == "" && name == "" {
			call.name = previous.name
		}
	}
	if call.id == "" && id != "" {
		call.id, a.byID[id] = id, call
	}
	if call.name == "" {
		call.name = name
	}
	if kind(d.Extra) == '{' {
		call.extra = d.Extra
	}
	a.last = call
	a.write(call, arguments)
}

// find returns the call that a piece would continue.
func (a *callAssembler) find(id string, index *int) *partialCall {
	if call := a.byID[id]; call != nil && (index == nil || *index == call.index) {
		return call
	}
	if index != nil {
		return a.byIndex[*index]
	}
	return a.last
}

// endsAt reports whether a piece belongs to the next call.
func (c *partialCall) endsAt(id, name, arguments string) bool {
	if name == "" && arguments != "" && !c.complete {
		return false // Some gateways make up an id for every piece.
	}
	return id != "" && c.id != "" && id != c.id ||
		name != "" && c.name != "" && name != c.name ||
		c.complete && strings.HasPrefix(strings.TrimSpace(arguments), "{")
}

func (a *callAssembler) start(index int) *partialCall {
	if a.calls == nil {
		a.byIndex, a.byID = map[int]*partialCall{}, map[string]*partialCall{}
	}
	call := &partialCall{index: index}
	a.calls = append(a.calls, call)
	a.byIndex[index], a.last = call, call
	return call
}

// write adds to a call's arguments. An object after a complete one is another call of the same tool.
func (a *callAssembler) write(call *partialCall, arguments string) {
	for i := range len(arguments) {
		c := arguments[i]
		if call.complete && c == '{' {
			name := call.name
			call = a.start(call.index)
			call.name = name
		}
		call.arguments = append(call.arguments, c)
		call.nesting.step(c)
		if c > ' ' {
			closes := !call.closed && c == '}' && call.nesting == nesting{}
			// Checking validity keeps a part of broken arguments from running as a call of its own.
			call.complete = closes && isObject(call.arguments)
			call.closed = call.closed || closes
		}
	}
}

// finish returns the calls. If the reply was truncated, the last one may have lost all its arguments.
func (a *callAssembler) finish(truncated bool) []ToolCall {
	var calls []ToolCall
	for _, partial := range a.calls {
		arguments := bytes.TrimSpace(partial.arguments)
		if partial.name == "" && len(arguments) == 0 {
			continue
		}
		if kind(arguments) == '"' && json.Valid(arguments) { // encoded twice
			arguments = []byte(unquote(arguments))
		}
		call := ToolCall{ID: partial.id, Name: partial.name, Arguments: "{}", Extra: partial.extra}
		switch {
		case call.Name == "":
			call.Name, call.Broken = validName(""), "The call names no tool, so nothing was run."
		case isObject(arguments):
			call.Arguments = string(arguments)
		case truncated && partial == a.last:
			call.Broken = "The reply reached its token limit inside this call's arguments, so nothing was run. Call again with shorter arguments."
		case len(arguments) > 0 && string(arguments) != "null":
			call.Broken = fmt.Sprintf("The arguments are not a valid JSON object, so nothing was run. Call again. They were: %s", abridge(string(arguments), 300))
		}
		calls = append(calls, call)
	}
	return calls
}
