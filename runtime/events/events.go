// Package events has what all makers and readers of events share: their types, their limits and the data of a chat's.
package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
)

// The types of event that the agent itself makes.
const (
	ChatMessage = "chat.message"
	TimerFired  = "timer.fired"
	RunFailed   = "run.failed"
	FileChanged = "file.changed"
	// Tick is also the origin of a tick of every().
	Tick = store.TickOrigin
)

// The limits on an event.
const (
	MaxSize       = 4 << 20
	MaxNesting    = 256
	maxTypeLength = 200
)

// The refusals of an event, for errors.Is.
var (
	ErrTooLarge  = i18n.Errorf("the event is over the limit of 4 MiB; send a link or a summary instead")
	ErrMalformed = errors.New("malformed event")
)

// FromPerson reports whether the event is a message or a command that someone wrote in a chat.
func FromPerson(event *store.Event) bool {
	return event.Origin == "" && (event.Type == ChatMessage || strings.HasPrefix(event.Type, "command."))
}

// FromGuest reports whether the event comes from a chat, and not from the owner.
func FromGuest(event *store.Event) bool { return event.Chat != "" && !event.Owner }

// WebhookType is the type of an event from HTTP or the command line. The prefix keeps a sender from posing as anything else.
func WebhookType(parts ...string) string {
	names := append(make([]string, 0, 3), "webhook")
	for _, part := range parts {
		if part != "" {
			names = append(names, part)
		}
	}
	return strings.Join(names, ".")
}

// CheckType refuses a name that cannot be an event's type.
func CheckType(name string) error {
	if name == "" || len(name) > maxTypeLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%w: a type is 1 to %d bytes of text on one line", ErrMalformed, maxTypeLength)
	}
	return nil
}

// Data checks JSON against the limits on events, and returns it in the form that is stored.
func Data(text []byte) (store.JSON, error) {
	if len(text) > MaxSize {
		return "", ErrTooLarge
	}
	if nesting(text) > MaxNesting {
		return "", fmt.Errorf("%w: JSON is nested deeper than the limit of %d", ErrMalformed, MaxNesting)
	}
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%w: JSON must be UTF-8", ErrMalformed)
	}
	compact := bytes.NewBuffer(make([]byte, 0, len(text)))
	if err := json.Compact(compact, text); err != nil {
		return "", fmt.Errorf("%w: not valid JSON: %w", ErrMalformed, err)
	}
	return store.JSON(compact.String()), nil
}

func nesting(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}
