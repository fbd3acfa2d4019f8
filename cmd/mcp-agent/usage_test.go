package main

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

type usageLine struct {
	Model, Handler, Session, Day string
	Calls                        int
	Input                        int `json:"input_tokens"`
	Cached                       int `json:"cached_tokens"`
	Output                       int `json:"output_tokens"`
	Cost                         *float64
}

func usageLines(t *testing.T, f *harness.Folder, flags ...string) []usageLine {
	return harness.Lines[usageLine](t, f.Output(append([]string{"usage", "--json"}, flags...)...))
}

const pricedConfig = "[agent]\ntimezone = 'Asia/Kolkata'\n[llm]\napi = 'anthropic'\nmodel = '" + harness.PricedModel + "'\n"

func TestUsageAgreesWithTheBillFailedTurnsToo(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, pricedConfig, `on('webhook.q', () => agent.run('Count.', { schema: { type: 'integer' } }).catch(() => 'gave up'))`)
	f.Model.Imitate(harness.Anthropic).Script(harness.Say("a"), harness.Say("b"), harness.Say("c"), harness.Use("time__now", `{}`), harness.Say("hello owner"))
	failed := f.Post("q", `{}`)
	mustEqual(t, "the result", string(f.WaitEvent(failed, "done").Result), `"gave up"`)
	ofEvent := f.Model.Bill()
	agent.Type("hi")
	agent.Expect("hello owner")

	bill, total := f.Model.Bill(), usageLines(t, f)[0]
	mustEqual(t, "the counts", [4]int{total.Calls, total.Input, total.Cached, total.Output}, [4]int{5, bill.Input, bill.Cached, bill.Output})
	mustEqual(t, "the cache being used", bill.Cached > 0, true)
	mustEqual(t, "the cost being the bill's", math.Abs(*total.Cost-bill.Dollars) < 1e-9, true)
	india := time.FixedZone("", 19800)
	for by, want := range map[string][]string{
		"model": {harness.PricedModel}, "handler": {"on webhook.q", "otherwise"}, "session": {"run", "console"},
		"day": {time.Now().In(india).Format("2006-")},
	} {
		keys, calls := "", 0
		for _, line := range usageLines(t, f, "--by", by) {
			keys, calls = keys+line.Model+line.Handler+line.Session+line.Day+" ", calls+line.Calls
		}
		mustHold(t, keys, want...)
		mustEqual(t, "the calls by "+by, calls, 5)
	}
	mustEqual(t, "the calls of no time", usageLines(t, f, "--since", "0")[0].Calls, 0)
	mustEqual(t, "the exit code of a bad grouping", f.Run("usage", "--by", "colour").Code, 2)

	dollars := fmt.Sprintf("$%.4f", bill.Dollars)
	mustHold(t, f.Output("usage"), dollars)
	agent.Type("/usage")
	agent.Expect("5 model calls, " + dollars)
	mustHold(t, f.Output("events", "show", string(failed)), fmt.Sprintf("%d tokens, $%.4f", ofEvent.Input+ofEvent.Output, ofEvent.Dollars))
	metrics, err := f.Try(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+harness.Token)
	harness.Check(t, err)
	var unattended float64
	_, rest, _ := strings.Cut(metrics.Body, `mcp_agent_cost_dollars_total{turn="unattended"} `)
	_, err = fmt.Sscan(rest, &unattended)
	harness.Check(t, err)
	mustEqual(t, "the metric being the event's cost", math.Abs(unattended-ofEvent.Dollars) < 1e-9, true)
}

func TestAnUnknownModelShowsTokensAndNoCost(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Model.Script(harness.Say("ok"))
	f.Output("ask", "hi")
	if total := usageLines(t, f)[0]; total.Calls != 1 || total.Input == 0 || total.Cost != nil {
		t.Errorf("%+v", total)
	}
	mustHold(t, f.Output("usage"), "unknown")
}

func TestDailyCostHoldsEventsAfterOneCallOver(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, pricedConfig+"[policy]\ndaily_cost = 0.000001\n", `on('webhook.q', { key: 'data.n' }, () => agent.run('think'))`)
	f.Model.Imitate(harness.Anthropic).Answer(func(harness.Request) harness.Reply {
		time.Sleep(200 * time.Millisecond) // so that the lanes would overlap
		return harness.Say("thought")
	})
	for n := range 6 {
		f.Post("q", fmt.Sprintf(`{"n":%d}`, n))
	}
	agent.Until("five events to wait", func() bool { return len(f.Events("--status", "waiting")) == 5 })
	mustHold(t, f.Events("--status", "waiting")[0].Error, "daily_cost")
	mustEqual(t, "the number of requests", len(f.Model.Requests()), 1)
	agent.Type("hi")
	agent.Expect("thought")
}
