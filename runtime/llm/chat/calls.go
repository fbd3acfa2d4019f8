package chat

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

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

// add takes a piece of a streamed call, or with whole set an entire call. It returns how many bytes it has kept.
func (a *callAssembler) add(piece gjson.Result, whole bool) (kept int) {
	id, name, index := piece.Get("id").Str, piece.Get("function.name").Str, piece.Get("index")
	arguments := piece.Get("function.arguments").String() // Some servers send an object in place of a string.
	call := a.find(id, index)
	if whole || call == nil || call.endsAt(id, name, arguments) {
		previous := call
		call = a.start(int(index.Int()))
		if previous != nil && !whole && id == "" && name == "" {
			call.name = previous.name
		}
		kept = len(piece.Raw)
	}
	if call.id == "" && id != "" {
		call.id, a.byID[id] = id, call
	}
	if call.name == "" {
		call.name = name
	}
	if extra := piece.Get("extra_content"); extra.IsObject() {
		call.extra = json.RawMessage(extra.Raw)
	}
	a.last = call
	a.write(call, arguments)
	return max(kept, len(arguments))
}

// find returns the call that a piece would continue.
func (a *callAssembler) find(id string, index gjson.Result) *partialCall {
	indexed := index.Type != gjson.Null
	if call := a.byID[id]; call != nil && (!indexed || int(index.Int()) == call.index) {
		return call
	}
	if indexed {
		return a.byIndex[int(index.Int())]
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
			call.complete = closes && provider.IsObject(string(call.arguments))
			call.closed = call.closed || closes
		}
	}
}

func (a *callAssembler) finish() (calls []provider.ToolCall) {
	for _, partial := range a.calls {
		if partial.name != "" || len(bytes.TrimSpace(partial.arguments)) > 0 {
			calls = append(calls, provider.ToolCall{ID: partial.id, Name: partial.name, Arguments: string(partial.arguments), Extra: partial.extra})
		}
	}
	return calls
}

// nesting follows JSON text byte by byte, to find where an object ends in text that is still arriving.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.escaped, n.inString = c == '\\', c != '"'
	case c == '"':
		n.inString = true
	case c == '{' || c == '[':
		n.depth++
	case c == '}' || c == ']':
		n.depth--
	}
}
