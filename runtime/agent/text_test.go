package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/tools"
)

func TestTheOwnerNeverSeesNoReply(t *testing.T) {
	for _, silent := range []string{
		"NO_REPLY", " NO_REPLY.\n", "**NO_REPLY**", "`NO_REPLY`", "```\nNO_REPLY\n```", `"NO_REPLY"`, "[NO_REPLY]", "<NO_REPLY/>", `NO\_REPLY`, "no_reply",
		"_NO_REPLY_", "Nothing to report.\n\nNO_REPLY", "All is well. NO_REPLY", "Answer: NO_REPLY", "NO_REPLY\n\nA routine ping.", "NO_REPLY - routine",
		"一切正常。NO_REPLY", "「NO_REPLY」。", "Fine.\r\n> NO_REPLY\r\n",
	} {
		equal(t, fmt.Sprintf("what is left of %q", silent), agent.StripNoReply(silent), "")
	}
	for answer, want := range map[string]string{
		"The door is open.":                             "The door is open.",
		"The disk is full, so I will not say NO_REPLY.": "The disk is full, so I will not say.",
		"NO_REPLY would be wrong: the site is down":     "would be wrong: the site is down",
		"Mail from no_reply@example.com":                "Mail from no_reply@example.com",
		"There was no reply.":                           "There was no reply.",
		"ERR_NO_REPLY":                                  "ERR_NO_REPLY",
	} {
		equal(t, "what is left", agent.StripNoReply(answer), want)
	}
}

func TestTheModelSeesStructuredContentOnce(t *testing.T) {
	const orders = `{"orders":[{"id":7,"item":"tea \"green\""},{"id":9,"item":"jam"}]}`
	for _, c := range []struct {
		text, structured string
		added            bool
	}{
		{"Found 2 orders.", orders, true},
		{"Done.", `{"ok":false}`, true},
		{`{"count": 2}`, orders, true},
		{orders, orders, false},
		{`[{"item": "tea \u0022green\u0022", "id": 7}, {"item": "jam", "id": 9}]`, orders, false},
		{"7: tea \"green\"\n9: jam", orders, false},
		{"a\nb", `{"result":"a\nb"}`, false},
		{`{"a":1}`, `{"content":"{\"a\":1}"}`, false},
	} {
		r := newRig(t)
		r.hub.Set(tools.Server{Name: "p", Tools: []tools.Tool{{Name: "get", Run: func(context.Context, json.RawMessage) (tools.Result, error) {
			return tools.Result{Text: c.text, Structured: json.RawMessage(c.structured)}, nil
		}}}})
		r.run(chat("go"), use("p__get"), say("done"))
		if c.added {
			c.text += "\n" + c.structured
		}
		equal(t, "the result", r.last().History.Messages()[2].Content, c.text)
	}
}

// deferredServer has a tool for each "name: description".
func deferredServer(name string, lines ...string) tools.Server {
	server := tools.Server{Name: name, Defer: new(true)}
	for _, line := range lines {
		name, description, _ := strings.Cut(line, ": ")
		server.Tools = append(server.Tools, tools.Tool{Name: name, Description: description})
	}
	return server
}

func TestFindToolsLoadsWhatFitsOrNothing(t *testing.T) {
	r := newRig(t)
	r.hub.Set(deferredServer("memory", "create_entities: Create new entities in the knowledge graph", "search_nodes: Search for nodes in the knowledge graph"))
	r.hub.Set(deferredServer("hub", "create_issue: Open an issue in a repository", "add_member: Invite a person to a team", "list_repos: List them all",
		"getPullRequest: Get the details of a pull request", "weather: 查询城市的天气预报"))
	for query, want := range map[string][]string{
		"remember a person": nil,
		"memory":            {"memory__create_entities", "memory__search_nodes"},
		"knowledge graph":   {"memory__create_entities", "memory__search_nodes"},
		"creating issues":   {"hub__create_issue", "memory__create_entities"},
		"repositories":      {"hub__list_repos", "hub__create_issue"},
		"invite":            {"hub__add_member"},
		"pull":              {"hub__getPullRequest"},
		"hub.weather":       {"hub__weather"},
		"明天的天气":             {"hub__weather"},
	} {
		r.run(agent.Turn{Text: "go"}, use(`find_tools {"query":"`+query+`"}`), say("done"))
		offered := toolNames(r.last())
		loaded := offered[slices.Index(offered, "find_tools")+1:]
		if query == "hub.weather" { // its server's other tools may follow
			loaded = loaded[:1]
		}
		equalLists(t, query, loaded, want...)
	}
}

func TestThePromptNamesDeferredToolsWithinItsRoom(t *testing.T) {
	r := newRig(t)
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf("tool_number_%d: x", i))
	}
	r.hub.Set(deferredServer("big", many...))
	r.hub.Set(deferredServer("small", "first: x", "second: y"))
	r.run(chat("go"), say("done"))
	if system := r.last().System; !strings.Contains(system, "- small (2): first, second\n- big (500): tool_number_0, ") || len(system) > 1500 {
		t.Error(system)
	}
}
