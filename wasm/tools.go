package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/wasm/engine"
)

func (p *plugin) server(list []ToolInfo) tools.Server {
	server := tools.Server{Name: p.name, Description: p.manifest.Description}
	for _, info := range list {
		tool := tools.Tool{Name: info.Name, Description: info.Description, Schema: info.Schema}
		tool.ReadOnly, tool.Risk = p.risk(info)
		check := argumentChecker(info.Schema)
		tool.Run = func(ctx context.Context, args json.RawMessage) (tools.Result, error) {
			if p.manifest.Kind == Native || p.manifest.Kind == JSONProgram {
				if err := check(args); err != nil {
					return tools.Result{}, err
				}
			}
			return p.runTool(ctx, info.claimsReadOnly(), func(kind Kind) (string, []byte, error) { return toolJob(kind, info.Name, args) })
		}
		server.Tools = append(server.Tools, tool)
	}
	server.Tools = append(server.Tools, p.libraryTools()...)
	return server
}

func (t ToolInfo) claimsReadOnly() bool { return t.ReadOnly != nil && *t.ReadOnly }

// risk goes by what the grants let the plugin do. Its own word counts only where an MCP server's would, or less.
func (p *plugin) risk(tool ToolInfo) (readOnly bool, risk tools.Risk) {
	s := p.settings
	claimed := tool.claimsReadOnly()
	switch {
	case len(s.Write) > 0 || len(s.Tools) > 0 || s.Send || s.Model:
		return false, tools.Edits
	case len(s.Hosts) > 0:
		return claimed, tools.Edits
	}
	return claimed || tool.ReadOnly == nil && !p.manifest.Stateful && !s.Persistent, tools.Harmless
}

// runTool runs a job on the newest version, whose kind may not be this one's.
func (p *plugin) runTool(ctx context.Context, readOnly bool, jobFor func(Kind) (method string, input []byte, err error)) (result tools.Result, err error) {
	if p, err = p.acquire(); err != nil {
		return result, err
	}
	defer p.release()
	method, input, err := jobFor(p.manifest.Kind)
	if err != nil {
		return result, err
	}
	err = p.transact(ctx, readOnly, func(ctx context.Context, job run.Job) (err error) {
		result, err = (&call{plugin: p, job: job}).tool(ctx, method, input)
		if err == nil && result.IsError {
			return errToolFailed
		}
		return err
	})
	if err != nil && !errors.Is(err, errToolFailed) {
		return result, fmt.Errorf("the plugin %s failed: %w", p.name, err)
	}
	return result, nil
}

// errToolFailed undoes the changes to state of a tool that answers with an error.
var errToolFailed = errors.New("the tool failed")

func (c *call) tool(ctx context.Context, method string, input []byte) (tools.Result, error) {
	if c.isScript() {
		return c.scriptTool(ctx, method, input)
	}
	output, err := c.run(ctx, method, input, c.serve)
	if err != nil {
		return tools.Result{}, err
	}
	if c.manifest.Kind != HyperMCP1 && c.manifest.Kind != HyperMCP2 {
		return tools.Result{Text: validText(output)}, nil
	}
	if c.toolsChanged {
		c.folder.relist(ctx, c.plugin)
	}
	result := mcpclient.ConvertResult(output)
	if result.IsError {
		result.Text, result.Structured = c.explainText(result.Text), nil
	}
	return result, nil
}

// toolJob turns a tool's arguments into the worker's job.
func toolJob(kind Kind, name string, args json.RawMessage) (method string, input []byte, err error) {
	switch {
	case kind == JavaScript:
		return name, args, nil
	case kind == Native:
		return engine.CallPrefix + nativeExport, slices.Concat([]byte(name+"\n"), args), nil
	case kind == HyperMCP1 || kind == HyperMCP2:
		method, input = hyperMCPJob(kind, name, args)
		return method, input, nil
	case kind == Program && name == programTool:
		given, err := tools.Decode[struct {
			Args  []string `json:"args"`
			Stdin string   `json:"stdin"`
		}](args)
		return engine.Start, slices.Concat(encode(given.Args), []byte("\n"), []byte(given.Stdin)), err
	case kind == JSONProgram && name == programTool:
		return engine.Start, slices.Concat([]byte("[]\n"), args), nil
	default:
		given, err := tools.Decode[struct{ Input textOrJSON }](args)
		return engine.CallPrefix + name, given.Input, err
	}
}

// textOrJSON is a string's content, or any other value as it was written.
type textOrJSON []byte

func (t *textOrJSON) UnmarshalJSON(value []byte) (err error) {
	var text string
	if *t = slices.Clone(value); value[0] == '"' || value[0] == 'n' {
		err = json.Unmarshal(value, &text)
		*t = []byte(text)
	}
	return err
}

func validText(output []byte) string {
	if utf8.Valid(output) { // many times quicker than mending
		return unsafe.String(unsafe.SliceData(output), len(output)) // nothing else holds a job's result
	}
	return strings.ToValidUTF8(string(output), "\uFFFD")
}
