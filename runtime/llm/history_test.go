package llm_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

var png = llm.Image{MIME: "image/png", Data: []byte("PNG")}

func outline(messages []map[string]any) (lines []string) {
	for _, m := range messages {
		lines = append(lines, fmt.Sprint(m["role"], ":", m["content"]))
	}
	return lines
}

func TestHistoriesAreRepaired(t *testing.T) {
	const missing = "tool:The call was interrupted, and its outcome is unknown."
	const goOn, noAnswer = "user:(Go on.)", "assistant:(I gave no answer here.)"
	for name, test := range map[string]struct {
		messages []llm.Message
		want     []string
	}{
		"empty result":    {[]llm.Message{assistant("", "a"), result("a", "")}, []string{goOn, "assistant:", "tool:"}},
		"empty assistant": {[]llm.Message{user("a"), {Role: llm.RoleAssistant, Reasoning: "hm", ReasoningField: "reasoning"}, assistant(" \n"), user("b")}, []string{"user:a", noAnswer, "user:b"}},
		"empty user":      {[]llm.Message{user("")}, []string{"user:(empty message)"}},
		"missing result":  {[]llm.Message{assistant("", "a", "b"), result("b", "B"), user("next")}, []string{goOn, "assistant:", "tool:B", missing, noAnswer, "user:next"}},
		"missing at end":  {[]llm.Message{assistant("", "a")}, []string{goOn, "assistant:", missing}},
		"stray results":   {[]llm.Message{result("gone", "x"), assistant("", "a"), result("a", "A"), result("a", "again")}, []string{goOn, "assistant:", "tool:A"}},
		"late result":     {[]llm.Message{assistant("", "a"), user("stop"), result("a", "A")}, []string{goOn, "assistant:", missing, noAnswer, "user:stop"}},
		"system summary":  {[]llm.Message{{Role: llm.RoleSystem, Content: "summary"}, user("a")}, []string{"user:summary", noAnswer, "user:a"}},
		"two answers":     {[]llm.Message{user("a"), assistant("b"), assistant("c")}, []string{"user:a", "assistant:b", goOn, "assistant:c", goOn}},
		"invalid UTF-8":   {[]llm.Message{user("a\xe4\xb8")}, []string{"user:a\uFFFD\uFFFD"}},
	} {
		t.Run(name, func(t *testing.T) {
			p, req := newProvider(t, say("Hi")), about(test.messages...)
			req.System = "rules"
			mustChat(t, p.client(), req)
			equal(t, outline(p.last().messages), append([]string{"system:rules"}, test.want...))
			equal(t, req.History.Messages(), test.messages)
		})
	}
}

// The provider checks each request's shape.
func TestAGrowingHistoryEncodesAsAFreshOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p := newProvider(t, say("Hi"))
	clients := []*llm.Client{p.client(), p.client(seeing)}
	pictured := result("a", "")
	pictured.Images = []llm.Image{png}
	choices := []llm.Message{user("u"), user(""), assistant(""), assistant("x"), assistant("", "a"), assistant("x", "a", "b", "a"),
		result("a", "A"), result("b", ""), pictured, {Role: llm.RoleSystem, Content: "s"}}
	for range 20 {
		growing := about()
		for range 15 {
			growing.History.Append(choices[random.IntN(len(choices))])
			client, fresh := clients[random.IntN(2)], about(growing.History.Messages()...)
			fresh.System = []string{"", "one", "two"}[random.IntN(3)]
			growing.System = fresh.System
			mustChat(t, client, growing)
			got := p.last().raw
			mustChat(t, client, fresh)
			equal(t, got, p.last().raw)
		}
	}
}

func TestARequestBeginsWithThePreviousOne(t *testing.T) {
	p, req := newProvider(t, say("Hi")), hello()
	req.System, req.Tools = "rules", llm.EncodeTools([]llm.ToolSpec{{Name: "f"}})
	client := p.client(func(m *config.Model) { m.ExtraBody = map[string]any{"a": 1, "b": 2, "c": 3} })
	mustChat(t, client, req)
	before := strings.TrimSuffix(p.last().raw, "]}")
	req.History.Append(assistant("", "a"))
	req.History.Append(result("a", "A"))
	mustChat(t, client, req)
	equal(t, strings.HasPrefix(p.last().raw, before), true)
}

func TestAStepDoesNotCopyTheHistory(t *testing.T) {
	client, req := newClient(t, discardingModel(t, say("Hi")), nil), about(rounds(20_000)...)
	mustChat(t, client, req)
	const steps = 10
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range steps {
		mustChat(t, client, req)
	}
	runtime.ReadMemStats(&after)
	if each := int(after.TotalAlloc-before.TotalAlloc) / steps; each > req.History.Size()/8 {
		t.Errorf("a step allocates %d bytes on a history of %d", each, req.History.Size())
	}
}

func TestImages(t *testing.T) {
	const part = `{"type":"image_url","image_url":{"url":"data:image/png;base64,UE5H"}}`
	question, shot := user("look"), result("a", "taken")
	question.Images, shot.Images = []llm.Image{png, {MIME: "image/svg+xml", Data: []byte("<svg/>")}}, []llm.Image{png}
	p, req := newProvider(t, say("Hi")), about(question, assistant("", "a", "b"), shot, result("b", "B"))

	mustChat(t, p.client(seeing), req)
	sent := p.last().messages
	sameJSON(t, sent[0]["content"], `[{"type":"text","text":"look\n[There was an image here (image/svg+xml, 6 bytes) that this model cannot see.]"},`+part+`]`)
	mentions(t, sent[2]["content"], "taken", "next user message")
	equal(t, sent[4]["role"], any("assistant"))
	sameJSON(t, sent[5], `{"role":"user","content":[{"type":"text","text":"Images returned by the tool call a:"},`+part+`]}`)

	mustChat(t, p.client(), req)
	equal(t, len(p.last().messages), 4)
	equal(t, p.last().messages[2]["content"], any("taken\n[There was an image here (image/png, 3 bytes) that this model cannot see.]"))
	equal(t, strings.Contains(p.last().raw, "base64"), false)
}

func TestAModelThatRefusesImagesGetsNotes(t *testing.T) {
	p := newProvider(t, respond(500, `{"error":{"code":500,"message":"image input is not supported - hint: provide the mmproj"}}`), say("Hi"))
	var notices []string
	mustChat(t, p.client(seeing), noting(about(llm.Message{Role: llm.RoleUser, Images: []llm.Image{png}}), &notices))
	mentions(t, p.last().raw, "cannot see")
	mentions(t, notices, "takes no images")
}

func TestAPhotoDoesNotStartACompaction(t *testing.T) {
	history := llm.NewHistory([]llm.Message{{Role: llm.RoleUser, Images: []llm.Image{{MIME: "image/jpeg", Data: make([]byte, 3<<20)}}}})
	equal(t, history.Size() < 10_000, true)
}

func TestTextIsCutAndCountedByCharacter(t *testing.T) {
	ascii := strings.Repeat("a", 199)
	equal(t, tools.Clip(ascii+"中文", 200), ascii)
	equal(t, tools.Clip(ascii+"中文", 202), ascii+"中")
	equal(t, llm.EstimateTokens(strings.Repeat("中文かな한", 20)), 100)
	equal(t, llm.EstimateTokens(strings.Repeat("word", 100)), 100)
}

func TestCutPointKeepsWholeRounds(t *testing.T) {
	big := strings.Repeat("x", 1000)
	messages := []llm.Message{user(big), assistant("", "a"), result("a", big), assistant("", "b", "c"), result("b", big), result("c", big)}
	for keep, want := range map[int]int{0: 6, 1: 3, 1500: 3, 3300: 3, 3600: 1, 9000: 0} {
		equal(t, llm.CutPoint(messages, keep), want)
	}
	equal(t, llm.CutPoint(nil, 100), 0)
}

func TestSummaryRequestsFit(t *testing.T) {
	const window = 6000 // bytes
	for name, tooLong := range map[string]http.HandlerFunc{
		"refused":      respond(400, `{"error":{"code":"context_length_exceeded"}}`),
		"no room left": respond(200, `{"choices":[{"message":{"content":"The"},"finish_reason":"length"}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			read := make(chan string, 1000)
			p := newProvider(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); len(body) <= window {
					read <- string(body)
					say(fmt.Sprintf("summary%d %s", len(read), strings.Repeat("冗", 3000)))(w, r)
				} else {
					tooLong(w, r)
				}
			})
			summary, usage, err := p.client().Summarise(t.Context(), llm.Request{}, []llm.Message{
				user("first " + strings.Repeat("中", 30_000)), assistant("", "a"), result("a", strings.Repeat("文", 1<<20)), user("last"),
			})
			equal(t, err, nil)
			mentions(t, summary, fmt.Sprint("summary", len(read)))
			equal(t, len(summary) < window && usage.PromptTokens > 30_000, true)
			close(read)
			var all strings.Builder
			for body := range read {
				all.WriteString(body)
			}
			mentions(t, all.String(), "[user] first", "calls f", "last", "so far:\\nsummary1 ")
			equal(t, strings.Count(all.String(), "中"), 30_000)
			equal(t, strings.ContainsAny(all.String()+summary, "\uFFFD") || strings.Contains(all.String(), `\ufffd`), false)
		})
	}
}

func TestASummaryCutByMaxTokensIsNotAskedAgain(t *testing.T) {
	p := newProvider(t, respond(200, `{"choices":[{"message":{"content":"Short"},"finish_reason":"length"}],"usage":{"completion_tokens":20}}`))
	summary, _, err := p.client(func(m *config.Model) { m.MaxTokens = 20 }).Summarise(t.Context(), llm.Request{}, rounds(50))
	equal(t, []any{summary, err, len(p.all())}, []any{"Short", nil, 1})
}

func TestASummaryThatCannotBeHadIsAnError(t *testing.T) {
	messages := []llm.Message{user(strings.Repeat("x", 100_000))}
	_, _, err := newProvider(t, respond(413, "")).client().Summarise(t.Context(), llm.Request{}, messages)
	equal(t, errors.Is(err, llm.ErrOverflow), true)
	_, _, err = newProvider(t, say("<think>hm</think>")).client().Summarise(t.Context(), llm.Request{}, messages)
	equal(t, errors.Is(err, llm.ErrEmpty), true)
}
