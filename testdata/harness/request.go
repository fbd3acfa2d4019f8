package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Request is what the model was sent.
type Request struct {
	// API is chat, responses or anthropic, and Proto the version of HTTP.
	API, Proto string
	Model      string
	Stream     bool
	// Messages are as chat completions would have them, whatever the API.
	Messages []Message
	// Tools holds the names of the tools on offer.
	Tools []string
	// Schemas holds their schemas, in the same order.
	Schemas []string
	Header  http.Header
	Body    string
	// Gone is closed when the caller hangs up.
	Gone <-chan struct{}
}

// A Message is one entry of a request's history.
type Message struct {
	Role string
	// Content joins the text parts, and Images holds the URLs of the others.
	Content    string
	Images     []string
	Calls      []Call
	ToolCallID string
	// Sent is the time in the line that ends a user's message. Content is without that line.
	Sent string
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// System returns the system prompt, or "".
func (r Request) System() string {
	if r.Messages[0].Role != "system" {
		return ""
	}
	return r.Messages[0].Content
}

type wireCall struct {
	ID       string
	Function struct{ Name, Arguments string }
}

// UnmarshalJSON reads the API's form of a message.
func (m *Message) UnmarshalJSON(text []byte) error {
	var wire struct {
		Role       string
		Content    json.RawMessage
		ToolCalls  []wireCall `json:"tool_calls"`
		ToolCallID string     `json:"tool_call_id"`
	}
	if err := json.Unmarshal(text, &wire); err != nil {
		return err
	}
	m.Role, m.ToolCallID = wire.Role, wire.ToolCallID
	for _, call := range wire.ToolCalls {
		m.Calls = append(m.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	switch {
	case wire.Content == nil && m.Calls == nil:
		return fmt.Errorf("a %s message has no content", m.Role)
	case wire.Content == nil:
		return nil
	case wire.Content[0] == '[':
		return m.readParts(wire.Content)
	}
	return json.Unmarshal(wire.Content, &m.Content)
}

func (m *Message) readParts(text []byte) error {
	var parts []struct {
		Text  string
		Image *struct{ URL string } `json:"image_url"`
	}
	err := json.Unmarshal(text, &parts)
	for _, part := range parts {
		m.Content += part.Text
		if part.Image != nil {
			m.Images = append(m.Images, part.Image.URL)
		}
	}
	return err
}

func (r *Request) read(protocol api) error {
	if !utf8.ValidString(r.Body) || !json.Valid([]byte(r.Body)) {
		return errors.New("the body is not valid JSON")
	}
	r.Model, r.Stream = r.Get("model").Str, r.Get("stream").Bool()
	if err := protocol.read(r); err != nil {
		return err
	}
	for i := range r.Messages {
		r.Messages[i].takeSent()
	}
	return checkHistory(r.Messages)
}

var sentLine = regexp.MustCompile(`\n\n\[Sent (\w+ \d{4}-\d\d-\d\d \d\d:\d\d [^\]]+)\]`)

func (m *Message) takeSent() {
	if at := sentLine.FindStringSubmatchIndex(m.Content); at != nil && m.Role == "user" {
		m.Content, m.Sent = m.Content[:at[0]]+m.Content[at[1]:], m.Content[at[2]:at[3]]
	}
}

// Get returns a part of the body, by a gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

func readChat(r *Request) error {
	for _, tool := range r.Get("tools").Array() {
		r.Tools, r.Schemas = append(r.Tools, tool.Get("function.name").Str), append(r.Schemas, tool.Get("function.parameters").Raw)
	}
	return json.Unmarshal([]byte(r.Get("messages").Raw), &r.Messages)
}

// checkHistory refuses what the strictest providers refuse.
func checkHistory(messages []Message) error {
	if len(messages) == 0 {
		return errors.New("there are no messages")
	}
	var open []string
	for i, message := range messages {
		at := slices.Index(open, message.ToolCallID)
		switch {
		case message.Role == "tool" && at < 0:
			return fmt.Errorf("message %d answers %q, which is not an open call", i, message.ToolCallID)
		case message.Role == "tool":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0:
			return fmt.Errorf("message %d comes before the results of %q", i, open)
		case message.Role == "system" && i > 0:
			return fmt.Errorf("message %d is a system message, but not the first", i)
		case message.Role == "assistant" && message.Content == "" && message.Calls == nil:
			return fmt.Errorf("message %d is empty", i)
		}
		for _, call := range message.Calls {
			if call.ID == "" || slices.Contains(open, call.ID) || !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("message %d has a call with a bad id or bad arguments: %+v", i, call)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no results", open)
	}
	return nil
}
