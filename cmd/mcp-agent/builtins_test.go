package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"mcp-agent/testdata/harness"
)

func builtinServers(endpoints ...string) string {
	var text strings.Builder
	for _, endpoint := range endpoints {
		fmt.Fprintf(&text, "[[mcp.servers]]\nendpoint = %q\n", endpoint)
	}
	return text.String()
}

func delegate(agent, task string) harness.Reply {
	return harness.Use("subagent__run", map[string]string{"agent": agent, "task": task})
}

func TestDefaultServersMakeASmallRequest(t *testing.T) {
	f := harness.NewFolder(t, nil)
	f.Model.Script(harness.Say("hello"))
	f.Output("ask", "hi")
	request := f.Model.Requests()[0]
	if size := len(request.Body) - 2*len(f.Dir); size > 6000 || !strings.Contains(request.System(), "write-policy") {
		t.Errorf("%d bytes: %s", size, request.Body)
	}
}

func TestCheckNamesBadSkillsSubagentsAndFolders(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml":       builtinServers("skill", "subagent", "filesystem . nowhere", "memory", "git", "command", "fetch"),
		"skills/good/SKILL.md": "---\ndescription: Use when: asked\n---\nBody", "skills/torn/SKILL.md": "---\ndescription: x",
		"subagents/typo.toml": "[llm]\nmodle = 'x'",
	})
	result := f.Run("check")
	for _, want := range []string{"torn", "typo.toml", "nowhere"} {
		if result.Code != 0 || !strings.Contains(result.Stderr, want) || strings.Contains(result.Stderr, "good") {
			t.Errorf("want a warning about %s: %v", want, result)
		}
	}
	f.Write("mcp-agent.toml", builtinServers("git --write"))
	if result := f.Run("check"); result.Code != 2 || !strings.Contains(result.Stderr, "--write-access") {
		t.Errorf("a wrong flag: %v", result)
	}
}

func TestMemoryLastsAndRecallFindsChinese(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": builtinServers("memory")})
	f.Model.Script(harness.Use("memory__remember", `{"text": "Drinks oolong"}`), harness.Say("好"), harness.Say("oolong"))
	f.Output("ask", "--approval", "accept-edits", "我下周去上海出差")
	f.Output("ask", "What do I drink?")
	if system := f.Model.Requests()[2].System(); !strings.Contains(system, "- Drinks oolong") {
		t.Errorf("system prompt: %s", system)
	}
	if got := f.Output("call", "memory.recall", `{"query": "上海"}`); !strings.HasSuffix(got, "user: 我下周去上海出差") {
		t.Errorf("recall: %s", got)
	}
}

func TestSubagentHasAFreshContextAndOnlyItsTools(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": builtinServers("subagent", "filesystem"), "notes.txt": "long notes",
		"subagents/reader.md": "\ufeff---\r\ndescription: Use when: reading\r\nmodel: small\r\ntools: [Read, *.list_directory]\r\n---\r\nYou read.",
	})
	f.Model.Script(delegate("reader", "Read the notes."), harness.Use("filesystem__write_file", `{"path": "notes.txt", "content": ""}`),
		harness.Use("filesystem__read_file", `{"path": "notes.txt"}`), harness.Say("A summary"), harness.Say("Done"))
	if result := f.Run("ask", "--approval", "full-access", "private words"); strings.TrimSpace(result.Stdout) != "Done" || f.Read("notes.txt") == "" {
		t.Fatal(result)
	}
	requests := f.Model.Requests()
	first, child, last := requests[0], requests[3], requests[4]
	if !strings.Contains(first.System(), "- reader: Use when: reading\n- general") {
		t.Errorf("system prompt: %s", first.System())
	}
	if child.Model != "small" || !strings.HasPrefix(child.System(), "You read.") || len(child.Tools) != 2 ||
		child.Last().Content != "long notes" || strings.Contains(child.Body, "private words") {
		t.Errorf("the subagent's request: %s", child.Body)
	}
	if last.Last().Content != "A summary" || strings.Contains(last.Body, "long notes") {
		t.Errorf("the last request: %s", last.Body)
	}
}

func TestSubagentWithItsOwnConfigStaysBehindTheGate(t *testing.T) {
	other := harness.NewModel(t, harness.Use("filesystem__write_file", `{"path": "a.txt", "content": "x"}`),
		harness.Use("filesystem__read_file", `{"path": "mcp-agent.toml"}`), harness.Say("I could not"))
	f := harness.NewFolder(t, harness.Files{
		"mcp-agent.toml": "[llm]\napi_key = 'main-secret-key'\n" + builtinServers("subagent"),
		"subagents/writer.toml": fmt.Sprintf("[llm]\nbase_url = %q\n[prompt]\nsystem = 'You write.'\n"+
			"[approval]\nmode = 'full-access'\ndeny = ['*.move_file']\n", other.URL) + builtinServers("filesystem"),
	})
	f.Model.Script(delegate("writer", "Write."), harness.Say("Done"))
	if result := f.Run("ask", "go"); result.Code != 1 || f.Model.Requests()[1].Last().Content != "I could not" {
		t.Fatal(result)
	}
	requests := other.Requests()
	if len(requests[0].Tools) != 6 || !strings.HasPrefix(requests[0].System(), "You write.") || strings.Contains(fmt.Sprint(requests[0].Header), "secret") {
		t.Errorf("the subagent's request: %+v", requests[0])
	}
	if write, read := requests[1].Last().Content, requests[2].Last().Content; !strings.Contains(write, "refused") || !strings.Contains(read, "protected") {
		t.Errorf("write: %s\nread: %s", write, read)
	}
}

func TestSubagentsRunSideBySideAndTwoDeep(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": builtinServers("subagent")})
	var deepest sync.WaitGroup
	deepest.Add(2)
	f.Model.Script(harness.Reply{Calls: append(delegate("general", "1").Calls, delegate("", "1").Calls...)})
	f.Model.Answer(func(request harness.Request) harness.Reply {
		switch task := request.Last().Content; task {
		case "1":
			return delegate("general", "2")
		case "2":
			deepest.Done()
			deepest.Wait() // for the other branch, which never comes if they run in turn
			return delegate("general", "3")
		default:
			return harness.Say(task)
		}
	})
	if got := f.Output("ask", "go"); !strings.Contains(got, "2 deep at most") {
		t.Errorf("answer: %s", got)
	}
}

func TestWritingASubagentAlwaysAsks(t *testing.T) {
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": builtinServers("subagent team", "filesystem")})
	f.Model.Script(harness.Use("filesystem__write_file", `{"path": "team/new.toml", "content": ""}`), harness.Say("No"))
	f.Run("ask", "--approval", "full-access", "go")
	if got := f.Model.Requests()[1].Last().Content; !strings.Contains(got, "protected") {
		t.Errorf("the write gave: %s", got)
	}
}
