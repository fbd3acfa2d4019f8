package store

import (
	"encoding/json"
	"strconv"
	"strings"
)

// At returns the value at a path into the event, such as "data.items[0].name", or nil if there is none.
func (e *Event) At(path string) (value json.RawMessage) {
	root, rest, _ := strings.Cut(strings.Replace(path, "[", ".[", 1), ".")
	switch root {
	case "data":
		value = json.RawMessage(e.Data)
	case "headers":
		value, rest = json.RawMessage(e.Headers), strings.ToLower(rest)
	default:
		envelope := *e
		envelope.Data = ""
		value, rest = json.RawMessage(Encode(envelope)), path
	}
	for step := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		value = member(value, step)
	}
	return value
}

// member returns nil where the value has no such member.
func member(value json.RawMessage, name string) json.RawMessage {
	if index, err := strconv.Atoi(name); err == nil && index >= 0 {
		var array []json.RawMessage
		if json.Unmarshal(value, &array) == nil && index < len(array) {
			return array[index]
		}
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(value, &object)
	return object[name]
}
