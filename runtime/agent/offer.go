package agent

import (
	"cmp"
	"context"
	"encoding/json"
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
)

// offer is the tools as one request shows them. It never changes, and is shared by turns with the same rights.
type offer struct {
	catalog *tools.Catalog
	key     string
	encoded json.RawMessage
	// byName has every tool that the turn may call, deferred ones too, by the model's name for it and by its own.
	byName map[string]*tools.Entry
	// counts is how many tools each server offers.
	counts   map[string]int
	deferred map[string]bool
}

// refreshOffer follows changes of the tools, which may come in the middle of a turn.
func (t *turn) refreshOffer(ctx context.Context) {
	catalog := t.agent.hub.Catalog()
	key := fmt.Sprintf("%q %q %q %t", t.Caller.Limits, t.Caller.Off, t.session.loaded, t.session.paged)
	current := func(o *offer) bool { return o != nil && o.catalog == catalog && o.key == key }
	if current(t.offer) {
		return
	}
	previous := t.offer
	if t.offer = t.agent.lastOffer.Load(); !current(t.offer) {
		t.offer = t.newOffer(catalog, key)
		t.agent.lastOffer.Store(t.offer)
	}
	if previous == nil || previous.catalog != catalog {
		t.system = t.systemPrompt(ctx)
	}
}

func (t *turn) newOffer(catalog *tools.Catalog, key string) *offer {
	o := &offer{catalog: catalog, key: key, byName: map[string]*tools.Entry{}, counts: map[string]int{}}
	var allowed []*tools.Entry
	sizes := map[string]int{}
	for _, tool := range catalog.Tools {
		if t.Caller.May(tool) && !t.agent.hub.Denies(tool.FullName) {
			allowed = append(allowed, tool)
			o.byName[llm.ToolName(tool.Server, tool.Name)], o.byName[tool.FullName] = tool, tool
			o.counts[tool.Server]++
			const framing = 70
			sizes[tool.Server] += len(tool.FullName) + len(tool.Description) + len(tool.Schema) + framing
		}
	}
	for _, glob := range slices.Concat(t.Caller.Limits...) {
		if !slices.ContainsFunc(catalog.Tools, func(tool *tools.Entry) bool { return tools.Match(glob, tool.FullName) }) {
			t.agent.warnOfNoTool(glob)
		}
	}
	o.deferred = deferredServers(catalog.Servers, sizes)

	var specs []llm.ToolSpec
	for _, tool := range allowed {
		if !o.deferred[tool.Server] {
			specs = append(specs, specOf(tool))
		}
	}
	if len(o.deferred) > 0 {
		specs = append(specs, findTools)
	}
	// What a session has gained goes last, so that the request still begins as it did.
	for _, name := range t.session.loaded {
		if tool := o.byName[name]; tool != nil && o.deferred[tool.Server] {
			specs = append(specs, specOf(tool))
		}
	}
	if t.session.paged {
		specs = append(specs, readMore)
	}
	o.encoded = llm.EncodeTools(specs)
	return o
}

func (a *Agent) warnOfNoTool(glob string) {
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

// unknown is the result of a call to a tool that the turn does not have.
func (o *offer) unknown(name string) string {
	if slices.ContainsFunc(o.catalog.Tools, func(tool *tools.Entry) bool { return llm.ToolName(tool.Server, tool.Name) == name }) {
		return name + " was refused: it is not among the tools that are allowed here."
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(o.byName)), func(known string) bool { return o.byName[known].FullName == known })
	text := fmt.Sprintf("There is no tool %q.", Abridge(name, 100))
	if nearest := config.Nearest(tools.Clip(name, 100), names); nearest != "" {
		text += " The nearest name is " + nearest + "."
	}
	for _, server := range slices.Backward(o.catalog.Servers) { // of git and github, the longer name first
		if server.Err != nil && strings.HasPrefix(name, server.Name) {
			return fmt.Sprintf("%s The server %s is unavailable: %v", text, server.Name, server.Err)
		}
	}
	return text
}
