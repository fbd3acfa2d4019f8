package llm_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

func retries(count int) func(*config.Model) { return func(m *config.Model) { m.RetryCount = count } }

func noting(req llm.Request, notices *[]string) llm.Request {
	req.OnNotice = func(notice string) { *notices = append(*notices, notice) }
	return req
}

func TestWhatIsRetried(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply                http.HandlerFunc
		retryCount, requests int
		noRetry, unavailable bool
		want                 string
	}{
		"by default nothing":     {reply: respond(500, "boom"), requests: 1, unavailable: true, want: "500 Internal Server Error: boom"},
		"a server's error":       {reply: respond(502, "<html>"), retryCount: 2, requests: 3, unavailable: true, want: "502 Bad Gateway."},
		"a cut stream":           {reply: respond(200, events(text("so"))), retryCount: 1, requests: 2, unavailable: true, want: "closed"},
		"not when told not to":   {reply: respond(500, ""), retryCount: -1, noRetry: true, requests: 1, unavailable: true},
		"not a bad request":      {reply: respond(400, `{"error":{"message":"bad tools"}}`), retryCount: -1, requests: 1, want: "bad tools"},
		"not a wrong key":        {reply: respond(401, `{"detail":"who?"}`), retryCount: -1, requests: 1, want: "who? Check api_key"},
		"not a missing model":    {reply: respond(404, `{"error":"model not found"}`), retryCount: -1, requests: 1, want: "ollama pull"},
		"not a template's fault": {reply: respond(500, `{"error":{"message":"tools param requires --jinja flag"}}`), retryCount: -1, requests: 1, want: "chat template"},
		"not a spent account":    {reply: respond(429, `{"error":{"code":"insufficient_quota","message":"pay"}}`), retryCount: -1, requests: 1, unavailable: true, want: "pay"},
		"Retry-After, 3 times":   {reply: respond(429, "slow down", "Retry-After", "0"), noRetry: true, requests: 4, unavailable: true, want: "slow down"},
		"then retry_count":       {reply: respond(503, "", "Retry-After", "0"), retryCount: 1, requests: 5, unavailable: true},
		"not a wait of hours":    {reply: respond(429, "", "Retry-After", "7200"), retryCount: -1, requests: 1, unavailable: true, want: "try again in 2h0m0s, at 20"},
		"not a far date":         {reply: respond(429, "", "Retry-After", time.Now().Add(330*time.Minute).UTC().Format(http.TimeFormat)), requests: 1, unavailable: true, want: "in 5h"},
		"not an endless wait":    {reply: respond(429, "", "Retry-After", "1e300"), requests: 1, unavailable: true, want: "in 8760h"},
		"an unreadable hint":     {reply: respond(429, "", "Retry-After", "soon"), requests: 1, unavailable: true},
		"the upstream's reason":  {reply: respond(400, `{"error":{"message":"Provider returned error","metadata":{"raw":"no such role"}}}`), requests: 1, want: "no such role"},
	} {
		t.Run(name, func(t *testing.T) {
			p, req := newProvider(t, test.reply), hello()
			req.NoRetry = test.noRetry
			_, err := p.client(retries(test.retryCount)).Chat(t.Context(), req)
			mentions(t, err, p.url, test.want)
			equal(t, errors.Is(err, llm.ErrUnavailable), test.unavailable)
			equal(t, len(p.all()), test.requests)
		})
	}
}

func TestAWaitIsVisibleAndCancellable(t *testing.T) {
	for wait, reply := range map[string]http.HandlerFunc{
		"30s":   respond(429, "", "Retry-After", "30"),
		"45.5s": respond(429, "", "Retry-After", "46", "Retry-After-Ms", "45500"),
		"34s":   respond(429, `[{"error":{"code":429,"message":"quota","details":[{"retryDelay": "34s"}]}}]`),
		"1m2s":  respond(429, `{"error":{"message":"Please try again in 1m2s."}}`),
		"50s":   respond(429, `{"error":{"message":"Please retry after 50 seconds."}}`),
		"20s":   respond(200, `data: {"error":{"code":429,"message":"Please retry in 20s"}}`),
	} {
		ctx, cancel := context.WithCancel(t.Context())
		req, notice := hello(), ""
		req.OnNotice = func(s string) { notice = s; cancel() }
		_, err := newProvider(t, reply).client().Chat(ctx, req)
		cancel()
		equal(t, err, context.Canceled)
		mentions(t, notice, "Retrying in "+wait+",", "429")
	}
}

func TestRetryAfterIsWaitedOut(t *testing.T) {
	p := newProvider(t, respond(429, "", "Retry-After", "0.3"), say("Hi"))
	start := time.Now()
	equal(t, mustChat(t, p.client(), hello()).Message.Content, "Hi")
	equal(t, time.Since(start) >= 300*time.Millisecond, true)
}

func TestEndlessRetriesDiscardWhatFailed(t *testing.T) {
	t.Parallel()
	p := newProvider(t, respond(200, events(text("Hel"))), respond(500, ""), stream(text("Hello")))
	req, shown := hello(), ""
	req.OnText, req.OnDiscard = func(s string) { shown += s }, func() { shown = "" }
	equal(t, mustChat(t, p.client(retries(-1)), req).Message.Content, "Hello")
	equal(t, shown, "Hello")
}

func TestCancellingEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req := hello()
	req.OnText = func(string) { cancel() }
	_, err := newProvider(t, stall(events(text("so")))).client(retries(-1)).Chat(ctx, req)
	equal(t, err, context.Canceled)
}

func TestFallback(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply                http.HandlerFunc
		retryCount, requests int
		fallsBack            bool
	}{
		"after the retries":       {respond(503, ""), 1, 2, true},
		"despite endless retries": {respond(503, ""), -1, 1, true},
		"on a long wait":          {respond(429, "", "Retry-After", "9999"), 3, 1, true},
		"on a wrong key":          {respond(401, ""), 3, 1, true},
		"not on a bad request":    {respond(400, ""), 3, 1, false},
		"not on overflow":         {respond(500, "exceeds the available context size"), 3, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			first, spare := newProvider(t, test.reply), newProvider(t, say("spare"))
			main, dead := first.model(), first.model()
			main.RetryCount, main.APIKey, main.Vision, main.Fallback = test.retryCount, "first-key", true, []string{"dead", "spare"}
			dead.BaseURL = deadAddress()
			var notices []string
			req := noting(about(llm.Message{Role: llm.RoleUser, Images: []llm.Image{png}}), &notices)
			reply, err := newClient(t, main, map[string]config.Model{"dead": dead, "spare": spare.model()}).Chat(t.Context(), req)
			equal(t, len(first.all()), test.requests)
			equal(t, err == nil, test.fallsBack)
			if test.fallsBack {
				equal(t, reply.Message.Content, "spare")
				mentions(t, notices, "Trying m at "+spare.url)
				equal(t, spare.last().Header.Get("Authorization"), "")
				mentions(t, spare.last().raw, "cannot see")
			}
		})
	}
}

func TestWhenAllModelsFailEachIsNamedOnce(t *testing.T) {
	first, second := newProvider(t, respond(500, "one")), newProvider(t, respond(400, "two"))
	a := first.model()
	a.Fallback = []string{"a", "b"}
	req := hello()
	req.Model = "a"
	_, err := newClient(t, a, map[string]config.Model{"a": a, "b": second.model()}).Chat(t.Context(), req)
	mentions(t, err, first.url, "one", second.url, "two")
	equal(t, errors.Is(err, llm.ErrUnavailable), true)
	equal(t, len(first.all()), 1)
}

func TestAnUnreachableModelIsExplained(t *testing.T) {
	address := deadAddress()
	model := config.Model{BaseURL: strings.Replace(address, "//", "//me:hunter22@", 1) + "?key=query-secret", Model: "m", Timeout: time.Minute}
	_, err := newClient(t, model, nil).Chat(t.Context(), hello())
	mentions(t, err, "the model m at "+address+" cannot be reached", "refused", "To connect a model", "base_url", "MCP_AGENT_BASE_URL")
	equal(t, errors.Is(err, llm.ErrUnavailable), true)
	equal(t, strings.Contains(err.Error(), "hunter22") || strings.Contains(err.Error(), "query-secret"), false)
}

func TestAProvidersWordsAreMadeSafeToShow(t *testing.T) {
	message := "key sk-1234, token header-secret, query-secret \x1b[2J\n" + strings.Repeat("长", 5000)
	p := newProvider(t, respond(401, `{"error":{"message":`+quote(message)+`}}`))
	_, err := p.client(func(m *config.Model) {
		m.BaseURL += "?key=query-secret"
		m.APIKey, m.Headers = "sk-1234", map[string]string{"X-Token": "Bearer header-secret"}
	}).Chat(t.Context(), hello())
	mentions(t, err, "key [hidden], token [hidden], [hidden] [2J 长")
	equal(t, len(err.Error()) < 1000, true)
}

func TestOverflowIsRecognised(t *testing.T) {
	for want, replies := range map[bool][]http.HandlerFunc{
		true: {
			respond(400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`),
			respond(400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`),
			respond(500, "the request exceeds the available context size, try increasing it"),
			respond(200, `data: {"error":{"code":500,"message":"Context size has been exceeded."}}`),
			respond(400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`),
			respond(400, `{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`),
			respond(413, "<html>"),
		},
		false: {
			respond(429, "Rate limit on tokens: reduce the context length"),
			respond(500, "context deadline exceeded"),
		},
	} {
		for _, reply := range replies {
			_, err := newProvider(t, reply).client().Chat(t.Context(), hello())
			if errors.Is(err, llm.ErrOverflow) != want || errors.Is(err, llm.ErrUnavailable) == want {
				t.Errorf("overflow should be %v: %v", want, err)
			}
		}
	}
}

func TestASilentlyCutPromptIsReportedOnce(t *testing.T) {
	p := newProvider(t, respond(200, `{"choices":[{"message":{"content":"Hi"}}],"usage":{"prompt_tokens":4096,"completion_tokens":1}}`))
	client := p.client()
	var notices []string
	mustChat(t, client, noting(about(user(strings.Repeat("word", 5000))), &notices))
	equal(t, len(notices), 0)
	long := noting(about(user(strings.Repeat("中", 10_000))), &notices)
	mustChat(t, client, long)
	mustChat(t, client, long)
	equal(t, len(notices), 1)
	mentions(t, notices, "only 4096 of about 10004", "OLLAMA_CONTEXT_LENGTH")
}
