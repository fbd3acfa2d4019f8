package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	maxFound  = 6
	maxLoaded = 40
)

// findTools is offered when a server is deferred.
var findTools = llm.ToolSpec{
	Name:        "find_tools",
	Description: "Load deferred tools, so that you can call them. Give their names, a server's name, or keywords.",
	Schema:      json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
}

func (t *turn) findTools(call llm.ToolCall) tools.Result {
	args, err := parseCall[struct{ Query string }](call, findTools, "query")
	if err != nil {
		return failure(err.Error())
	}
	var candidates []*tools.Entry
	for _, tool := range t.tools.catalog.Tools {
		if t.tools.deferred[tool.Server] && t.tools.byName[tool.FullName] != nil {
			candidates = append(candidates, tool)
		}
	}
	matches := rank(candidates, t.tools.catalog.Servers, args.Query)
	if len(matches) == 0 {
		return tools.Result{Text: "No tool matches. Try other words, or the name of a server: " + strings.Join(slices.Sorted(maps.Keys(t.tools.deferred)), ", ")}
	}
	lines := []string{"These can be called now:"}
	for _, tool := range matches[:min(len(matches), maxFound)] {
		if !slices.Contains(t.session.loaded, tool.FullName) {
			t.session.loaded = append(t.session.loaded, tool.FullName)
		}
		lines = append(lines, fmt.Sprintf("- %s: %s", llm.ToolName(tool.Server, tool.Name), Abridge(tool.Description, 200)))
	}
	t.session.loaded = t.session.loaded[max(0, len(t.session.loaded)-maxLoaded):]
	if len(matches) > maxFound {
		var others []string
		for _, tool := range matches[maxFound:] {
			others = append(others, llm.ToolName(tool.Server, tool.Name))
		}
		lines = append(lines, "Search by name to load one of the other matches: "+Abridge(strings.Join(others, ", "), 1500))
	}
	return tools.Result{Text: strings.Join(lines, "\n")}
}
