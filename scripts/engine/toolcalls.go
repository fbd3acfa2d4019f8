package engine

import (
	"slices"

	"github.com/dop251/goja/ast"
)

// ToolCall is a place where the user's code calls a tool by a name that is written out.
type ToolCall struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Name is server.tool.
	Name string `json:"name"`
}

// toolCallSite is a call of tools.server.name, whatever that tools is.
type toolCallSite struct {
	offset int
	name   string
	within []*function
}

func (f assignmentFinder) noteToolCall(call *ast.CallExpression) {
	server, tool := memberOf(call.Callee)
	root, serverName := memberOf(server)
	if name, isName := root.(*ast.Identifier); isName && name.Name == "tools" {
		f.toolCalls = append(f.toolCalls, toolCallSite{int(name.Idx) - 1, serverName + "." + tool, f.within})
	}
}

// memberOf takes apart object.name and object['name']. For anything else the object is nil.
func memberOf(expression ast.Expression) (object ast.Expression, name string) {
	switch member := expression.(type) {
	case *ast.DotExpression:
		return member.Left, member.Identifier.Name.String()
	case *ast.BracketExpression:
		if text, isText := member.Member.(*ast.StringLiteral); isText {
			return member.Left, text.Value.String()
		}
	}
	return nil, ""
}

// ToolCalls lists those of a bundle. A variable of the user's that is named tools does not count.
func (p *Program) ToolCalls() (calls []ToolCall) {
	for _, group := range p.top.groups {
		if slices.ContainsFunc(group.variables, func(v variable) bool { return v.name == "tools" }) {
			return nil
		}
	}
	for _, site := range p.top.toolCalls {
		if !slices.ContainsFunc(site.within, func(f *function) bool { return slices.Contains(f.declares, "tools") }) {
			at := p.top.placeAt(site.offset)
			calls = append(calls, ToolCall{at.File, at.Line, site.name})
		}
	}
	return slices.Compact(calls)
}
