package llm_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

func TestADefaultRequestHasNothingExtra(t *testing.T) {
	p := newProvider(t, say("Hi"))
	mustChat(t, p.client(), hello())
	equal(t, p.last().raw, `{"model":"m","stream":false,"messages":[{"role":"user","content":"hello"}]}`)
	equal(t, p.last().URL.Path, "/v1/chat/completions")
	equal(t, p.last().Header.Values("Authorization"), nil)
	equal(t, p.last().Header.Values("Idempotency-Key"), nil)
}

func TestSettingsArePassedOn(t *testing.T) {
	p := newProvider(t, say("Hi"))
	client := p.client(streaming, func(m *config.Model) {
		m.BaseURL += "/chat/completions/?api-version=1"
		m.Model, m.APIKey, m.Temperature, m.MaxTokens = "o3-local", "key", new(0.0), 50 // go-openai refuses this name with max_tokens
		m.Headers = map[string]string{"x-team": "blue", "Host": "models.test"}
		m.ExtraBody = map[string]any{"options": map[string]any{"top_k": 1}, "tool_choice": "auto"}
	})
	const common = `"model":"o3-local","stream":true,"stream_options":{"include_usage":true},"temperature":0,"max_tokens":50,"options":{"top_k":1},
		"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"hello"}]`
	req := hello()
	req.System = "Be brief."
	mustChat(t, client, req)
	sent := p.last()
	sameJSON(t, sent.fields, "{"+common+"}")
	equal(t, []string{sent.RequestURI, sent.Host, sent.Header.Get("Authorization"), sent.Header.Get("X-Team")},
		[]string{"/v1/chat/completions?api-version=1", "models.test", "Bearer key", "blue"})

	req.Tools = llm.EncodeTools([]llm.ToolSpec{{Name: "f", Description: "Does."}})
	mustChat(t, client, req)
	sameJSON(t, p.last().fields, "{"+common+`,"tool_choice":"auto",
		"tools":[{"type":"function","function":{"name":"f","description":"Does.","parameters":{"type":"object","properties":{}}}}]}`)
}

func TestExtraBodyOverridesSettingsAndAddsTools(t *testing.T) {
	p, req := newProvider(t, say("Hi")), hello()
	req.Tools = llm.EncodeTools([]llm.ToolSpec{{Name: "f"}})
	mustChat(t, p.client(func(m *config.Model) {
		m.MaxTokens = 5
		m.ExtraBody = map[string]any{"max_tokens": 9, "messages": 1, "tools": []map[string]any{{"type": "web_search"}}}
	}), req)
	mentions(t, p.last().raw, `{"model":"m","max_tokens":9,"stream":false,"tools":[{"type":"function"`, `{"type":"web_search"}],"messages":[{`)
}

func TestRefusedParametersAreNotSentAgain(t *testing.T) {
	p := newProvider(t,
		respond(400, `{"error":{"message":"'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`),
		respond(422, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`), say("Hi"))
	client := p.client(streaming, func(m *config.Model) { m.MaxTokens = 50 })
	mustChat(t, client, hello())
	mustChat(t, client, hello())
	equal(t, len(p.all()), 4)
	mentions(t, p.last().raw, `{"model":"m","max_completion_tokens":50,"stream":true,"messages"`)
}

func TestAModelIsAnAliasOrAName(t *testing.T) {
	main, other := newProvider(t, say("main")), newProvider(t, say("other"))
	client := newClient(t, main.model(), map[string]config.Model{"fast": other.model()})
	req := hello()
	req.Model = "fast"
	equal(t, mustChat(t, client, req).Message.Content, "other")
	req.Model = "llama3:8b"
	equal(t, mustChat(t, client, req).Message.Content, "main")
	equal(t, main.last().fields["model"], any("llama3:8b"))
	req.Model = "two\nlines"
	_, err := client.Chat(t.Context(), req)
	mentions(t, err, "neither", "fast")
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	elsewhere := newProvider(t, say("elsewhere"))
	p := newProvider(t, respond(307, "", "Location", "/v2"), say("moved"), respond(307, "", "Location", elsewhere.url))
	equal(t, mustChat(t, p.client(), hello()).Message.Content, "moved")
	_, err := p.client().Chat(t.Context(), hello())
	mentions(t, err, "redirects", elsewhere.url)
	equal(t, len(elsewhere.all()), 0)
}

func TestTheConnectionIsKept(t *testing.T) {
	p := newProvider(t, say("a"), respond(400, "no"), stream(text("b")), say("c"))
	client := p.client()
	for i, size := range []int{10, 10, 100 << 10, 1 << 20, 10} {
		content := strings.Repeat("x", size)
		_, err := client.Chat(t.Context(), about(user(content)))
		equal(t, err != nil, i == 1)
		equal(t, p.last().messages[0]["content"] == content, true)
	}
	equal(t, p.connections.Load(), 1)
}

func TestAKeptConnectionThatTheServerDropsIsNoFailure(t *testing.T) {
	p := newProvider(t, say("a"), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, say("b"))
	client := p.client()
	mustChat(t, client, hello())
	equal(t, mustChat(t, client, hello()).Message.Content, "b")
}

func TestMaxParallelIsSharedAndLiveChatGoesFirst(t *testing.T) {
	proceed := make(chan struct{})
	p := newProvider(t, func(w http.ResponseWriter, r *http.Request) { <-proceed; say("Hi")(w, r) })
	model := p.model()
	model.MaxParallel = 1
	client := newClient(t, model, map[string]config.Model{"twin": model})
	abandoned, abandon := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	for i, name := range []string{"running", "first", "abandoned", "second", "live"} {
		ctx, req := t.Context(), about(user(name))
		req.Live, req.Model = name == "live", []string{"", "twin"}[i%2]
		if name == "abandoned" {
			ctx = abandoned
		}
		asking.Go(func() {
			if _, err := client.Chat(ctx, req); !errors.Is(err, ctx.Err()) {
				t.Error(err)
			}
		})
		await(t, func() bool { return len(p.all()) == 1 && client.Queued() == i })
	}
	abandon()
	await(t, func() bool { return client.Queued() == 3 })
	close(proceed)
	asking.Wait()
	var order []any
	for _, sent := range p.all() {
		order = append(order, sent.messages[0]["content"])
	}
	equal(t, order, []any{"running", "live", "first", "second"})
}

func TestAWaitHoldsNoSlot(t *testing.T) {
	p := newProvider(t, respond(429, "", "Retry-After", "0"), say("Hi"))
	client, req := p.client(func(m *config.Model) { m.MaxParallel = 1 }), hello()
	req.OnNotice = func(string) { mustChat(t, client, hello()) }
	mustChat(t, client, req)
	equal(t, len(p.all()), 3)
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("gave up waiting")
			return
		}
	}
}
