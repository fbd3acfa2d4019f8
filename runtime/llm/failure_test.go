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

func TestFailuresAreExplained(t *testing.T) {
	const openAIQuota = `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota, please check your plan and billing details.`
	for name, test := range map[string]struct {
		reply  http.HandlerFunc
		want   error
		remedy string
	}{
		"Anthropic's credit":  {respond(400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the API."}}`), llm.ErrUnavailable, "quota or credit is spent"},
		"DashScope's arrears": {respond(400, `{"error":{"code":"Arrearage","message":"Access denied."}}`), llm.ErrUnavailable, "quota or credit is spent"},
		"OpenAI's quota":      {respond(429, openAIQuota+`"}}`), llm.ErrUnavailable, "quota or credit is spent"},
		"DashScope's rate":    {respond(429, openAIQuota+` See https://help.aliyun.com/zh/model-studio/error-code#token-limit"}}`), llm.ErrUnavailable, "rate limit"},
		"DashScope's older":   {respond(429, `{"error":{"code":"insufficient_quota","message":"Allocated quota exceeded."}}`), llm.ErrUnavailable, "rate limit"},
		"Ollama's context":    {respond(500, `{"error":{"message":"Jinja Exception: No user query found in messages."}}`), llm.ErrOverflow, "OLLAMA_CONTEXT_LENGTH"},
		"DashScope's filter":  {respond(400, `{"error":{"code":"data_inspection_failed","message":"Input data may contain inappropriate content."}}`), llm.ErrRefused, "inappropriate"},
		"moderation":          {respond(403, `{"error":{"code":403,"message":"Your input was flagged for violence."}}`), llm.ErrRefused, "flagged"},
		"an unknown reason":   {respond(400, `{"error":{"message":"No."}}`), llm.ErrRejected, "No."},
		"an unknown model":    {respond(404, `{"error":{"message":"No."}}`), llm.ErrNotFound, "Check model"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProvider(t, test.reply)
			reply, err := p.client().Chat(t.Context(), hello())
			mentions(t, err, test.remedy)
			for _, kind := range []error{llm.ErrUnavailable, llm.ErrOverflow, llm.ErrRefused, llm.ErrRejected, llm.ErrEmpty, llm.ErrNotFound} {
				equal(t, errors.Is(err, kind), errors.Is(test.want, kind))
			}
			equal(t, []any{len(p.all()), reply.Usage}, []any{1, llm.Usage{}})
		})
	}
}

func TestARejectedSchemaNamesItsTool(t *testing.T) {
	for _, words := range []string{"tools.1.custom.input_schema: invalid", "Invalid 'tools[1].function'", "* tools[0].function_declarations[1].parameters: no"} {
		req := hello()
		req.Tools = llm.EncodeTools([]llm.ToolSpec{{Name: "fine"}, {Name: "odd"}})
		_, err := newProvider(t, respond(400, `{"error":{"message":"`+words+`"}}`)).client().Chat(t.Context(), req)
		mentions(t, err, "the tool odd", "denied_tools")
	}
}

func TestAnEmptyReplyIsAskedAgainThenElsewhere(t *testing.T) {
	for _, nothing := range []http.HandlerFunc{say(""), say(" \n"), document(`{"content":null,"reasoning_content":"hm"}`), stream(text("<think>hm"))} {
		p, req := newProvider(t, nothing, say("Hi")), hello()
		reply := mustChat(t, p.client(), req)
		equal(t, []any{reply.Message.Content, reply.Usage.Calls, len(req.History.Messages())}, []any{"Hi", 2, 1})
		mentions(t, p.last().raw, "Your reply was empty")

		first, spare := newProvider(t, nothing), newProvider(t, nothing)
		main := first.model()
		main.Fallback, main.RetryCount = []string{"spare"}, -1
		reply, err := newClient(t, main, map[string]config.Model{"spare": spare.model()}).Chat(t.Context(), hello())
		equal(t, []any{errors.Is(err, llm.ErrEmpty), len(first.all()), len(spare.all()), reply.Usage.Calls}, []any{true, 2, 2, 4})
	}
}

func TestAStreamThatWritesNothingEnds(t *testing.T) {
	for name, filler := range map[string]string{
		"comments": ": keep-alive\n\n", "empty deltas": events("{}", text(""), piece(`"index":0,`, "", "")), "spaces": events(text(" ")), "blank lines": "\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
				for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
					io.WriteString(w, filler)
					w.(http.Flusher).Flush()
				}
			})
			_, err := p.client(func(m *config.Model) { m.Timeout = 500 * time.Millisecond }).Chat(t.Context(), hello())
			equal(t, errors.Is(err, llm.ErrUnavailable) && strings.Contains(err.Error(), "timed out"), true)
		})
	}
}
