// Package platforms has fakes of the chat platforms on loopback. They enforce the limits that the vendors document
// or users report, and fail the test on a request that a real client would never make.
package platforms

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
)

// Owner is the id that tests give the owner on every platform.
const Owner = "ou_owner"

// PNG is the start of an image, which is enough to tell its type.
const PNG = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\xff\xfe picture"

// Platform is what every fake can do.
type Platform interface {
	// Type is that of the terminal, and Keys are the config's keys that reach the fake. UserKey names the owner.
	Type() string
	Keys() map[string]string
	UserKey() string

	// Say sends a person's message to the bot, and returns its id. Repeat sends it again.
	Say(Incoming) string
	Repeat(id string)
	Acknowledged(id string) bool
	Sent() []Sent
	Texts(to string) []string
	Await(to, text string) Sent
	AwaitCount(count int)

	// Drop cuts the connection, ExpireTokens ends the tokens that can be renewed, and Throttle refuses one send for its rate.
	Drop()
	ExpireTokens()
	Throttle()
	// Shut refuses every send to the user until they write.
	Shut(user string)
	// Fail answers the next requests whose path has this part.
	Fail(pathPart string, faults ...Fault)
	Calls(pathPart string) int
}

// Incoming is a person's message. From defaults to Owner.
type Incoming struct {
	From, Group, Text string
	File              *File
	// QuoteID is the id of a message that it replies to, and Quote that one's text.
	QuoteID, Quote string
	// Thread is a thread or topic of the chat. An Aside in a group does not mention the bot. Both need a Chatty platform.
	Thread string
	Aside  bool
}

// File is an attachment. Kind is "image", "video", "voice" or "file".
type File struct{ Kind, Name, Data string }

// Sent is a message that the platform took from the bot.
type Sent struct {
	ID, To, Text string
	// Format is the platform's name for the kind of message.
	Format  string
	File    *File
	ReplyTo string
	Thread  string `json:",omitempty"`
	// Buttons has the labels of those that can still be pressed.
	Buttons []string `json:",omitempty"`
}

// Fault is an answer in place of the right one.
type Fault struct {
	Status int
	Body   string
	Header map[string]string
	// Lost carries the request out, and then hangs up with no answer. Passed leaves it alone, so that the next fault hits a later one.
	Lost, Passed bool
	// Hold keeps the request waiting until it is closed, or the caller has gone.
	Hold <-chan struct{}
}

type object = map[string]any

type scripted struct {
	pathPart string
	Fault
}

// fake is what the platforms share. Every handler runs with mu held.
type fake struct {
	URL string

	t       testing.TB
	mu      sync.Mutex
	mux     *http.ServeMux
	ahead   time.Duration
	serial  int
	faults  []scripted
	calls   map[string]int
	sent    []Sent
	acked   map[string]bool
	changed *sync.Cond
	socket  *websocket.Conn
	closing bool
}

func (f *fake) start(t testing.TB) {
	f.t, f.mux, f.calls, f.acked = t, http.NewServeMux(), map[string]int{}, map[string]bool{}
	f.changed = sync.NewCond(&f.mu)
	f.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		f.refuse(w, "there is no %s %s", r.Method, r.URL.Path)
	})
	server := httptest.NewServer(f)
	f.URL = server.URL
	t.Cleanup(func() {
		f.Set(func() { f.closing = true; f.hangUp() })
		server.CloseClientConnections()
		server.Close()
	})
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.changed.Broadcast()
	f.calls[r.URL.Path]++
	index := slices.IndexFunc(f.faults, func(s scripted) bool { return strings.Contains(r.URL.Path, s.pathPart) })
	fault := Fault{Passed: true}
	if index >= 0 {
		fault = f.faults[index].Fault
		f.faults = slices.Delete(f.faults, index, index+1)
	}
	if fault.Hold != nil {
		f.changed.Broadcast()
		f.mu.Unlock()
		select {
		case <-fault.Hold:
		case <-r.Context().Done():
		}
		f.mu.Lock()
	}
	if fault.Passed {
		f.mux.ServeHTTP(w, r)
		return
	}
	if fault.Lost {
		f.mux.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	for name, value := range fault.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(fault.Status, http.StatusOK))
	_, _ = io.WriteString(w, fault.Body)
}

// Set runs change, which may read and write the fake's fields.
func (f *fake) Set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

func get[T any](f *fake, read func() T) (value T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return read()
}

// Until waits for done, which may read the fake's fields. what completes "timed out waiting for".
func (f *fake) Until(what string, done func() bool) {
	f.t.Helper()
	late := false
	defer time.AfterFunc(harness.Patience, func() { f.Set(func() { late = true }) }).Stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	for !done() {
		if late {
			f.t.Fatalf("timed out waiting for %s; the last messages were %.2000s", what, harness.JSON(f.sent[max(len(f.sent)-5, 0):]))
		}
		f.changed.Wait()
	}
}

// Advance moves the platform's clock.
func (f *fake) Advance(by time.Duration) { f.Set(func() { f.ahead += by }) }

func (f *fake) now() time.Time { return time.Now().Add(f.ahead) }

func (f *fake) newID(prefix string) string {
	f.serial++
	return fmt.Sprint(prefix, f.serial)
}

func (f *fake) newSecret(prefix string) string { return f.newID(prefix + "-s3cr3t-") }

func (f *fake) Sent() []Sent { return get(f, func() []Sent { return slices.Clone(f.sent) }) }

func (f *fake) Acknowledged(id string) bool { return get(f, func() bool { return f.acked[id] }) }

// Texts are those sent to a chat so far.
func (f *fake) Texts(to string) (texts []string) {
	for _, sent := range f.Sent() {
		if sent.To == to && sent.File == nil {
			texts = append(texts, sent.Text)
		}
	}
	return texts
}

// Await returns the first message to a chat that has the text, or a file with it as content.
func (f *fake) Await(to, text string) (found Sent) {
	f.t.Helper()
	f.Until(fmt.Sprintf("%.100q in the chat %s", text, to), func() bool {
		return slices.ContainsFunc(f.sent, func(sent Sent) bool {
			found = sent
			return sent.To == to && (strings.Contains(sent.Text, text) || sent.File != nil && sent.File.Data == text)
		})
	})
	return found
}

// AwaitCount waits until so many messages have been sent in all.
func (f *fake) AwaitCount(count int) {
	f.t.Helper()
	f.Until(fmt.Sprint(count, " messages"), func() bool { return len(f.sent) >= count })
}

func (f *fake) Fail(pathPart string, faults ...Fault) {
	f.Set(func() {
		for _, fault := range faults {
			f.faults = append(f.faults, scripted{pathPart, fault})
		}
	})
}

// Calls counts the requests whose path has this part.
func (f *fake) Calls(pathPart string) (count int) {
	for path, calls := range get(f, func() map[string]int { return maps.Clone(f.calls) }) {
		if strings.Contains(path, pathPart) {
			count += calls
		}
	}
	return count
}

func (f *fake) Drop() { f.Set(f.hangUp) }

func (f *fake) hangUp() {
	if f.socket != nil {
		_ = f.socket.Close()
		f.socket = nil
	}
}

// serveSocket upgrades a request, and passes each frame to handle until the connection ends.
func (f *fake) serveSocket(w http.ResponseWriter, r *http.Request, opened func(), handle func(kind int, frame []byte)) {
	socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	f.hangUp()
	f.socket = socket
	for opened(); f.socket == socket; {
		f.changed.Broadcast()
		f.mu.Unlock()
		kind, frame, err := socket.ReadMessage()
		f.mu.Lock()
		if f.socket == socket && err != nil {
			f.hangUp()
		} else if f.socket == socket {
			handle(kind, frame)
		}
	}
}

func (f *fake) write(kind int, frame []byte) {
	if f.socket == nil {
		return
	}
	_ = f.socket.SetWriteDeadline(time.Now().Add(harness.Patience))
	if f.socket.WriteMessage(kind, frame) != nil {
		f.hangUp()
	}
}

// refuse fails the test.
func (f *fake) refuse(w http.ResponseWriter, format string, args ...any) {
	f.t.Errorf("the platform refuses a request: "+format, args...)
	w.WriteHeader(http.StatusBadRequest)
}

// read decodes a JSON body that has no field beyond those of into.
func (f *fake) read(w http.ResponseWriter, r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		f.refuse(w, "%s, of type %q: %v", r.URL.Path, r.Header.Get("Content-Type"), err)
		return false
	}
	return true
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, harness.JSON(body))
}

// within reports whether one more at now keeps to the limit in a period, and counts it if so.
func within(times map[string][]time.Time, key string, now time.Time, limit int, period time.Duration) bool {
	times[key] = slices.DeleteFunc(times[key], func(at time.Time) bool { return now.Sub(at) >= period })
	if len(times[key]) >= limit {
		return false
	}
	times[key] = append(times[key], now)
	return true
}
