package main

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestRealPolicyTakesAnOrderThroughZodWASMModelAndJavaScript(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.AddRealPolicy()
	f.Model.Script(harness.Use("nodejs__run", map[string]string{"code": "console.log(3 * 250 + 2 * 400)"}))
	f.Model.Answer(func(r harness.Request) harness.Reply {
		return harness.Say("It weighs " + strings.TrimSpace(r.Last().Content) + " g.")
	})
	f.Start()

	const lines = `[{"sku": "TEA-1", "quantity": 3, "cents": 4000, "grams": 250}, {"sku": "POT-2", "quantity": 2, "cents": 1500, "grams": 400}]`
	malformed := f.Post("order.placed", `{"id": "A-0", "customer": {"name": "A", "email": "nobody", "country": "fr"}, "lines": `+lines+`}`)
	placed := f.Post("order.placed", `{"id": "A-1", "customer": {"name": "A", "email": "a@example.com", "country": "fr"}, "lines": `+lines+`}`)

	event := f.WaitEvent(placed, "done")
	mustEqual(t, "the result", string(event.Result), `{"cents":16150,"postage":1150,"note":"It weighs 1550 g."}`)
	mustHold(t, f.Output("policy", "state", "order/A-1"), `"open"`, "16150", "a@example.com")
	mustHold(t, f.Output("events", "show", string(placed)), "tool postage.run", "europe 1550", "turn agent.run")
	mustEqual(t, "the tools on offer", strings.Join(f.Model.Requests()[0].Tools, " "), "nodejs__run")

	mustHold(t, f.WaitEvent(malformed, "failed").Error, "Invalid email address")
	mustEqual(t, "the requests to the model", len(f.Model.Requests()), 2)
	mustEqual(t, "the orders in the state", strings.Count(f.Output("policy", "state"), "order/"), 1)
}

func TestRealPolicyPassesItsOwnTests(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.AddRealPolicy()
	mustHold(t, f.Output("policy", "test"), "8 passed, 0 failed")
}
