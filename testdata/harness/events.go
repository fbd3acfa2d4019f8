package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// The tokens of NewAutopilot's terminal.
const (
	Token      = "page-token-for-tests"
	EventToken = "event-token-for-tests"
)

// NewAutopilot is NewFolder with an autopilot terminal, on a free loopback port, added to the config.
func NewAutopilot(t testing.TB, files Files) *Folder {
	t.Helper()
	f, port := NewFolder(t, files), FreePort(t)
	f.URL = fmt.Sprint("http://127.0.0.1:", port)
	f.Write("mcp-agent.toml", files["mcp-agent.toml"]+fmt.Sprintf(`
[[terminals]]
type = "autopilot"
host = "127.0.0.1"
port = %d
token = %q
event_token = %q
`, port, Token, EventToken))
	return f
}

// A Response is an HTTP answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Try sends a request to the agent, with only these headers, given as name and value in turn.
// It never fails the test, so any goroutine may call it.
func (f *Folder) Try(method, path, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, f.URL+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	request.Close = true // A kept connection would go stale when the agent restarts.
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(answer)}, err
}

// TryPost is Try for an event in JSON, with the event token.
func (f *Folder) TryPost(eventType, body string, headers ...string) (Response, error) {
	usual := []string{"Authorization", "Bearer " + EventToken, "Content-Type", "application/json"}
	return f.Try(http.MethodPost, "/event/"+eventType, body, append(usual, headers...)...)
}

// Post sends the event webhook.eventType, which must be accepted, and returns its id.
func (f *Folder) Post(eventType, body string, headers ...string) ID {
	f.t.Helper()
	response, err := f.TryPost(eventType, body, headers...)
	Check(f.t, err)
	if response.Status != http.StatusAccepted {
		f.t.Fatalf("POST /event/%s: %d %s", eventType, response.Status, response.Body)
	}
	return Lines[Event](f.t, response.Body)[0].ID
}

// Healthy reports whether /healthz answers 200.
func (f *Folder) Healthy() bool {
	response, err := f.Try(http.MethodGet, "/healthz", "")
	return err == nil && response.Status == http.StatusOK
}

// An ID is an event's id, as commands take it.
type ID string

// UnmarshalJSON takes a number or a string.
func (id *ID) UnmarshalJSON(text []byte) error {
	*id = ID(strings.Trim(string(text), `"`))
	return nil
}

// An Event is a line of `events --json`.
type Event struct {
	ID                        ID
	Type, Time, Status, Error string
	Data, Result              json.RawMessage
}

func (e Event) String() string {
	return fmt.Sprintf("event %s %s %s, data %s, result %s, error %q", e.ID, e.Type, e.Status, e.Data, e.Result, e.Error)
}

// Events lists every event, oldest first. flags go to `events`.
func (f *Folder) Events(flags ...string) []Event {
	f.t.Helper()
	return Lines[Event](f.t, f.Output(append([]string{"events", "--json", "--limit", "0"}, flags...)...))
}

// WaitEvent waits until an event has this status, and returns it.
func (f *Folder) WaitEvent(id ID, status string) Event {
	f.t.Helper()
	var found Event
	poll(func() bool {
		for _, event := range f.Events() {
			if event.ID == id {
				found = event
			}
		}
		return found.Status == status || found.Status == "done"
	})
	if found.Status != status {
		f.t.Fatalf("event %s did not become %s: %v", id, status, found)
	}
	return found
}
