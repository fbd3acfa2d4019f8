package llm_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

func TestThinkTagsAreRemovedHoweverTheyAreSplit(t *testing.T) {
	for _, test := range []struct{ sent, answer, reasoning string }{
		{"<think>x</think>Hi", "Hi", "x"},
		{"\n<think>a < b </t</think>\n\nHi", "Hi", "a < b </t"},
		{"</think>Hi", "Hi", ""},
		{"<think>a</thi</think>Hi", "Hi", "a</thi"},
		{"<thought>x</thought>Hi", "Hi", "x"},
		{"<thinking>x</think></thinking>Hi", "Hi", "x</think>"},
		{"[THINK]x[/THINK]Hi", "Hi", "x"},
		{"<|channel>thought\nx<channel|>Hi", "Hi", "\nx"},
		{"x\n</think>\n\nHi", "Hi", "x"},
		{"x</think>\nHi", "Hi", "x"},
		{"It ends with </think>\nand goes on.", "It ends with </think>\nand goes on.", ""},
		{"So:\n```\n</think>\n```", "So:\n```\n</think>\n```", ""},
		{"So:\n<think>\nx\n</think>\nHi", "So:\n<think>\nx\n</think>\nHi", ""},
		{"[1] is a link", "[1] is a link", ""},
		{"<think>a</think><think>b</think> Hi", "Hi", "ab"},
		{"a < b", "a < b", ""},
		{"<thead>", "<thead>", ""},
		{"<thi", "<thi", ""},
		{"    indented", "    indented", ""},
		{"Write <think>x</think> to think.", "Write <think>x</think> to think.", ""},
	} {
		replies := []http.HandlerFunc{say(test.sent)}
		for i := range len(test.sent) {
			replies = append(replies, stream(text(test.sent[:i]), text(test.sent[i:])))
		}
		client := newProvider(t, replies...).client()
		for range replies {
			var shown, thought string
			req := hello()
			req.OnText, req.OnReasoning = func(s string) { shown += s }, func(s string) { thought += s }
			req.OnDiscard = func() { shown, thought = "", "" }
			message := mustChat(t, client, req).Message
			equal(t, []string{message.Content, shown, message.Reasoning, thought}, []string{test.answer, test.answer, test.reasoning, test.reasoning})
		}
	}
}

func TestRepliesThatAreWhole(t *testing.T) {
	hi := events(text("H"), text("i"))
	whole := `{"choices":[{"message":{"content":"Hi"}}]}`
	for name, body := range map[string]string{
		"finish reason only":      hi + finish("stop"),
		"DONE only":               hi + done,
		"no last newline":         hi + strings.TrimSpace(finish("stop")),
		"CRLF and a BOM":          "\uFEFF" + strings.ReplaceAll(hi+done, "\n", "\r\n"),
		"no spaces or blanks":     strings.NewReplacer("data: ", "data:", "\n\n", "\n").Replace(hi + done),
		"many comments":           strings.Repeat(": keep-alive\n\n", 50_000) + hi + ": ping\n\n" + done,
		"other fields":            "retry: 5\nid: 1\nevent: ping\ndata: ping\n\nevent: message\n" + hi + done,
		"event of several lines":  "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"Hi\"}}]}\n\n" + done,
		"null error, no choices":  "data: {\"error\":null,\"choices\":[]}\n\n" + hi + done,
		"odd usage":               hi + `data: {"usage":{"prompt_tokens":"3"}}` + "\n\n" + done,
		"document":                whole,
		"document after blanks":   "\n\n \n" + whole,
		"document in an event":    "data: " + whole + "\n\n" + done,
		"refusal":                 `{"choices":[{"message":{"content":null,"refusal":"Hi"}}]}`,
		"further choices ignored": `{"choices":[{"index":0,"message":{"content":"Hi"}},{"index":1,"message":{"content":"Ho"}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, mustChat(t, newProvider(t, respond(200, body)).client(streaming), hello()).Message.Content, "Hi")
		})
	}
}

func TestFailuresInsideASuccess(t *testing.T) {
	begun := events(text("so"), piece(`"id":"x",`, "rm", `{"path":"a"}`))
	for name, test := range map[string]struct {
		body, want  string
		unavailable bool
	}{
		"error chunk":           {begun + `data: {"id":"1","error":{"message":"GPU fell over"}}` + "\n\n" + done, "GPU fell over", true},
		"error after a comment": {": wait\n\n" + `data: {"error":"no capacity"}` + "\n\n", "no capacity", true},
		"error event":           {begun + "event: error\ndata: {\"message\":\"overloaded\"}\n\n", "overloaded", true},
		"error field":           {begun + "error: {\"code\":500,\"message\":\"slot died\"}\n\n" + done, "slot died", true},
		"bare error":            {begun + `{"error":{"message":"upstream left"}}`, "upstream left", true},
		"error in a choice":     {begun + `data: {"choices":[{"error":{"message":"upstream left"},"finish_reason":"error"}]}` + "\n\n", "upstream left", true},
		"error after finish":    {begun + finish("stop") + `data: {"error":{"message":"late"}}` + "\n\n", "late", true},
		"finish reason":         {begun + finish("error") + done, "ended with the reason error", true},
		"empty body":            {"", "empty", true},
		"only DONE":             {done, "empty", true},
		"only comments":         {": wait\n\n", "closed before", true},
		"no end marker":         {begun, "closed before", true},
		"cut inside a line":     {begun + `data: {"choices":[{"del`, "closed before", true},
		"garbled event":         {begun + "data: {\"choi\n\n" + finish("stop"), "not valid JSON", true},
		"error document":        {`{"error":{"message":"bad tools","code":400}}`, "bad tools", false},
		"list of errors":        {`[{"error":{"message":"quota","code":503}}]`, "quota", true},
		"foreign document":      {`{"code":1002,"msg":"no such app"}`, "no such app", true},
		"no choices":            {`{"choices":[]}`, "choices", true},
		"cut document":          {`{"choices":[{"message":{"content":"so`, "not valid JSON", true},
		"plain text":            {"Ollama is running", "Ollama is running", true},
		"web page":              {"<!doctype html><p>Welcome", "base_url", false},
		"content filter":        {finish("content_filter") + done, "content filter", false},
		"huge":                  {`{"choices":"` + strings.Repeat("x", 33<<20), "32 MiB", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider(t, respond(200, test.body))
			reply, err := p.client(streaming).Chat(t.Context(), hello())
			mentions(t, err, test.want, p.url)
			equal(t, errors.Is(err, llm.ErrUnavailable), test.unavailable)
			equal(t, reply.Message, llm.Message{})
			if strings.HasPrefix(test.body, begun) {
				equal(t, []any{reply.Partial, reply.Usage.Calls}, []any{"so", 1})
			}
		})
	}
}

func TestADroppedConnectionIsUnavailable(t *testing.T) {
	p := newProvider(t, func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, events(text("so")))
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	_, err := p.client(streaming).Chat(t.Context(), hello())
	mentions(t, err, "broke off")
	equal(t, errors.Is(err, llm.ErrUnavailable), true)
}

func TestUsageIsReportedOrEstimated(t *testing.T) {
	usage := `data: {"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":7}}` + "\n\n"
	p := newProvider(t, respond(200, events(text("Hi"))+finish("length")+usage+done), say(strings.Repeat("word", 50)))
	reply := mustChat(t, p.client(streaming), hello())
	equal(t, reply.Usage, llm.Usage{PromptTokens: 11, CompletionTokens: 7, Calls: 1, Unpriced: 1})
	equal(t, reply.Truncated, true)
	equal(t, mustChat(t, p.client(), about(user(strings.Repeat("中", 100)))).Usage, llm.Usage{PromptTokens: 104, CompletionTokens: 54, Calls: 1, Unpriced: 1})
}

func TestTextArrivesBeforeTheReplyEnds(t *testing.T) {
	seen := make(chan string, 2)
	p := newProvider(t, func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, events(text("echo")))
		w.(http.Flusher).Flush()
		io.WriteString(w, events(text(<-seen))+done)
	})
	req := hello()
	req.OnText = func(s string) { seen <- s }
	equal(t, mustChat(t, p.client(streaming), req).Message.Content, "echoecho")
}

func TestSilenceFailsACall(t *testing.T) {
	for _, beginning := range []string{"", events(text("so")), `{"choices":`} {
		p := newProvider(t, stall(beginning))
		_, err := p.client(func(m *config.Model) { m.Timeout = 100 * time.Millisecond }).Chat(t.Context(), hello())
		mentions(t, err, "100ms of silence", "raise timeout", p.url)
		equal(t, errors.Is(err, llm.ErrUnavailable), true)
	}
}

func TestCommentsKeepACallAlivePastTheTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	p := newProvider(t, func(w http.ResponseWriter, _ *http.Request) {
		for start := time.Now(); time.Since(start) < timeout*3/2; time.Sleep(20 * time.Millisecond) {
			io.WriteString(w, ": keep-alive\n\n")
			w.(http.Flusher).Flush()
		}
		io.WriteString(w, events(text("Hi"))+done)
	})
	equal(t, mustChat(t, p.client(func(m *config.Model) { m.Timeout = timeout }), hello()).Message.Content, "Hi")
}

func TestAWholeReplyDoesNotWaitForTheServerToClose(t *testing.T) {
	t.Parallel()
	for _, end := range []string{done, finish("stop")} {
		client := newProvider(t, stall(events(text("Hi"))+end)).client(func(m *config.Model) { m.Timeout = time.Hour })
		equal(t, mustChat(t, client, hello()).Message.Content, "Hi")
	}
}
