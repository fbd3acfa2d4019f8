package bench

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"mcp-agent/builtins/nodejs"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

// scriptHub has a nodejs server that may read the folder.
func scriptHub(b *testing.B, f *harness.Folder) *tools.Hub {
	hub := tools.NewHub(tools.Rules{}, nil)
	server, err := nodejs.New([]string{"--read=" + f.Dir}, nodejs.Options{Hub: hub, Zone: time.UTC, Protected: guard.Protected{Dir: f.Dir}})
	harness.Check(b, err)
	b.Cleanup(server.Close)
	published := server.Tools()
	published.Name = "nodejs"
	hub.Set(published)
	return hub
}

// nodeEval times `node -e`, and leaves what it printed in printed.
func nodeEval(b *testing.B, code string, printed *string) contender {
	node := harness.Need(b, "node")
	return contender{"node", timed(func() {
		cmd := exec.Command(node, "-e", code)
		cmd.Env = []string{} // variables such as NODE_EXTRA_CA_CERTS can double Node's start
		out, err := cmd.Output()
		harness.Check(b, err)
		*printed = string(out)
	})}
}

// compareWarm sets a call of nodejs.run on a running worker against `node -e`. A time is the mean of that many calls.
func compareWarm(b *testing.B, f *harness.Folder, code string, calls int) {
	hub, args := scriptHub(b, f), json.RawMessage(harness.JSON(map[string]string{"code": code}))
	var got tools.Result
	var want string
	batch := timed(func() {
		for range calls {
			var err error
			got, err = hub.Call(b.Context(), "nodejs.run", args)
			harness.Check(b, err)
		}
	})
	compare(b, func() time.Duration { return batch() / time.Duration(calls) }, nodeEval(b, code, &want))
	if got.Text != want {
		b.Fatalf("the script printed %q, and in Node %q", got.Text, want)
	}
}

func BenchmarkScriptWarm(b *testing.B) {
	compareWarm(b, harness.NewFolder(b, nil), "console.log(1 + 1)", 100)
}

func BenchmarkScriptCommand(b *testing.B) {
	const code = "console.log(1 + 1)"
	f := harness.NewFolder(b, nil)
	compare(b, timed(func() { f.Output("js", "-e", code) }), nodeEval(b, code, new(string)))
}

func ordersOfSize(size int) string {
	var text strings.Builder
	for id := 0; text.Len() < size; id++ {
		fmt.Fprintf(&text, `,{"id":%d,"customer":"customer-%d","city":"city-%d","total":%d.%02d,"paid":%t,"date":"2026-03-%02d"}`,
			id, id*7919%1000, id%50, id*104729%1000, id%100, id%3 > 0, 1+id%28)
	}
	return "[" + text.String()[1:] + "]"
}

// BenchmarkScriptJSON reads and parses orders, groups them by customer, and sorts each group and then the groups.
func BenchmarkScriptJSON(b *testing.B) {
	for _, megabytes := range []int{1, 10} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			f := harness.NewFolder(b, harness.Files{"orders.json": ordersOfSize(megabytes * 1e6)})
			compareWarm(b, f, `
				const orders = JSON.parse(require('fs').readFileSync(`+harness.JSON(f.Path("orders.json"))+`, 'utf8'))
				const groups = {}
				for (const order of orders) (groups[order.customer] ??= []).push(order)
				const ranked = Object.entries(groups).map(([customer, own]) => ({
					customer, largest: own.sort((a, b) => b.total - a.total)[0].id, sum: own.reduce((sum, order) => sum + order.total, 0),
				})).sort((a, b) => b.sum - a.sum)
				console.log(JSON.stringify(ranked.slice(0, 3)))`, 1)
		})
	}
}

func BenchmarkScriptWork(b *testing.B) {
	for _, job := range [][2]string{
		{"strings", "let s = ''; for (let i = 0; i < 1e5; i++) s += `row ${i}\\n`; console.log(s.split('\\n').length)"},
		{"regexp", `const log = '10.0.0.1 GET /a/b?c=1 200 35ms\n'.repeat(3e4); let total = 0
			for (const m of log.matchAll(/(\d{3}) (\d+)ms/g)) total += +m[2]
			console.log(total, log.replace(/\d+\.\d+/g, 'x').length)`},
		{"buffer", `const data = Buffer.alloc(1e7, 'abc'), back = Buffer.from(data.toString('base64'), 'base64')
			console.log(back.equals(data), require('crypto').createHash('sha256').update(back).digest('hex'))`},
		{"loop", "let sum = 0; for (let i = 0; i < 3e6; i++) sum = (sum + i * i) % 1000003; console.log(sum)"},
	} {
		b.Run(job[0], func(b *testing.B) { compareWarm(b, harness.NewFolder(b, nil), job[1], 1) })
	}
}
