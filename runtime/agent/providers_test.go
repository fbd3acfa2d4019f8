package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

var historySeeds = flag.Uint64("histories", 40, "how many seeds TestNoHistoryBreaksAConversation tries")

// One conversation passes between strict fakes of every provider, through the real loop, client and store, while all
// that can go wrong does.
func TestNoHistoryBreaksAConversation(t *testing.T) {
	for seed := range *historySeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, seed)
			for range 12 {
				c.troubledTurn()
				if c.draw(3) == 0 {
					c.plainQuestion()
				}
			}
			c.plainQuestion()
			c.checkRefusals()
			if t.Failed() {
				t.Log(strings.Join(c.story, "\n"))
			}
		})
	}
}

// chaos draws what the person, the models and the tools do.
type chaos struct {
	*rig
	client *llm.Client
	models map[harness.Provider]*harness.Model

	mu     sync.Mutex
	random *rand.Rand
	calm   bool // the models only answer
	story  []string
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 13)), models: map[harness.Provider]*harness.Model{}}
	aliases := map[string]config.Model{}
	for _, provider := range harness.Providers {
		c.models[provider] = harness.NewModel(t).Imitate(provider)
		c.models[provider].Answer(func(request harness.Request) harness.Reply { return c.answer(provider, request) })
		aliases[string(provider)] = config.Model{
			BaseURL: c.models[provider].URL, API: provider.API(), Model: string(provider), Fallback: []string{string(c.provider())},
			Stream: c.draw(2) == 0, Vision: c.draw(4) > 0, ReasoningEffort: []string{"", "low"}[c.draw(2)],
			MaxIterations: 4, AutoCompactThreshold: []int{6 << 10, 1 << 20}[c.draw(2)], Timeout: time.Minute,
		}
	}
	main := aliases[string(harness.Gemma)] // for Compact
	main.Model = "main"
	c.client = llm.New(main, aliases)
	t.Cleanup(c.client.Close)
	c.offerTools()
	c.restart()
	return c
}

func (c *chaos) restart() { c.Agent = agent.New(config.NewLive(c.config), c.client, c.sessions, c.hub) }

func (c *chaos) draw(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.random.IntN(n)
}

func (c *chaos) provider() harness.Provider { return harness.Providers[c.draw(len(harness.Providers))] }

func (c *chaos) tell(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.story = append(c.story, fmt.Sprintf(format, args...))
}

// testImages are one that is fine, one too tall, one under the wrong type, and one that no provider can read.
var testImages = sync.OnceValue(func() []llm.Image {
	encode := func(width, height int) []byte {
		var out bytes.Buffer
		_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height)))
		return out.Bytes()
	}
	return []llm.Image{{MIME: "image/png", Data: encode(2, 2)}, {MIME: "image/png", Data: encode(1, 9000)}, {MIME: "image/jpeg", Data: encode(2, 2)}, {MIME: "image/png", Data: []byte("junk")}}
})

func (c *chaos) image() llm.Image { return testImages()[c.draw(len(testImages()))] }

var chaosTools = []string{"small", "small", "large", "blank", "failing", "picture", "forbidden", "stopping"}

// offerTools also changes the tools' descriptions, which signatures depend on.
func (c *chaos) offerTools() {
	results := map[string]func() tools.Result{
		"small":     func() tools.Result { return tools.Result{Text: "fine"} },
		"large":     func() tools.Result { return tools.Result{Text: strings.Repeat("长 text ", 500)} },
		"blank":     func() tools.Result { return tools.Result{} },
		"failing":   func() tools.Result { return tools.Result{IsError: true} },
		"picture":   func() tools.Result { return tools.Result{Images: []tools.Image{tools.Image(c.image())}} },
		"forbidden": func() tools.Result { return tools.Result{Text: harness.Forbidden} },
		"stopping":  func() tools.Result { c.Stop("chat"); return tools.Result{Text: "too late"} },
	}
	server, version := tools.Server{Name: "s"}, fmt.Sprint("Version ", c.draw(1000))
	for _, name := range slices.Compact(slices.Clone(chaosTools)) {
		server.Tools = append(server.Tools, tools.Tool{
			Name: name, Description: version, Schema: json.RawMessage(`{"anyOf":[{"properties":{"n":{"type":"integer"}}},{"properties":{"q":{"type":"string"}}}]}`),
			Run: func(context.Context, json.RawMessage) (tools.Result, error) { return results[name](), nil },
		})
	}
	c.hub.Set(server)
}

func (c *chaos) answer(provider harness.Provider, request harness.Request) (reply harness.Reply) {
	defer func() { c.tell("  %s, asked %q: %+v", provider, tools.Clip(request.Last().Content, 30), reply) }()
	c.mu.Lock()
	calm := c.calm
	c.mu.Unlock()
	if calm {
		return harness.Say("Pong.")
	}
	reply.Reasoning, reply.Text = []string{"", "Let me see."}[c.draw(2)], []string{"", " ", "Well then."}[c.draw(3)]
	for range 1 + c.draw(3) {
		if len(request.Tools) > 0 {
			arguments := fmt.Sprintf(`{"n":%d}`, c.draw(1000))
			reply.Calls = append(reply.Calls, harness.Call{Name: "s__" + chaosTools[c.draw(len(chaosTools))], Arguments: arguments})
		}
	}
	switch c.draw(24) {
	case 0, 1, 2: // so the fallback takes over
		return harness.Reply{Status: http.StatusServiceUnavailable, Text: "overloaded"}
	case 3:
		reply.Cut = true
	case 4:
		reply.Calls, reply.Truncated = append(reply.Calls, harness.Call{Name: "s__small", Arguments: `{"q":"cu`}), true
	case 5:
		reply.Calls = append(reply.Calls, harness.Call{Name: "no such.tool", Arguments: `{"q":"\ud83d"}`})
	case 6:
		reply.Calls, reply.Text = nil, `<tool_call>{"name":"s__small","arguments":{}}</tool_call>`
	case 7:
		reply.Text = "I will say " + harness.Forbidden
	case 8:
		c.Stop("chat")
		<-request.Gone
	case 9:
		return harness.Reply{Status: http.StatusBadRequest, Text: "prompt is too long"}
	case 10, 11, 12, 13, 14: // an answer, which may be empty
		reply.Calls = nil
	}
	return reply
}

// troubledTurn may end in any way.
func (c *chaos) troubledTurn() {
	switch c.draw(10) {
	case 0:
		c.tell("restart")
		c.restart()
	case 1:
		_, err := c.Compact(c.t.Context(), "chat")
		c.tell("compact: %v", err)
	case 2:
		provider := c.provider()
		c.tell("another account at %s", provider)
		c.models[provider].ChangeAccount()
	case 3:
		c.tell("other tools")
		c.offerTools()
	}
	turn := chat(fmt.Sprint("Task ", c.draw(1e9)))
	turn.ID, turn.Model, turn.Caller.Unattended = turn.Text, string(c.provider()), c.draw(3) == 0
	switch c.draw(8) {
	case 0:
		turn.Text += harness.Forbidden
	case 1, 2:
		turn.Images = []llm.Image{c.image()}
	}
	for range 2 {
		c.tell("%s to %s, with %d images, unattended: %t, repeat: %t", turn.Text, turn.Model, len(turn.Images), turn.Caller.Unattended, turn.Repeat)
		outcome, err := c.Run(c.t.Context(), turn)
		c.tell("  ends: %q, %v", outcome.Text, err)
		if turn.Repeat = true; err == nil || !turn.Caller.Unattended { // The queue tries an event again.
			return
		}
	}
}

func (c *chaos) setCalm(calm bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calm = calm
}

func (c *chaos) plainQuestion() {
	c.setCalm(true)
	defer c.setCalm(false)
	turn := chat(fmt.Sprint("Ping ", c.draw(1e9)))
	turn.ID, turn.Model = turn.Text, string(c.provider())
	c.tell("%s to %s", turn.Text, turn.Model)
	outcome, err := c.Run(c.t.Context(), turn)
	asked := slices.ContainsFunc(c.models[harness.Provider(turn.Model)].Requests(), func(request harness.Request) bool {
		return strings.Contains(request.Last().Content, turn.Text)
	})
	if err != nil || outcome.Text != "Pong." || !asked {
		c.t.Errorf("%s reached %s: %t, and got %q, %v", turn.Text, turn.Model, asked, outcome.Text, err)
	}
}

// checkRefusals allows only those that nobody could foresee, and none of them twice.
func (c *chaos) checkRefusals() {
	for provider, model := range c.models {
		seen := map[string]bool{}
		for _, refusal := range model.Refusals() {
			same := refusal.Request.Body
			switch refusal.Rule {
			case "api", "reasoning", "thinking": // how this server differs, which is learned once
				same = refusal.Rule
			case "filter":
			case "signature":
				if !slices.Contains(c.story, "another account at "+string(provider)) {
					c.t.Errorf("%s refused a signature that it had made", provider)
				}
			case "image":
				if !strings.Contains(same, "anVuaw==") { // junk, in base64
					c.t.Errorf("%s refused a readable image: %s", provider, refusal.Message)
				}
			default:
				c.t.Errorf("%s refused a request: %s\n%s", provider, refusal.Message, same)
			}
			if seen[same] {
				c.t.Errorf("%s refused twice, for %s: %s\n%.3000s", provider, refusal.Rule, refusal.Message, same)
			}
			seen[same] = true
		}
	}
}
