package queue

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"mcp-agent/runtime/store"
)

const maxKeyLength = 200

// laneKey is the text of the value at a path into the event. With no path, it is the chat of an outside event.
func laneKey(event *store.Event, path string) string {
	if path == "" && event.Origin == "" {
		return event.Chat
	}
	switch root, _, _ := strings.Cut(path, "."); root {
	case "":
		return ""
	case "id":
		return rand.Text() // the event has no id before it is stored, and any unique key makes a lane of its own
	}
	value := event.At(path)
	var key string
	if json.Unmarshal(value, &key) != nil {
		key = string(value)
	}
	if len(key) > maxKeyLength {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return key
}
