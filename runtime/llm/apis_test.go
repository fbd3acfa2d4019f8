package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/testdata/harness"
)

// strict is a fake of one provider, and a client of it.
type strict struct {
	*harness.Model
	client *llm.Client
}

func imitate(t *testing.T, provider harness.Provider, changes ...func(*config.Model)) strict {
	fake := harness.NewModel(t).Imitate(provider)
	model := config.Model{BaseURL: fake.URL, API: provider.API(), Model: harness.PricedModel, APIKey: "the-key", Timeout: time.Minute}
	if provider.API() == "chat" {
		model.Model = string(provider)
	}
	for _, change := range changes {
		change(&model)
	}
	return strict{fake, newClient(t, model, nil)}
}

func (s strict) last() harness.Request { return s.Requests()[len(s.Requests())-1] }

func (s strict) brokenRules() (rules []string) {
	for _, refusal := range s.Refusals() {
		rules = append(rules, refusal.Rule)
	}
	return rules
}

// round has the model think and call f, and adds that to the history as the store would give it back, with a result.
func (s strict) round(t *testing.T, req llm.Request) llm.Message {
	t.Helper()
	s.Script(harness.Reply{Reasoning: "Let me think.", Text: "One moment.", Calls: []harness.Call{{Name: "f", Arguments: `{"a":"中"}`}}})
	var stored llm.Message
	harness.Check(t, json.Unmarshal([]byte(quote(mustChat(t, s.client, req).Message)), &stored))
	req.History.Append(stored)
	req.History.Append(result(stored.ToolCalls[0].ID, "done"))
	return stored
}

func withTools(req llm.Request) llm.Request {
	req.System, req.Tools = "Be brief.", llm.EncodeTools([]llm.ToolSpec{{Name: "f", Schema: []byte(inObject(`"a":{"type":"string"}`))}})
	return req
}

func onAPI(api string) func(*config.Model) { return func(m *config.Model) { m.API = api } }
func effort(level string) func(*config.Model) {
	return func(m *config.Model) { m.ReasoningEffort = level }
}

// eachAPI runs a test on the three APIs, streamed and not.
func eachAPI(t *testing.T, test func(*testing.T, strict)) {
	for api, provider := range map[string]harness.Provider{"chat": harness.DeepSeek, "responses": harness.OpenAI, "anthropic": harness.Anthropic} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprint(api, "/stream=", stream), func(t *testing.T) {
				test(t, imitate(t, provider, onAPI(api), seeing, func(m *config.Model) { m.Stream, m.Model = stream, harness.PricedModel }))
			})
		}
	}
}

func TestEachAPICarriesTextReasoningImagesAndCalls(t *testing.T) {
	eachAPI(t, func(t *testing.T, s strict) {
		picture := llm.Image{MIME: "image/png", Data: pngOf(4, 4)}
		req := withTools(about(llm.Message{Role: llm.RoleUser, Content: "look", Images: []llm.Image{picture}}))
		var shown, thought string
		req.OnText, req.OnReasoning = func(s string) { shown += s }, func(s string) { thought += s }
		message := s.round(t, req)
		equal(t, []string{message.Content, shown, message.Reasoning, thought}, []string{"One moment.", "One moment.", "Let me think.", "Let me think."})
		equal(t, describe(message.ToolCalls), []string{`f {"a":"中"}`})

		req.History.Append(assistant("", "shot"))
		req.History.Append(llm.Message{Role: llm.RoleTool, ToolCallID: "shot", Images: []llm.Image{picture}, Failed: true})
		s.Script(harness.Say("Seen."))
		equal(t, mustChat(t, s.client, req).Message.Content, "Seen.")
		sent := s.last()
		equal(t, []any{sent.System(), sent.Tools, len(sent.Messages[1].Images), len(sent.Last().Images)}, []any{"Be brief.", []string{"f"}, 1, 1})
		equal(t, []string{sent.Messages[2].Content, sent.Messages[2].Calls[0].ID, sent.Messages[3].Content}, []string{"One moment.", message.ToolCalls[0].ID, "done"})
		mentions(t, sent.Body, "Let me think.")
		mentions(t, sent.Header.Get("Authorization")+sent.Header.Get("X-Api-Key"), "the-key")
		equal(t, mentionsOneOf(s.brokenRules(), "order", "ids", "signature", "image"), false)
	})
}

func TestEachAPITellsACutReplyFromAWholeOne(t *testing.T) {
	eachAPI(t, func(t *testing.T, s strict) {
		s.Script(harness.Reply{Text: "So far", Calls: []harness.Call{{Name: "f", Arguments: "{}"}}, Cut: true})
		reply, err := s.client.Chat(t.Context(), withTools(hello()))
		equal(t, []any{errors.Is(err, llm.ErrUnavailable), reply.Message.ToolCalls == nil}, []any{true, true})
		if s.last().Stream {
			equal(t, []any{reply.Partial, reply.Usage.Cost > 0}, []any{"So far", true})
		}

		s.Script(harness.Reply{Text: "So far", Calls: []harness.Call{{Name: "f", Arguments: `{"a":"x`}}, Truncated: true})
		reply = mustChat(t, s.client, withTools(hello()))
		equal(t, []any{reply.Truncated, describe(reply.Message.ToolCalls)}, []any{true, []string{"f {} broken"}})
	})
}

func TestEachAPIReportsRefusedContentAndNeverSendsItAgain(t *testing.T) {
	eachAPI(t, func(t *testing.T, s strict) {
		for _, message := range []llm.Message{user(harness.Forbidden), user(harness.Forbidden), {Role: llm.RoleUser, Images: []llm.Image{png}}} {
			_, err := s.client.Chat(t.Context(), about(message))
			equal(t, errors.Is(err, llm.ErrRefused), true)
		}
		equal(t, s.brokenRules(), []string{"filter", "image"})
	})
}

func TestEachAPIIsCachedAndItsCostIsTheBill(t *testing.T) {
	eachAPI(t, func(t *testing.T, s strict) {
		req := withTools(about(user(strings.Repeat("A long question. ", 1000))))
		var total llm.Usage
		req.OnUsage = func(model string, usage llm.Usage) {
			equal(t, model, harness.PricedModel)
			total.Add(usage)
		}
		s.round(t, req)
		// More blocks than the cache looks back over.
		wide := harness.Reply{Reasoning: "Many.", Calls: slices.Repeat([]harness.Call{{Name: "f", Arguments: "{}"}}, 30)}
		s.Script(wide)
		message := mustChat(t, s.client, req).Message
		req.History.Append(message)
		for _, call := range message.ToolCalls {
			req.History.Append(result(call.ID, "done"))
		}
		before := s.Bill()
		s.round(t, req)
		bill := s.Bill()
		equal(t, []int{total.Calls, total.PromptTokens, total.CachedTokens, total.CacheWriteTokens, total.CompletionTokens, total.Unpriced},
			[]int{bill.Calls, bill.Input, bill.Cached, bill.Written, bill.Output, 0})
		equal(t, math.Abs(total.Cost-bill.Dollars) < 1e-9, true)
		equal(t, before.Cached > 4000, true)
		if s.last().API != "responses" { // which has no marks to set
			equal(t, bill.Cached-before.Cached, before.Written)
		}
	})
}

func TestASummaryIsNotWrittenToTheCache(t *testing.T) {
	s := imitate(t, harness.Anthropic)
	s.Script(harness.Say("Short."))
	_, usage, err := s.client.Summarise(t.Context(), llm.Request{}, []llm.Message{user(strings.Repeat("word ", 2000))})
	equal(t, []any{err, usage.CacheWriteTokens, usage.Cost > 0}, []any{nil, 0, true})
}

func TestAnyModelTakesOverAnyOtherInTheMiddleOfATurn(t *testing.T) {
	for _, first := range harness.Providers {
		for _, second := range harness.Providers {
			t.Run(fmt.Sprint(first, " to ", second), func(t *testing.T) {
				req := withTools(hello())
				a, b := imitate(t, first, effort("low")), imitate(t, second, effort("low"), streaming)
				for _, s := range []strict{a, a, b, b, a, b} {
					s.round(t, req)
				}
				for _, s := range []strict{a, b} {
					rules := s.brokenRules()
					equal(t, len(rules) <= 1 && !mentionsOneOf(rules, "order", "ids", "signature"), true)
				}
			})
		}
	}
}

func mentionsOneOf(list []string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
}

func TestSignedReasoningGoesBackOnlyWhileItsSignatureHolds(t *testing.T) {
	for name, change := range map[string]func(*llm.Request){
		"nothing":           func(req *llm.Request) { req.History = llm.NewHistory(req.History.Messages()) },
		"the system prompt": func(req *llm.Request) { req.System += " Really." },
		"the tools":         func(req *llm.Request) { req.Tools = llm.EncodeTools([]llm.ToolSpec{{Name: "f"}, {Name: "g"}}) },
		"an earlier message": func(req *llm.Request) {
			req.History = llm.NewHistory(append([]llm.Message{user("summary")}, req.History.Messages()[1:]...))
		},
		"the reply itself": func(req *llm.Request) {
			messages := slices.Clone(req.History.Messages())
			messages[1].Content = "Edited."
			req.History = llm.NewHistory(messages)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, req := imitate(t, harness.Anthropic), withTools(hello())
			s.round(t, req)
			change(&req)
			s.round(t, req)
			s.round(t, req)
			want := map[bool]int{true: 2, false: 1}[name == "nothing"]
			equal(t, []any{strings.Count(s.last().Body, `"signature"`), s.brokenRules()}, []any{want, []string(nil)})
		})
	}
}

func TestRefusedSignaturesAreNeverSentAgain(t *testing.T) {
	for provider, api := range map[harness.Provider]string{harness.Anthropic: "anthropic", harness.OpenAI: "responses", harness.Gemini: "chat"} {
		t.Run(api, func(t *testing.T) {
			s, req := imitate(t, provider, onAPI(api)), withTools(hello())
			s.round(t, req)
			s.ChangeAccount()
			s.round(t, req)
			refused := len(s.Refusals())
			equal(t, s.brokenRules()[0], "signature")
			req.History = llm.NewHistory(req.History.Messages()) // as after a restart
			s.round(t, req)
			equal(t, len(s.Refusals()), refused)
			if api != "chat" {
				equal(t, strings.Count(s.last().Body, "Let me think."), 1)
			}
		})
	}
}

func TestMessagesOfFormat3AreReadWhole(t *testing.T) {
	const stored = `{"role":"assistant","content":"Hm.","images":[{"mime":"image/png","data":"UE5H"}],` +
		`"tool_calls":[{"id":"call_1","name":"f","arguments":"{}","broken":"No.","extra_content":{"google":{"thought_signature":"s"}}}],` +
		`"tool_call_id":"x","reasoning":"r","reasoning_field":"reasoning_content","reasoning_details":[{"type":"reasoning.text"}]}`
	var message llm.Message
	harness.Check(t, json.Unmarshal([]byte(stored), &message))
	equal(t, quote(message), stored)
	p := newProvider(t, say("Hi"))
	mustChat(t, p.client(), about(user("go"), message))
	mentions(t, p.last().raw, `"id":"call_1"`, `"reasoning_content":"r"`, `"thought_signature":"s"`, "reasoning.text")

	for _, provider := range harness.Providers {
		s := imitate(t, provider)
		s.round(t, withTools(about(user("go"), message)))
	}
}

func TestTheAPIFollowsTheAddress(t *testing.T) {
	extra := map[string]any{"seed": 1}
	for want, model := range map[string]config.Model{
		"responses https://api.openai.com/v1/responses":       {BaseURL: "https://api.openai.com/v1"},
		"anthropic https://api.anthropic.com/v1/messages":     {BaseURL: "https://api.anthropic.com/v1"},
		"anthropic https://API.anthropic.com:443/v1/messages": {BaseURL: "https://API.anthropic.com:443"},
		"chat https://api.openai.com/v1/chat/completions":     {BaseURL: "https://api.openai.com/v1", ExtraBody: extra},
		"chat https://api.anthropic.com/v1/chat/completions":  {BaseURL: "https://api.anthropic.com/v1", API: "chat"},
		"chat https://api.openai.com.test/chat/completions":   {BaseURL: "https://api.openai.com.test"},
		"anthropic https://a.test/anthropic/v1/messages":      {BaseURL: "https://a.test/anthropic", API: "anthropic", ExtraBody: extra},
		"anthropic https://b.test/v1/messages":                {BaseURL: "https://b.test/v1/messages"},
		"responses https://c.test/v1/responses":               {BaseURL: "https://c.test/v1/responses/"},
	} {
		got, err := llm.Route(model)
		equal(t, []any{got, err}, []any{want, nil})
	}
}

func TestAServerThatNamesResponsesIsAskedThere(t *testing.T) {
	s := imitate(t, harness.OpenAI, func(m *config.Model) {
		m.ExtraBody = map[string]any{"reasoning_effort": "high", "max_completion_tokens": 99}
	})
	req := withTools(hello())
	req.Session = "telegram/4242"
	s.round(t, req)
	s.round(t, req)
	sent := s.last()
	equal(t, []any{s.brokenRules(), sent.API, sent.Get("reasoning.effort").Str, sent.Get("max_output_tokens").Raw}, []any{[]string{"api"}, "responses", "high", "99"})
	equal(t, []any{len(sent.Get("prompt_cache_key").Str), strings.Contains(sent.Body, "4242")}, []any{32, false})
	mentions(t, sent.Body, `"encrypted_content"`, `"phase":"commentary"`)
}

func TestAGatewayThatOnlyNamesResponsesGetsNoReasoning(t *testing.T) {
	p := newProvider(t, respond(400, `{"error":{"message":"To use function tools, use /v1/responses or set reasoning_effort to 'none'."}}`), respond(404, ""), say("Hi"))
	client := p.client()
	mustChat(t, client, withTools(hello()))
	mustChat(t, client, withTools(hello()))
	equal(t, []any{len(p.all()), p.last().URL.Path, p.last().fields["reasoning_effort"]}, []any{4, "/v1/chat/completions", "none"})
}

func TestReasoningEffortTakesEachAPIsForm(t *testing.T) {
	for _, test := range []struct {
		provider          harness.Provider
		api, effort, want string
	}{
		{harness.Gemini, "chat", "low", `["low"]`},
		{harness.OpenAI, "responses", "high", `[{"effort":"high","summary":"auto"}]`},
		{harness.OpenAI, "responses", "", `[]`},
		{harness.Anthropic, "anthropic", "max", `[{"type":"adaptive","display":"summarized"},{"effort":"max"}]`},
		{harness.Anthropic, "anthropic", "none", `[{"type":"disabled"}]`},
		{harness.OlderAnthropic, "anthropic", "low", `[{"type":"enabled","budget_tokens":2048}]`},
	} {
		s := imitate(t, test.provider, onAPI(test.api), effort(test.effort))
		s.round(t, withTools(hello()))
		equal(t, s.last().Get("[reasoning_effort,reasoning,thinking,output_config]").Raw, test.want)
	}
}

func TestARefusedSettingIsDroppedWithANotice(t *testing.T) {
	s := imitate(t, harness.Anthropic, func(m *config.Model) { m.Temperature = new(0.2) })
	var notices []string
	req := noting(withTools(hello()), &notices)
	s.round(t, req)
	s.round(t, req)
	equal(t, []int{len(s.Refusals()), len(notices)}, []int{1, 1})
	mentions(t, notices, "temperature")
}

func TestAnErrorThatOnlyQuotesAParameterTeachesNothing(t *testing.T) {
	bad := respond(400, `{"error":{"message":"cannot parse: what is the temperature?"}}`)
	p := newProvider(t, bad, bad, say("Hi"))
	client := p.client(func(m *config.Model) { m.Temperature = new(0.2) })
	_, err := client.Chat(t.Context(), hello())
	equal(t, errors.Is(err, llm.ErrRejected), true)
	mustChat(t, client, hello())
	equal(t, p.last().fields["temperature"], any(0.2))
}

func TestRepliesOfTheOtherAPIsThatFail(t *testing.T) {
	event := func(data string) string { return "data: " + data + "\n\n" }
	const start = `{"type":"message_start","message":{"content":[],"usage":{"input_tokens":7}}}`
	for name, test := range map[string]struct {
		api, body string
		want      error
	}{
		"overloaded":      {"anthropic", event(start) + "event: error\n" + event(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), llm.ErrUnavailable},
		"stray delta":     {"anthropic", event(start) + event(`{"type":"content_block_delta","index":3,"delta":{"text":"a"}}`), llm.ErrUnavailable},
		"another API":     {"anthropic", `{"choices":[{"message":{"content":"Hi"}}]}`, llm.ErrUnavailable},
		"empty refusal":   {"anthropic", `{"type":"message","content":[],"stop_reason":"refusal"}`, llm.ErrRefused},
		"failed":          {"responses", event(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"boom"}}}`), llm.ErrUnavailable},
		"too long":        {"responses", event(`{"type":"error","code":"context_length_exceeded","message":"Too much."}`), llm.ErrOverflow},
		"still queued":    {"responses", `{"status":"queued","output":[]}`, llm.ErrUnavailable},
		"filtered":        {"responses", `{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[]}`, llm.ErrRefused},
		"reasoning alone": {"responses", `{"status":"completed","output":[{"type":"reasoning","summary":[{"text":"hm"}]}]}`, llm.ErrEmpty},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := llm.ReadReply(test.api, strings.NewReader(test.body), llm.Request{})
			equal(t, errors.Is(err, test.want), true)
		})
	}
}

func TestReasoningThatTheServerCannotFindIsLeftOutWithTheIDs(t *testing.T) {
	reply, err := llm.ReadReply("responses", strings.NewReader(`{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[]},
		{"type":"message","id":"msg_1","phase":"final_answer","content":[{"type":"output_text","text":"Hi"}]}]}`), llm.Request{})
	equal(t, err, nil)
	sameJSON(t, reply.Message.Native.Items, `[{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"Hi"}]}]`)
}

func TestAStoppedReplyKeepsItsTextAndItsCost(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req := hello()
	req.OnText = func(string) { cancel() }
	reply, err := newProvider(t, stall(events(text("So far")))).client(func(m *config.Model) { m.Model = "gpt-5" }).Chat(ctx, req)
	equal(t, []any{err, reply.Partial, reply.Usage.Calls, reply.Usage.Cost > 0}, []any{context.Canceled, "So far", 1, true})
}

func TestModelsAreListed(t *testing.T) {
	eachAPI(t, func(t *testing.T, s strict) {
		names, err := s.client.ListModels(t.Context(), "")
		equal(t, []any{names, err}, []any{[]string{"qwen3.5"}, nil})
	})
	_, err := newClient(t, config.Model{BaseURL: deadAddress() + "?key=query-secret", Timeout: time.Minute}, nil).ListModels(t.Context(), "")
	equal(t, err != nil && !strings.Contains(err.Error(), "query-secret"), true)
}
