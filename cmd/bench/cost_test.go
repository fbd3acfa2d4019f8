package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

const costRounds = 60

// What one turn of 60 tool rounds costs in cents, on a model that bills by Anthropic's cache rules. Each agent shortens
// its history as it does by default. The figures do not depend on time, so one run is enough.
func BenchmarkCost(b *testing.B) {
	for _, size := range []int{2_000, 16_000} {
		b.Run(fmt.Sprint(size/1000, "KB"), func(b *testing.B) {
			f := notesFolder(b, size)
			ours := costOf(b, f, mcpAgentOn(harness.Binary(b), "api = 'anthropic'"))
			usage := harness.Lines[struct{ Cost float64 }](b, f.Output("usage", "--json"))[0]
			b.ReportMetric(usage.Cost/ours.Dollars, "usage/bill")
			dollarsOf := func(agent payer) float64 { return costOf(b, notesFolder(b, size), agent).Dollars }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Dollars*100, "cents")
			b.ReportMetric(float64(ours.Cached)/float64(ours.Input), "cached")
			report := func(name string, dollars float64) {
				b.ReportMetric(dollars*100, "cents-"+name)
				b.ReportMetric(ours.Dollars/dollars, "x-"+name)
			}
			b.ReportMetric(dollarsOf(mcpAgentOn(harness.Binary(b), ""))*100, "cents-on-chat")
			if program := os.Getenv("BENCH_BASELINE"); program != "" {
				report("baseline", dollarsOf(mcpAgentOn(program, "")))
			}
			if program := os.Getenv("BENCH_PICOCLAW"); program != "" { // by the cheaper of its two ways to Claude
				report("picoclaw", min(dollarsOf(picoclawOn(program, "anthropic")), dollarsOf(picoclawOn(program, "anthropic-messages"))))
			}
		})
	}
}

// A payer sets an agent up in a folder, and returns its command and its tool for reading.
type payer func(*harness.Folder) (cmd *exec.Cmd, readTool string)

func mcpAgentOn(program, setting string) payer {
	return func(f *harness.Folder) (*exec.Cmd, string) {
		f.Write("mcp-agent.toml", fmt.Sprintf("[llm]\nmodel = %q\nmax_iterations = 100\n%s\n", harness.PricedModel, setting))
		return inFolder(f, program, "ask", question), "filesystem__read_file"
	}
}

func picoclawOn(program, protocol string) payer {
	return func(f *harness.Folder) (*exec.Cmd, string) {
		f.Write("config.json", fmt.Sprintf(`{
			"version": 3,
			"agents": {"defaults": {"workspace": %q, "model_name": "bench", "max_tool_iterations": 100}},
			"model_list": [{"model_name": "bench", "model": %q, "api_keys": ["none"], "api_base": %q}]
		}`, f.Dir, protocol+"/"+harness.PricedModel, f.Model.URL))
		f.Env = append(f.Env, "PICOCLAW_CONFIG="+f.Path("config.json"))
		return inFolder(f, program, "agent", "-m", question), "read_file"
	}
}

// notesFolder has a file of size bytes for each round.
func notesFolder(b *testing.B, size int) *harness.Folder {
	files := harness.Files{}
	for i := range costRounds {
		end := fmt.Sprintf("end of note %02d\n", i)
		files[fmt.Sprintf("note%d.txt", i)] = strings.Repeat(fmt.Sprintf("Note %02d. ", i)+strings.Repeat("Some words. ", 40)+"\n", size/490+1)[:size-len(end)] + end
	}
	return harness.NewFolder(b, files)
}

// costOf has an agent read a new file in each round. The model must get each file whole, and the question or a summary.
func costOf(b *testing.B, f *harness.Folder, agent payer) harness.Bill {
	const summary = "The user wants the notes read."
	cmd, readTool := agent(f)
	var rounds atomic.Int32
	f.Model.Imitate(harness.OlderAnthropic).Answer(func(request harness.Request) harness.Reply {
		if len(request.Tools) == 0 {
			return harness.Say(strings.Repeat(summary+" ", 50))
		}
		round := int(rounds.Add(1)) - 1
		sawNote := round == 0 || strings.Contains(request.Last().Content, fmt.Sprintf("end of note %02d", round-1))
		if !sawNote || !strings.Contains(request.Body, question) && !strings.Contains(request.Body, summary) {
			b.Errorf("%s: round %d lacks the question or the last note: %.300s", cmd.Path, round, request.Last().Content)
		}
		if round == costRounds {
			return harness.Say(finalAnswer)
		}
		return harness.Use(readTool, map[string]string{"path": f.Path(fmt.Sprintf("note%d.txt", round))})
	})
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), finalAnswer) || len(f.Model.Refusals()) > 0 {
		b.Fatalf("%s: %v after %d rounds and %d refusals:\n%.2000s", cmd.Path, err, rounds.Load(), len(f.Model.Refusals()), output)
	}
	return f.Model.Bill()
}
