package web_test

import (
	"fmt"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestTheMonitorShowsWhatAFailedTurnCost(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"mcp-agent.toml": "[llm]\napi = 'anthropic'\nmodel = '" + harness.PricedModel + "'\n[policy]\ndaily_cost = 5\n"})
	f.Model.Imitate(harness.Anthropic).Script(harness.Use("time__set_timer", `{"message":"tea","after":"2h"}`), harness.Reply{Status: 401, Text: "bad key"})
	f.Start()
	event := f.Post("chore", `{}`)
	f.WaitEvent(event, "failed")
	dollars := fmt.Sprintf("$%.4f", f.Model.Bill().Dollars)

	b := open(t, f.URL, "#/monitor/events")
	b.see(".figure.spent strong", dollars)
	b.until(`document.querySelector('.figure.spent small').textContent.endsWith(` + harness.JSON(dollars+" / $5.00") + `)`)
	open(t, f.URL, "#/monitor/events/"+string(event)).see(".trace .gist", dollars)
}

func TestTheChatShowsNoSilenceToken(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Model.Script(harness.Say("**NO_REPLY**"), harness.Say("All is well.\n\nNO_REPLY"))
	f.Start()
	f.WaitEvent(f.Post("ping", `{}`), "done")
	f.WaitEvent(f.Post("ping", `{}`), "done")
	b := open(t, f.URL, "#/chat")
	b.see(".answer .muted", "no need to tell you")
	b.conversation("All is well.")
}
