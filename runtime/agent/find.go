package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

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
	Description: "Search the tools of the deferred servers by words or by name. The best matches become callable.",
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
	matches := rank(candidates, args.Query)
	if len(matches) == 0 {
		return tools.Result{Text: "No tool matches. Try other words, or a server's name."}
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

// rank returns the tools that match any word of the query, the best first. Rare words, and words in a name, count most.
func rank(candidates []*tools.Entry, query string) []*tools.Entry {
	query = strings.ToLower(tools.Clip(query, 500))
	scores := map[*tools.Entry]float64{}
	for _, word := range searchWords(query) {
		weights := map[*tools.Entry]float64{}
		for _, tool := range candidates {
			switch name := strings.ToLower(tool.FullName); {
			case slices.Contains(searchWords(name), word):
				weights[tool] = 4
			case strings.Contains(name, word):
				weights[tool] = 2
			case strings.Contains(strings.ToLower(tool.Description), word):
				weights[tool] = 1
			}
		}
		for tool, weight := range weights {
			scores[tool] += weight * math.Log(1+float64(len(candidates))/float64(len(weights)))
		}
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(query, ",", " ")) {
		for _, tool := range candidates {
			if strings.EqualFold(name, tool.FullName) || strings.EqualFold(name, llm.ToolName(tool.Server, tool.Name)) {
				scores[tool] = math.Inf(1)
			}
		}
	}
	matches := slices.DeleteFunc(candidates, func(tool *tools.Entry) bool { return scores[tool] == 0 })
	slices.SortStableFunc(matches, func(a, b *tools.Entry) int { return cmp.Compare(scores[b], scores[a]) })
	return matches
}

// searchWords drops a plural's s, and splits Chinese, which has no spaces, into characters.
func searchWords(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		switch {
		case strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Han, r) }):
			words = append(words, strings.Split(word, "")...)
		case len(word) > 3:
			words = append(words, strings.TrimSuffix(word, "s"))
		default:
			words = append(words, word)
		}
	}
	return words
}
