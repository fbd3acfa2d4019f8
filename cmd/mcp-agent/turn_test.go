package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"mcp-agent/testdata/harness"
)

func callsTo(names ...string) (reply harness.Reply) {
	for _, name := range names {
		tool, service, _ := strings.Cut(name, " ")
		reply.Calls = append(reply.Calls, harness.Call{Name: "ops__" + tool, Arguments: harness.JSON(map[string]string{"service": service})})
	}
	return reply
}

const fullAccess = "[approval]\nmode = 'full-access'\n"

func TestAskKeepsSessionsAndTakesInput(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"PROMPT.md": "Be a pirate.", "note.txt": "\xff\xfeh\x00i\x00", "mcp-agent.toml": "[llm]\nvision = true\n[models.fast]\nmodel = 'tiny'"})
	f.Write("dot.gif", "GIF89a\x01\x00\x01\x00")
	f.Model.Script(harness.Say("one"), harness.Say("two"), harness.Say("three"))
	mustEqual(t, "stdout", f.Pipe("piped", "ask", "--session", "s", "--attach", "note.txt", "--attach", "dot.gif", "first").Stdout, "one\n")
	mustHold(t, f.Output("ask", "--session", "s", "--model", "fast", "--json", "second"), `"answer":"two"`)
	f.Output("ask", "third")

	requests := f.Model.Requests()
	mustHold(t, requests[0].System(), "Be a pirate.")
	mustEqual(t, "the question", requests[0].Last().Content, "first\n\npiped\n\nnote.txt:\n\nhi")
	mustEqual(t, "the number of images", len(requests[0].Last().Images), 1)
	mustEqual(t, "the history's length", len(requests[1].Messages), 4)
	mustEqual(t, "the alias's model", requests[1].Model, "tiny")
	mustEqual(t, "a fresh history's length", len(requests[2].Messages), 2)
	mustEqual(t, "the later system prompt", requests[1].System(), requests[0].System())

	mustHold(t, f.Output("sessions"), "ask/s", "third")
	mustHold(t, f.Output("sessions", "show", "s"), "first", "one", "second", "two")
	f.Output("sessions", "delete", "s")
	mustFail(t, f.Run("sessions", "export", "s"), 1, "no session")
}

func TestReadOnlyCallsOverlapAndOthersWaitTheirTurn(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess + ops.config})
	f.Model.Script(callsTo("watch a", "watch b", "restart c", "restart d"), harness.Say("done"))
	ask := harness.Start(t, f.Command("ask", "--no-stdin", "go"))
	ops.await(t, 2) // neither returns until released, so they run at once
	mustEqual(t, "the calls before the release", len(ops.made()), 2)
	ops.release()
	mustEqual(t, "stdout", ask.Wait().Stdout, "done\n")
	mustEqual(t, "the later calls", strings.Join(ops.made()[2:], ", "), "restart c, restart d")
	var results []string
	for _, message := range f.Model.Requests()[1].Messages[3:] {
		results = append(results, message.Content)
	}
	mustEqual(t, "the results", strings.Join(results, ", "), "did watch a, did watch b, did restart c, did restart d")
}

func TestBadCallsAreResultsThatTheModelReads(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"a.txt": "1\n2\n3\n"})
	f.Model.Script(harness.Reply{Calls: []harness.Call{
		{Name: "filesystem__read", Arguments: `{}`},
		{Name: "filesystem__read_file", Arguments: `{"path":"a.t`},
		{Name: "filesystem__read_file", Arguments: `{}`},
		{Name: "filesystem__read_file", Arguments: `{"path":"a.txt","limit":"1"}`},
		{Name: "filesystem__write_file", Arguments: `{"path":"b.txt","content":"x"}`},
	}}, harness.Say("sorry"))
	result := f.Run("ask", "go")
	mustFail(t, result, 1, `add "filesystem.write_file" to allow`)
	mustEqual(t, "stdout", result.Stdout, "sorry\n")
	for i, want := range []string{"nearest name is filesystem__read_file", "JSON", `"path" is required`, "1\n", "refused"} {
		mustHold(t, f.Model.Requests()[1].Messages[3+i].Content, want)
	}
}

func TestTurnPausesAtMaxIterationsAndGoesOn(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[llm]\nmax_iterations = 2\n" + ops.config})
	f.Model.Script(callsTo("logs 1"), callsTo("logs 2"), callsTo("logs 3"), callsTo("logs 3"), harness.Say("finished"))
	agent := f.Start()
	agent.Type("go")
	agent.Expect("/continue")
	ops.expect(t, "logs 1", "logs 2")
	agent.Type("/continue")
	agent.Expect("finished")
	ops.expect(t, "logs 1", "logs 2", "logs 3")

	f.Model.Script(callsTo("logs 1"), callsTo("logs 2"), callsTo("logs 3"))
	mustFail(t, f.Run("ask", "go"), 1, "max_iterations")
}

func TestSameCallFiveTimesStopsTheTurn(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": ops.config})
	f.Model.Answer(func(harness.Request) harness.Reply { return callsTo("logs") })
	mustFail(t, f.Run("ask", "go"), 1, "same result 5 times")
	mustEqual(t, "the number of calls", len(ops.made()), 5)
}

func TestStopEndsATurnAndItsTool(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess + ops.config})
	f.Model.Script(callsTo("drain a", "restart b"), harness.Say("still here"))
	agent := f.Start()
	agent.Type("go")
	ops.await(t, 1)
	agent.Type("/stop")
	agent.Expect("Stopped.")
	agent.Type("again")
	agent.Expect("still here")
	ops.expect(t, "drain a")
}

func TestCrashResumesATurnAndRepeatsNoAct(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": fullAccess + ops.config})
	f.Model.Script(callsTo("restart a", "drain b", "restart c"), harness.Say("first answer"), harness.Say("second answer"))
	agent := f.Start()
	agent.Type("first")
	agent.Type("second")
	ops.await(t, 2)
	harness.Eventually(t, "both messages", func() bool { return len(f.Events()) == 2 })
	agent.Kill()

	agent = f.Start()
	agent.Expect("first answer")
	agent.Expect("second answer")
	ops.expect(t, "restart a", "drain b", "restart c")
	resumed := f.Model.Requests()[1].Messages
	mustEqual(t, "the resumed history's length", len(resumed), 6)
	mustHold(t, resumed[4].Content, "outcome is unknown")
}

func TestCompactionKeepsRecentRoundsAndTheWholeStore(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[llm]\nauto_compact_threshold = 2500"})
	f.Model.Answer(func(r harness.Request) harness.Reply {
		if len(r.Tools) == 0 {
			return harness.Say("THE GIST")
		}
		return harness.Say("noted")
	})
	for _, word := range []string{"alpha ", "bravo ", "delta ", "hotel "} {
		f.Output("ask", "--session", "s", strings.Repeat(word, 150))
	}
	requests := f.Model.Requests()
	last := requests[len(requests)-1]
	mustHold(t, last.Body, "THE GIST", "delta", "hotel")
	if strings.Contains(last.Body, "alpha") {
		t.Error("the first message is still sent")
	}
	mustEqual(t, "the stored messages", strings.Count(f.Output("sessions", "export", "s"), "\n")+1, 8)
}

func TestOverflowCompactsAndRetriesOnce(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	overflow := harness.Reply{Status: 400, Text: "This model's maximum context length is 100 tokens"}
	f.Model.Script(harness.Say("one"), overflow, harness.Say("THE GIST"), harness.Say("two"), overflow, harness.Say("LESS"), overflow)
	f.Output("ask", "--session", "s", strings.Repeat("long ", 200))
	mustEqual(t, "the answer", f.Output("ask", "--session", "s", "short"), "two")
	mustHold(t, f.Model.Requests()[3].Body, "THE GIST", "short")
	mustFail(t, f.Run("ask", "--session", "s", "again"), 1, "maximum context length", "auto_compact_threshold")
}

func TestLongResultIsPaged(t *testing.T) {
	t.Parallel()
	ops, whole := newOpsServer(t), strings.Repeat("中文 text ", 8000)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": ops.config})
	f.Model.Script(callsTo("logs " + whole + "END"))
	var read strings.Builder
	note := regexp.MustCompile(`\n\[Cut at .*(\{.*\})\.\]$`)
	f.Model.Answer(func(r harness.Request) harness.Reply {
		page := r.Last().Content
		if len(page) > 32<<10 {
			t.Errorf("a page has %d bytes", len(page))
		}
		read.WriteString(note.ReplaceAllString(page, ""))
		if more := note.FindStringSubmatch(page); more != nil && slices.Contains(r.Tools, "read_more") {
			return harness.Use("read_more", more[1])
		}
		return harness.Say("read it")
	})
	f.Write("mcp-agent.toml", "[llm]\nauto_compact_threshold = 1000000\n"+ops.config)
	f.Output("ask", "go")
	mustEqual(t, "the pages joined being the result", read.String() == "did logs "+whole+"END", true)
}

func TestThreeHundredToolsAreDeferredAndAllReachable(t *testing.T) {
	t.Parallel()
	config := []string{fullAccess, serversAt("filesystem", "time --with-timer", "nodejs", "skill", "fetch")}
	for s := range 30 {
		big := server.NewMCPServer("big", "1")
		for n := range 10 {
			tool := mcp.NewTool(fmt.Sprint("tool", n), mcp.WithDescription(fmt.Sprintf("Looks after widget%dx%d. ", s, n)+strings.Repeat("More words. ", 10)), mcp.WithString("q"))
			big.AddTool(tool, answerWith(fmt.Sprint(s*10+n)))
		}
		listener := httptest.NewServer(server.NewStreamableHTTPServer(big, server.WithStateLess(true)))
		t.Cleanup(listener.Close)
		config = append(config, fmt.Sprintf("[[mcp.servers]]\nname = 'server%d'\nendpoint = %q\n", s, listener.URL))
	}
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": strings.Join(config, "")})
	f.Output("tools") // which waits for every server, however loaded the machine is
	f.Model.Script(harness.Use("find_tools", `{"query":"widget17x3"}`), harness.Use("server17__tool3", `{}`), harness.Say("ok"))
	f.Output("ask", "go")
	requests := f.Model.Requests()
	if size := len(requests[0].Body); size > 12_000 {
		t.Errorf("the first request has %d bytes", size)
	}
	mustHold(t, requests[0].System(), "server17")
	mustEqual(t, "the found tool being on offer", slices.Contains(requests[1].Tools, "server17__tool3"), true)
	mustEqual(t, "its result", requests[2].Last().Content, "173")

	// Fifty calls in code mode take two requests.
	f.Model.Script(harness.Use("nodejs__run", map[string]string{"code": `
		const all = await Promise.all(Array.from({ length: 50 }, (_, i) => tools['server' + Math.floor(i / 10)]['tool' + i % 10]({})))
		all.reduce((a, b) => a + b)`}), harness.Say("ok"))
	f.Output("ask", "add them up")
	mustEqual(t, "the requests for fifty calls", len(f.Model.Requests())-len(requests), 2)
	mustEqual(t, "their sum", strings.TrimSpace(f.Model.Requests()[4].Last().Content), "1225")
}

func answerWith(text string) server.ToolHandlerFunc {
	return func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(text), nil
	}
}
