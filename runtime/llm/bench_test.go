package llm_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

// rounds is a conversation of count calls, each with a 100-byte result.
func rounds(count int) []llm.Message {
	messages := []llm.Message{user("go")}
	for i := range count {
		id := fmt.Sprint("call_", i)
		messages = append(messages, assistant("", id), result(id, strings.Repeat("x", 100)))
	}
	return messages
}

// discardingModel answers without looking at the request.
func discardingModel(t testing.TB, reply http.HandlerFunc) config.Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err == nil {
			reply(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return config.Model{BaseURL: server.URL, Model: "m", Timeout: time.Minute}
}

// BenchmarkStep sets a request beside its floor: net/http posting as many bytes, ready made.
func BenchmarkStep(b *testing.B) {
	for _, count := range []int{50, 500, 5000} {
		sizes := make(chan int64, 1)
		reply := document(piece(`"id":"x",`, "f", `{"path":"a.txt"}`))
		model := discardingModel(b, func(w http.ResponseWriter, r *http.Request) {
			select {
			case sizes <- r.ContentLength:
			default:
			}
			reply(w, r)
		})
		client, req := newClient(b, model, nil), about(rounds(count)...)
		mustChat(b, client, req)
		body := make([]byte, <-sizes)
		b.Run(fmt.Sprint("chat/", count), func(b *testing.B) {
			for b.Loop() {
				mustChat(b, client, req)
			}
		})
		b.Run(fmt.Sprint("floor/", count), func(b *testing.B) {
			for b.Loop() {
				response, err := http.Post(model.BaseURL, "application/json", bytes.NewReader(body))
				if err != nil {
					b.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
}
