package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm/engine"
)

// Kind says how a module's tools are called.
type Kind string

// The kinds of module. Any can handle events too.
const (
	// Native is the templates' kind. It lists its tools as HyperMCP2 does, but spares a call MCP's JSON envelopes.
	Native      Kind = "mcp-agent"
	HyperMCP2   Kind = "hyper-mcp-v2"
	HyperMCP1   Kind = "hyper-mcp-v1"
	Extism      Kind = "extism"
	Program     Kind = "wasi"
	JSONProgram Kind = "wasi-json" // its arguments go to standard input as JSON
)

const (
	programTool         = "run"
	nativeExport        = "run_tool"
	subscriptionsExport = "subscriptions"
	eventExport         = "on_event"

	inputSchema   = `{"type":"object","properties":{"input":{"type":"string","description":"The function's input"}}}`
	programSchema = `{"type":"object","properties":{"args":{"type":"array","items":{"type":"string"},` +
		`"description":"Command-line arguments"},"stdin":{"type":"string","description":"Standard input"}}}`
)

// Manifest is what a plugin offers.
type Manifest struct {
	SHA256        string             `json:"sha256"`
	Kind          Kind               `json:"kind"`
	Description   string             `json:"description,omitempty"`
	Tools         []ToolInfo         `json:"tools,omitempty"`
	Subscriptions []run.Subscription `json:"subscriptions,omitempty"`
	HasResources  bool               `json:"has_resources,omitempty"`
	HasPrompts    bool               `json:"has_prompts,omitempty"`
	// Stateful is set if it imports the agent's API, and so may change its state or emit.
	Stateful bool `json:"stateful,omitempty"`
	// ToolCalls are the lines of a script that call a tool by its name.
	ToolCalls []policy.ToolCall `json:"tool_calls,omitempty"`
}

// ToolInfo is a tool as its plugin describes it.
type ToolInfo struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema,omitempty"`
	ReadOnly    *bool           `json:"read_only,omitempty"`
}

// describe fills in the manifest by asking the module. The plugin that it runs on has no grants.
func (p *plugin) describe(ctx context.Context, shape engine.Shape, sidecarPath string) error {
	if len(shape.Missing) > 0 {
		return fmt.Errorf("it imports %s, which this host does not provide (or not with that signature); "+
			"a plugin can import WASI preview 1, Extism's and hyper-mcp's functions, and agent_call", strings.Join(shape.Missing, ", "))
	}
	sidecar, err := readSidecar(sidecarPath)
	if err != nil {
		return err
	}
	has := func(name string) bool { return slices.Contains(shape.Functions, name) }
	m := p.manifest
	m.Description = sidecar.Description
	m.Stateful = slices.Contains(shape.Imports, "extism:host/user.agent_call") || slices.Contains(shape.Imports, "extism:host/user.create_message")
	switch {
	case has("list_tools") && has(nativeExport):
		m.Kind = Native
		m.Tools, err = p.listTools(ctx)
	case has("list_tools") && has("call_tool"), has("list_resources") && has("read_resource"), has("list_prompts") && has("get_prompt"):
		m.Kind = HyperMCP2
		p.describeLibrary(ctx, shape.Functions)
		if has("list_tools") {
			m.Tools, err = p.listTools(ctx)
		}
	case has("describe") && has("call"):
		m.Kind = HyperMCP1
		m.Tools, err = p.listTools(ctx)
	case len(shape.Functions) > 0 && (shape.Extism || !shape.Program):
		m.Kind, m.Tools = Extism, functionTools(p.name, shape.Functions)
	case shape.Program:
		err = sidecar.describeProgram(p.name, m)
		m.Tools = append(m.Tools, functionTools(p.name, shape.Functions)...)
	default:
		err = errors.New("it exports nothing to call: a plugin is a WASI program or exports Extism functions; see `mcp-agent plugin new`")
	}
	switch {
	case err != nil:
		return err
	case has(subscriptionsExport) != has(eventExport):
		return errors.New("an event handler must export both subscriptions and on_event")
	case has(subscriptionsExport):
		m.Subscriptions, err = p.listSubscriptions(ctx)
	}
	return err
}

func functionTools(plugin string, functions []string) (list []ToolInfo) {
	for _, name := range functions {
		if name != subscriptionsExport && name != eventExport {
			description := fmt.Sprintf("Calls the function %s of the plugin %s.", name, plugin)
			list = append(list, ToolInfo{Name: name, Description: description, Schema: json.RawMessage(inputSchema)})
		}
	}
	return list
}

// sidecar is NAME.toml.
type sidecar struct {
	Description string `toml:"description"`
	// InputSchema is a table, or JSON in a string.
	InputSchema any `toml:"input_schema"`
}

func readSidecar(path string) (s sidecar, err error) {
	if path == "" {
		return s, nil
	}
	text, err := config.ReadText(path)
	if err != nil {
		return s, err
	}
	meta, err := toml.Decode(text, &s)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	for _, key := range meta.Undecoded() {
		if key[0] != "input_schema" {
			return s, fmt.Errorf("%s: unknown key %s; it takes description and input_schema, and grants go in %s", path, key, config.FileName)
		}
	}
	return s, nil
}

func (s sidecar) describeProgram(name string, m *Manifest) (err error) {
	tool := ToolInfo{Name: programTool, Description: s.Description, Schema: json.RawMessage(programSchema)}
	if tool.Description == "" {
		tool.Description = fmt.Sprintf("Runs the program %s and returns what it prints.", name)
	}
	m.Kind, m.Description = Program, ""
	if s.InputSchema != nil {
		m.Kind = JSONProgram
		if tool.Schema, err = json.Marshal(s.InputSchema); err != nil {
			return fmt.Errorf("%s.toml: input_schema: %w", name, err)
		}
		if text, ok := s.InputSchema.(string); ok {
			tool.Schema = json.RawMessage(strings.TrimSpace(text))
		}
		if !json.Valid(tool.Schema) || tool.Schema[0] != '{' {
			return fmt.Errorf("%s.toml: input_schema must be a table, or a string that holds a JSON object", name)
		}
	}
	m.Tools = []ToolInfo{tool}
	return nil
}
