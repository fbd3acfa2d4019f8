package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
)

const (
	streaming = "[llm]\nstream = true\n"
	bearer    = "Bearer " + harness.Token
)

// newWeb is a folder whose config ends in a web terminal.
func newWeb(t *testing.T, config string, files harness.Files) *harness.Folder {
	f, port := harness.NewFolder(t, files), harness.FreePort(t)
	f.Write("mcp-agent.toml", fmt.Sprintf("%s\n[[terminals]]\ntype = 'web'\nport = %d\ntoken = %q\n", config, port, harness.Token))
	f.URL = fmt.Sprint("http://127.0.0.1:", port)
	return f
}

// slowModel gives the folder a model that streams whatever is sent on the channel. An empty piece ends the reply.
func slowModel(t *testing.T, f *harness.Folder) chan<- string {
	pieces := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for r.Method == http.MethodPost {
			select {
			case <-r.Context().Done():
				return
			case piece := <-pieces:
				if piece == "" {
					io.WriteString(w, "data: [DONE]\n\n")
					return
				}
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", harness.JSON(piece))
				w.(http.Flusher).Flush()
			}
		}
	}))
	t.Cleanup(server.Close)
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+server.URL+"/v1")
	return pieces
}

// echoing has the model answer each message with "re: " and its last line.
func echoing(f *harness.Folder) {
	f.Model.Answer(func(r harness.Request) harness.Reply {
		text := r.Last().Content
		return harness.Say("re: " + text[strings.LastIndex(text, "\n")+1:])
	})
}

// post uses the pages' API as the owner.
func post(t *testing.T, f *harness.Folder, path string, body any) harness.Response {
	t.Helper()
	response, err := f.Try(http.MethodPost, "/api/"+path, harness.JSON(body), "Authorization", bearer)
	harness.Check(t, err)
	return response
}

func get(t *testing.T, f *harness.Folder, path string) harness.Response {
	t.Helper()
	response, err := f.Try(http.MethodGet, path, "", "Authorization", bearer)
	harness.Check(t, err)
	return response
}

type object = map[string]any

// A client speaks to the WebSocket as a page does.
type client struct {
	t *testing.T
	*websocket.Conn
	// heard is every frame so far.
	heard []string
}

func dial(t *testing.T, f *harness.Folder) *client {
	t.Helper()
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(f.URL, "http")+"/ws", http.Header{"Authorization": {bearer}})
	harness.Check(t, err)
	response.Body.Close()
	t.Cleanup(func() { conn.Close() })
	return &client{t: t, Conn: conn}
}

func (c *client) send(kind string, body object) {
	c.t.Helper()
	harness.Check(c.t, c.WriteJSON(object{kind: body}))
}

// await reads up to the next frame of a type that holds a text.
func (c *client) await(kind, text string) {
	c.t.Helper()
	harness.Check(c.t, c.SetReadDeadline(time.Now().Add(harness.Patience)))
	for {
		_, encoded, err := c.ReadMessage()
		if err != nil {
			c.t.Fatalf("no %s frame with %q: %v\n%.3000s", kind, text, err, c.heard[max(0, len(c.heard)-3):])
		}
		c.heard = append(c.heard, string(encoded))
		var frame struct{ Type string }
		harness.Check(c.t, json.Unmarshal(encoded, &frame))
		if frame.Type == kind && strings.Contains(string(encoded), text) {
			return
		}
	}
}
