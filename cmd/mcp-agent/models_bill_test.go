package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"net/http"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// The bill has cache reads and writes, a summary, an empty reply and a turn that fails.
func TestUsageAgreesWithTheProvidersBill(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses", "anthropic"} {
		t.Run(api, func(t *testing.T) {
			f := harness.NewFolder(t, harness.Files{"a.txt": strings.Repeat("Some words.\n", 200), "mcp-agent.toml": fmt.Sprintf(
				"[llm]\nmodel = %q\napi = %q\nstream = true\nauto_compact_threshold = 8000", harness.PricedModel, api)})
			read := harness.Use("filesystem__read_file", `{"path":"a.txt"}`)
			f.Model.Imitate(harness.Anthropic).Script(read, read, harness.Say(""), harness.Say(strings.Repeat("A long answer. ", 600)))
			f.Output("ask", "--session", "s", "Read it.")
			f.Model.Script(harness.Say("A summary."), read)
			f.Model.Answer(func(request harness.Request) harness.Reply {
				if len(request.Tools) == 0 {
					return harness.Say("A summary.")
				}
				return harness.Reply{Status: http.StatusServiceUnavailable}
			})
			wantExit(t, f.Run("ask", "--session", "s", "Again."), 1, "503")

			bill := f.Model.Bill()
			usage := harness.Lines[map[string]float64](t, f.Output("usage", "--json"))[0]
			mustEqual(t, "the counts", fmt.Sprint(usage["calls"], usage["input_tokens"], usage["cached_tokens"], usage["output_tokens"]),
				fmt.Sprint(bill.Calls, bill.Input, bill.Cached, bill.Output))
			if math.Abs(usage["cost"]/bill.Dollars-1) > 0.001 || bill.Cached == 0 || bill.Calls < 6 {
				t.Errorf("usage is %v, and the bill %+v", usage, bill)
			}
		})
	}
}

func TestAHugeImageIsSentAtASizeThatFits(t *testing.T) {
	t.Parallel()
	var tall bytes.Buffer
	harness.Check(t, png.Encode(&tall, image.NewGray(image.Rect(0, 0, 100, 9000))))
	f := harness.NewFolder(t, harness.Files{
		"tall.png": tall.String(), "heavy.png": tall.String() + strings.Repeat("\x00", 20<<20), "mcp-agent.toml": "[llm]\napi = 'anthropic'\nvision = true",
	})
	f.Model.Imitate(harness.Anthropic).Script(harness.Use("filesystem__read_file", `{"path":"tall.png"}`), harness.Say("Seen."), harness.Say("Still here."))
	f.Output("ask", "--session", "s", "--attach", "heavy.png", "Look.")
	mustEqual(t, "the next answer", f.Output("ask", "--session", "s", "And now?"), "Still here.")
	mustEqual(t, "the images and refusals", fmt.Sprint(strings.Count(f.Model.Requests()[2].Body, `"media_type"`), len(f.Model.Refusals())), "2 0")
}
