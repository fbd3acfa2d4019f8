package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Schemas and arguments are edited as raw JSON. Decoding them into maps would reorder properties, which steers what a
// model writes first, and round large numbers.

// nesting follows JSON text byte by byte.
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

// kind returns the first byte of a JSON value, which tells its type, or 0.
func kind(raw []byte) byte {
	if raw = bytes.TrimSpace(raw); len(raw) > 0 {
		return raw[0]
	}
	return 0
}

func isObject(raw []byte) bool { return kind(raw) == '{' && json.Valid(raw) }

func validOrNil(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 || !json.Valid(raw) {
		return nil
	}
	return raw
}

// split returns the elements of a valid array, or the keys and values of a valid object in turn.
func split(raw []byte) []json.RawMessage {
	raw = bytes.TrimSpace(raw)
	var parts []json.RawMessage
	var n nesting
	start := 1
	for i, c := range raw {
		n.step(c)
		if n.depth == 0 || n.depth == 1 && !n.inString && (c == ',' || c == ':') {
			if part := bytes.TrimSpace(raw[start:i]); len(part) > 0 {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

// elements returns the elements of valid JSON that is an array, else nothing.
func elements(raw []byte) []json.RawMessage {
	if kind(raw) != '[' {
		return nil
	}
	return split(raw)
}

func encodeArray(values []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

// object is a JSON object that keeps its order.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// members returns the members of valid JSON that is an object, else nothing.
func members(raw []byte) object {
	if kind(raw) != '{' {
		return nil
	}
	parts := split(raw)
	o := make(object, 0, len(parts)/2)
	for pair := range slices.Chunk(parts, 2) {
		o = append(o, member{unquote(pair[0]), pair[1]})
	}
	return o
}

func (o object) get(key string) json.RawMessage {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

func (o object) with(key string, value json.RawMessage) object {
	for i := range o {
		if o[i].key == key {
			o[i].value = value
			return o
		}
	}
	return append(o, member{key, value})
}

func (o object) encode() json.RawMessage {
	size := len("{}")
	for _, m := range o {
		size += len(m.key) + len(m.value) + len(`"":,`)
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, m.key), ':'), m.value...)
	}
	return append(out, '}')
}

// unquote returns the text of valid JSON that is a string, else "".
func unquote(raw []byte) string {
	if len(raw) == 0 || raw[0] != '"' {
		return ""
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return ""
	}
	return text
}

// appendString is appendJSON without an encoder for the usual name or key, which needs no escapes.
func appendString(dst []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return appendJSON(dst, text)
	}
	return append(append(append(dst, '"'), text...), '"')
}

// appendJSON encodes a value that is made of strings and valid raw JSON, which cannot fail.
func appendJSON(dst []byte, value any) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return out.Bytes()[:out.Len()-len("\n")]
}
