package queue

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"mcp-agent/runtime/store"
)

const maxKeyLength = 200

// laneKey is the text of the value at a path into the event. With no path, it is the chat of an outside event.
func laneKey(event *store.Event, path string) string {
	if path == "" && event.Origin == "" {
		return event.Chat
	}
	root, rest, _ := strings.Cut(path, ".")
	var value json.RawMessage
	switch root {
	case "":
		return ""
	case "id":
		return rand.Text() // the event has no id before it is stored, and any unique key makes a lane of its own
	case "data":
		value = json.RawMessage(event.Data)
	case "headers":
		value, rest = json.RawMessage(event.Headers), strings.ToLower(rest)
	default:
		envelope := *event
		envelope.Data = ""
		value, rest = json.RawMessage(store.Encode(envelope)), path
	}
	for step := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		value = member(value, step)
	}
	var key string
	if json.Unmarshal(value, &key) != nil {
		key = string(value)
	}
	if len(key) > maxKeyLength {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return key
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
