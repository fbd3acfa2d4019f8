package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

const (
	finalAnswer = "All read."
	// The model goes round several files, because agents stop a turn that repeats one call.
	fileCount  = 16
	fileMarker = "contents-of-a-small-file"
)

// A readingModel has one small file read in each step of a turn, then answers. It decodes nothing, so that the time
// between its requests is the agent's.
type readingModel struct {
	url string

	mu   sync.Mutex
	body bytes.Buffer // the latest request
	turn
}

type turn struct {
	tool, dir   string
	steps       int
	requests    int
	first, last time.Time
	firstSize   int
	stream      bool
}

func newReadingModel(b *testing.B) *readingModel {
	m := &readingModel{}
	server := httptest.NewServer(m)
	b.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

// smallFiles are the files that the model asks for, of 100 bytes each.
func smallFiles() harness.Files {
	files := harness.Files{}
	for i := range fileCount {
		files[fmt.Sprintf("note%d.txt", i)] = fmt.Sprintf("%s %074d\n", fileMarker, i)
	}
	return files
}

func (m *readingModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.body.Reset()
	if _, err := m.body.ReadFrom(r.Body); err != nil {
		return
	}
	if m.last = time.Now(); m.requests == 0 {
		m.first, m.firstSize = m.last, m.body.Len()
		m.stream = bytes.Contains(m.body.Bytes(), []byte(`"stream":true`))
	}
	m.requests++

	message, finish := fmt.Sprintf(`"content":%q`, finalAnswer), "stop"
	if m.requests <= m.steps {
		args := fmt.Sprintf(`{"path":%q}`, fmt.Sprintf("%s/note%d.txt", m.dir, m.requests%fileCount))
		message = fmt.Sprintf(`"content":"","tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]`,
			m.requests, m.tool, args)
		finish = "tool_calls"
	}
	const reply = `{"id":"1","choices":[{"index":0,%q:{"role":"assistant",%s},"finish_reason":%q}],` +
		`"usage":{"prompt_tokens":%d,"completion_tokens":10}}`
	if m.stream {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: "+reply+"\n\ndata: [DONE]\n\n", "delta", message, finish, m.body.Len()/4)
	} else {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, reply, "message", message, finish, m.body.Len()/4)
	}
}

// play has an agent take one turn, checks that it did all the work, and returns the turn and the process's time.
func (m *readingModel) play(b *testing.B, agent agent, steps int) (turn, time.Duration) {
	b.Helper()
	m.mu.Lock()
	m.turn = turn{tool: agent.readTool, dir: agent.folder.Dir, steps: steps}
	m.mu.Unlock()

	cmd := agent.command()
	start := time.Now()
	output, err := cmd.CombinedOutput()
	elapsed := time.Since(start)

	m.mu.Lock()
	defer m.mu.Unlock()
	read := bytes.Count(m.body.Bytes(), []byte(fileMarker))
	if err != nil || !strings.Contains(string(output), finalAnswer) || m.requests != steps+1 || read != steps {
		b.Fatalf("%s: %v after %d requests, with %d of %d files in the last one:\n%.2000s", agent.name, err, m.requests, read, steps, output)
	}
	return m.turn, elapsed
}
