package web_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

var (
	trafficSeed   = flag.Uint64("traffic.seed", 1, "the seed of the mixed traffic")
	trafficEvents = flag.Int("traffic.events", 80, "how many events it has")
)

const trafficPolicy = `
	on('webhook.plain', () => 'ok')
	on('webhook.think', { key: 'id' }, async () => [await agent.run('One?'), await agent.run('Two?')])
	on('webhook.batched', { batch: '300ms' }, (events) => agent.run('Sum up ' + events.length))
	on('webhook.doomed', { key: 'id' }, () => agent.run('Doomed', { tools: ['time.set_timer'] }))
	on('webhook.delegated', { key: 'id' }, () => tools.subagent.run({ task: 'Look' }))
	on('webhook.later', () => emit('reminder', {}, { delay: '1h' }))
	on('webhook.nap', () => sleep('1h'))
	on('webhook.question', () => ask('Well?'))
	const fail = async () => { await tools.filesystem.write_file({ path: 'seen.txt', content: 'x' }); throw new Error('no') }
	on('webhook.twice', { name: 'a' }, fail)
	on('webhook.twice', { name: 'b' }, fail)
	on('webhook.mixed', { name: 'a' }, fail)
	on('webhook.mixed', { name: 'b' }, async () => { await agent.run('First'); await sleep('1h') })`

// tally is what some events should add to the figures.
type tally struct{ events, model, undecided, pending, sleeping, failed, questions int }

func (t *tally) add(other tally) {
	*t = tally{
		t.events + other.events, t.model + other.model, t.undecided + other.undecided, t.pending + other.pending,
		t.sleeping + other.sleeping, t.failed + other.failed, t.questions + other.questions,
	}
}

var trafficKinds = []struct {
	name string
	tally
}{
	{"plain", tally{events: 1}},
	{"think", tally{events: 1, model: 1}},
	{"batched", tally{events: 1, model: 1}},
	{"doomed", tally{events: 1, model: 1, failed: 1}},
	{"delegated", tally{events: 1, model: 1}},
	{"later", tally{events: 2, pending: 1, undecided: 1}},
	{"nap", tally{events: 1, sleeping: 1, undecided: 1}},
	{"question", tally{events: 1, sleeping: 1, undecided: 1, questions: 1}},
	{"twice", tally{events: 1, failed: 1}},
	{"mixed", tally{events: 1, model: 1, sleeping: 1}},
}

// sendTraffic ends with the queue paused, and some events behind that.
func sendTraffic(t *testing.T, f *harness.Folder) (want tally) {
	random, paused := rand.New(rand.NewPCG(*trafficSeed, 0)), false
	for i := range *trafficEvents {
		if random.IntN(15) == 0 {
			paused = !paused
			post(t, f, "pause", object{"paused": paused})
		}
		kind := trafficKinds[random.IntN(len(trafficKinds))]
		if i < len(trafficKinds) {
			kind = trafficKinds[i]
		}
		f.Post(kind.name, `{}`)
		want.add(kind.tally)
	}
	post(t, f, "pause", object{"paused": false})
	settle := func() {
		harness.Eventually(t, "the handlers to end or sleep", func() bool {
			now := metrics(t, f)
			return now[`runs{status="pending"}`]+now[`runs{status="running"}`]+now[`runs{status="waiting"}`] == float64(want.pending)
		})
	}
	settle()
	question := harness.Lines[struct{ ID int64 }](t, f.Output("answer", "--json"))[0]
	post(t, f, "questions/answer", object{"id": question.ID, "text": "fine"})
	want.add(tally{sleeping: -1, undecided: -1, questions: -1})
	settle()
	post(t, f, "pause", object{"paused": true})
	for _, kind := range trafficKinds {
		f.Post(kind.name, `{}`)
		want.add(tally{events: 1, pending: 1, undecided: 1})
	}
	return want
}

func metrics(t *testing.T, f *harness.Folder) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(get(t, f, "/metrics").Body) {
		var name string
		var value float64
		if _, err := fmt.Sscanf(line, "mcp_agent_%s %g", &name, &value); err == nil {
			values[name] = value
		}
	}
	return values
}

func TestEveryFigureIsWhatWasSentAndBilled(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": trafficPolicy, "mcp-agent.toml": `
		[llm]
		api = 'anthropic'
		model = '` + harness.PricedModel + `'
		[policy]
		daily_tokens = 100_000_000
		[mcp]
		servers = [{ endpoint = 'time' }, { endpoint = 'filesystem' }, { endpoint = 'subagent' }]`})
	f.Model.Imitate(harness.Anthropic).Answer(func(r harness.Request) harness.Reply {
		switch {
		case r.Last().Role == "tool":
			return harness.Reply{Status: http.StatusBadRequest, Text: "no"}
		case strings.Contains(r.Last().Content, "Doomed"):
			return harness.Use("time__set_timer", `{"message":"tea","after":"2h"}`)
		}
		return harness.Say("Fine.")
	})
	f.Start()
	want := sendTraffic(t, f)
	bill := f.Model.Bill()
	tokens := bill.Input + bill.Output

	type spend struct {
		Calls  float64
		Input  float64 `json:"input_tokens"`
		Cached float64 `json:"cached_tokens"`
		Output float64 `json:"output_tokens"`
		Cost   float64
	}
	status := harness.Lines[struct {
		Backlog   map[string]float64
		Questions float64 `json:"open_questions"`
		Today     spend
	}](t, f.Output("status", "--json"))[0]
	usage, m := harness.Lines[spend](t, f.Output("usage", "--json"))[0], metrics(t, f)
	listed := func(status string) float64 { return float64(len(f.Events("--status", status, "--limit", "0"))) }
	for name, figures := range map[string][]float64{
		"events":    {float64(want.events), m["events_total"]},
		"pending":   {float64(want.pending), m[`backlog{status="pending"}`], status.Backlog["pending"], listed("pending")},
		"sleeping":  {float64(want.sleeping), m[`backlog{status="sleeping"}`], status.Backlog["sleeping"], listed("sleeping")},
		"failed":    {float64(want.failed), m[`backlog{status="failed"}`], status.Backlog["failed"], listed("failed")},
		"questions": {float64(want.questions), m["questions_open"], status.Questions},
		"calls":     {float64(bill.Calls), m["model_calls_total"], status.Today.Calls, usage.Calls},
		"tokens":    {float64(tokens), m[`tokens_total{turn="unattended"}`], status.Today.Input + status.Today.Output, usage.Input + usage.Output},
		"output":    {float64(bill.Output), status.Today.Output, usage.Output},
		"cached":    {float64(bill.Cached), m["cached_tokens_total"], status.Today.Cached, usage.Cached},
		"dollars":   {bill.Dollars, m[`cost_dollars_total{turn="unattended"}`], status.Today.Cost, usage.Cost},
	} {
		for _, got := range figures[1:] {
			if math.Abs(got-figures[0]) > 1e-9 {
				t.Errorf("%s should be %v, and is %v", name, figures[0], figures[1:])
			}
		}
	}

	b := open(t, f.URL, "#/monitor/events")
	shows := func(selector, text string) {
		t.Helper()
		b.until(fmt.Sprintf("document.querySelector(%q).textContent === %s", selector, text))
	}
	number := func(n int) string {
		return fmt.Sprintf("(%d).toLocaleString('en', %[1]d < 1e5 ? {} : { notation: 'compact', maximumFractionDigits: 1 })", n)
	}
	decided := want.events - want.undecided
	for _, span := range []string{"1 h", "24 h", "7 days"} {
		b.click(".plot .segments button", span)
		b.until(fmt.Sprintf("document.querySelectorAll('.chart g').length === %d", map[string]int{"1 h": 60, "24 h": 96, "7 days": 84}[span]))
		shows(".figure.total strong", number(want.events))
		shows(".figure.share strong", fmt.Sprintf("%d / 10 + '%%'", 1000*(decided-want.model)/decided))
		shows(".figure.share small", number(want.model)+" + ' used the model'")
		shows(".figure.spent strong", fmt.Sprintf("%s + ' · $' + (%v).toFixed(%[2]v < 1 ? 4 : 2)", number(tokens), bill.Dollars))
	}
	b.until(fmt.Sprintf("document.querySelector('.figure.spent small').textContent.includes(': ' + %s + ' of')", number(tokens)))
	shows(".figure.backlog strong", number(want.pending))
	shows(".figure.sleepers strong", number(want.sleeping))
	shows(".figure.failures strong", number(want.failed))
	b.see(".tabs .count", strconv.Itoa(want.questions))
	for filter, rows := range map[string]int{"In progress": want.pending, "Sleeping": want.sleeping, "Failed": want.failed, "Model": want.model} {
		b.click(".event-list .segments button", filter)
		b.until(fmt.Sprintf("(%s[0]?.click(), document.querySelectorAll('.row').length === %d)", visible(".older", "Older"), rows))
	}
}
