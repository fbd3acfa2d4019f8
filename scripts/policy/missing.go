package policy

import (
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/engine"
)

// MissingTools names the lines that call a tool which is certainly not there.
func (p *Program) MissingTools(hub *tools.Hub) (notes []engine.Note) {
	for _, call := range p.ToolCalls {
		if err := p.lacks(hub, call.Name); err != nil {
			notes = append(notes, engine.Note{File: call.File, Line: call.Line, Text: err.Error()})
		}
	}
	return notes
}

// lacks is Hub.Lacks with the program's own tools, since the hub may have those of another version.
func (p *Program) lacks(hub *tools.Hub, name string) error {
	own, isOwn := strings.CutPrefix(name, ServerName+".")
	switch {
	case !isOwn || len(p.Tools) == 0:
		return hub.Lacks(name)
	case !slices.ContainsFunc(p.Tools, func(tool Tool) bool { return tool.Name == own }):
		return fmt.Errorf("there is no tool %s; the policy has no tool(%q, …)", name, own)
	}
	return nil
}
