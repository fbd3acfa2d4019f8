package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	// Once the schemas pass deferAbove bytes, servers are deferred until they are within deferTo.
	deferAbove = 16 << 10
	deferTo    = 7 << 10
	// toolFraming is about what the JSON around a tool takes.
	toolFraming = 70
	// deferredNameBytes is the room in the system prompt for the names of deferred tools.
	deferredNameBytes = 1200
)

// toolset is the tools as one request shows them. It never changes, and is shared by turns with the same rights.
type toolset struct {
	catalog *tools.Catalog
	key     string
	encoded *llm.Tools
	size    int // about the bytes of encoded
	// byName has every tool that the turn may call, deferred ones too, by the model's name for it and by its own.
	byName map[string]*tools.Entry
	// names lists each server's tools.
	names    map[string][]string
	deferred map[string]bool
}

// refreshToolset follows changes of the tools, which may come in the middle of a turn.
func (t *turn) refreshToolset(ctx context.Context) {
	catalog := t.agent.tools.Catalog()
	key := fmt.Sprintf("%q %q %q %q %t", t.Caller.Limits, t.Caller.Off, t.session.loaded, t.session.skills, t.session.paged)
	current := func(set *toolset) bool { return set != nil && set.catalog == catalog && set.key == key }
	if current(t.tools) {
		return
	}
	previous := t.tools
	if t.tools = t.agent.lastToolset.Load(); !current(t.tools) {
		t.tools = t.newToolset(catalog, key)
		t.agent.lastToolset.Store(t.tools)
	}
	if previous == nil || previous.catalog != catalog {
		t.system = t.systemPrompt(ctx)
	}
}

func (t *turn) newToolset(catalog *tools.Catalog, key string) *toolset {
	set := &toolset{catalog: catalog, key: key, byName: map[string]*tools.Entry{}, names: map[string][]string{}}
	var allowed []*tools.Entry
	sizes := map[string]int{}
	for _, tool := range slices.Concat(catalog.Tools, catalog.OfSkills) {
		if !t.Caller.May(tool) || t.agent.tools.Denies(tool.FullName) {
			continue
		}
		if set.byName[llm.ToolName(tool.Server, tool.Name)], set.byName[tool.FullName] = tool, tool; tool.Skill == "" {
			allowed = append(allowed, tool)
			set.names[tool.Server] = append(set.names[tool.Server], tool.Name)
			sizes[tool.Server] += len(tool.FullName) + len(tool.Description) + len(tool.Schema) + toolFraming
		}
	}
	for _, glob := range slices.Concat(t.Caller.Limits...) {
		if !slices.ContainsFunc(catalog.Tools, func(tool *tools.Entry) bool { return tools.Match(glob, tool.FullName) }) {
			t.agent.warnUnmatched(glob)
		}
	}
	set.deferred = deferredServers(catalog.Servers, sizes)

	var specs []llm.ToolSpec
	for _, tool := range allowed {
		if !set.deferred[tool.Server] {
			specs = append(specs, specOf(tool))
		}
	}
	if len(set.deferred) > 0 {
		specs = append(specs, findTools)
	}
	// What a session has gained goes last, so that the request still begins as it did.
	for _, name := range t.session.loaded {
		if tool := set.byName[name]; tool != nil && set.deferred[tool.Server] {
			specs = append(specs, specOf(tool))
		}
	}
	for _, tool := range catalog.OfSkills {
		if set.byName[tool.FullName] != nil && slices.Contains(t.session.skills, tool.Skill) {
			specs = append(specs, specOf(tool))
		}
	}
	if t.session.paged {
		specs = append(specs, readMore)
	}
	for _, spec := range specs {
		set.size += len(spec.Name) + len(spec.Description) + len(spec.Schema) + toolFraming
	}
	set.encoded = llm.EncodeTools(specs)
	return set
}

func (a *Agent) warnUnmatched(glob string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	const most = 100 // a plugin could make up names for ever
	if len(a.unmatched) < most && !slices.Contains(a.unmatched, glob) {
		a.unmatched = append(a.unmatched, glob)
		slog.Warn("a turn was given a tool that does not exist, and goes on without it; `mcp-agent tools` lists them", "tool", glob)
	}
}

func specOf(tool *tools.Entry) llm.ToolSpec {
	return llm.ToolSpec{Name: llm.ToolName(tool.Server, tool.Name), Description: tool.Description, Schema: tool.Schema}
}

func deferredServers(servers []tools.Server, sizes map[string]int) map[string]bool {
	deferred := map[string]bool{}
	var automatic []string
	total := 0
	for _, server := range servers {
		switch {
		case sizes[server.Name] == 0:
		case server.Defer != nil && *server.Defer:
			deferred[server.Name] = true
		case server.Defer == nil:
			automatic = append(automatic, server.Name)
			fallthrough
		default:
			total += sizes[server.Name]
		}
	}
	if total <= deferAbove {
		return deferred
	}
	slices.SortStableFunc(automatic, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	for _, name := range automatic {
		if total > deferTo {
			deferred[name] = true
			total -= sizes[name]
		}
	}
	return deferred
}

// deferredList names the deferred tools, a line for each server. The smaller servers go first for their share of the
// room, and leave what they do not need to the others.
func (set *toolset) deferredList() string {
	servers := slices.Sorted(maps.Keys(set.deferred))
	slices.SortStableFunc(servers, func(a, b string) int { return cmp.Compare(len(set.names[a]), len(set.names[b])) })
	var lines []string
	room := deferredNameBytes
	for i, server := range servers {
		names := set.names[server]
		share, size, shown := room/(len(servers)-i), 0, 0
		for ; shown < len(names) && size+len(names[shown]) <= share; shown++ {
			size += len(names[shown]) + len(", ")
		}
		room -= size
		list := slices.Clone(names[:shown])
		if shown < len(names) {
			list = append(list, "…")
		}
		lines = append(lines, fmt.Sprintf("- %s (%d): %s", server, len(names), strings.Join(list, ", ")))
	}
	return strings.Join(lines, "\n")
}

// unknown is the result of a call to a tool that the turn does not have.
func (set *toolset) unknown(name string) string {
	if slices.ContainsFunc(set.catalog.Tools, func(tool *tools.Entry) bool { return llm.ToolName(tool.Server, tool.Name) == name }) {
		return name + " was refused: it is not among the tools that are allowed here."
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(set.byName)), func(known string) bool { return set.byName[known].FullName == known })
	text := fmt.Sprintf("There is no tool %q.", Abridge(name, 100))
	if nearest := config.Nearest(tools.Clip(name, 100), names); nearest != "" {
		text += " The nearest name is " + nearest + "."
	}
	for _, server := range slices.Backward(set.catalog.Servers) { // of git and github, the longer name first
		if server.Err != nil && strings.HasPrefix(name, server.Name) {
			return fmt.Sprintf("%s The server %s is unavailable: %v", text, server.Name, server.Err)
		}
	}
	return text
}
