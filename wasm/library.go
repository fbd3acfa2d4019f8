package wasm

import (
	"context"
	"slices"

	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/wasm/engine"
)

// describeLibrary notes whether a hyper-mcp v2 plugin has resources and prompts. Those made from its templates
// export the functions whether or not they have any, and may answer with an error.
func (p *plugin) describeLibrary(ctx context.Context, exports []string) {
	if slices.Contains(exports, "read_resource") {
		resources, _ := p.listResources(ctx)
		p.manifest.HasResources = len(resources) > 0
	}
	if slices.Contains(exports, "get_prompt") {
		prompts, _ := p.listPrompts(ctx)
		p.manifest.HasPrompts = len(prompts) > 0
	}
}

// libraryTools offers the resources and prompts as an MCP server's are offered.
func (p *plugin) libraryTools() []tools.Tool {
	var library mcpclient.Library
	if p.manifest.HasResources {
		library.Resources = p.listResources
		library.ReadResource = func(ctx context.Context, uri string) (tools.Result, error) {
			return p.runExport(ctx, "read_resource", map[string]any{"uri": uri})
		}
	}
	if p.manifest.HasPrompts {
		library.Prompts = p.listPrompts
		library.GetPrompt = func(ctx context.Context, name string, arguments map[string]string) (tools.Result, error) {
			return p.runExport(ctx, "get_prompt", map[string]any{"name": name, "arguments": arguments})
		}
	}
	list := library.Tools()
	for i := range list {
		list[i].ReadOnly, list[i].Risk = p.risk(ToolInfo{ReadOnly: new(true)})
	}
	return list
}

func (p *plugin) runExport(ctx context.Context, export string, request any) (tools.Result, error) {
	return p.runTool(ctx, true, func(Kind) (string, []byte, error) {
		return engine.CallPrefix + export, withContext(encode(request)), nil
	})
}

func (p *plugin) listResources(ctx context.Context) ([]mcpclient.Resource, error) {
	var answer struct{ Resources, ResourceTemplates []mcpclient.Resource }
	err := p.ask(ctx, "list_resources", listRequest, &answer)
	if p.ask(ctx, "list_resource_templates", listRequest, &answer) == nil && len(answer.ResourceTemplates) > 0 {
		err = nil // it may have only one of the two lists
	}
	return append(answer.Resources, answer.ResourceTemplates...), err
}

func (p *plugin) listPrompts(ctx context.Context) ([]mcpclient.Prompt, error) {
	var answer struct{ Prompts []mcpclient.Prompt }
	err := p.ask(ctx, "list_prompts", listRequest, &answer)
	return answer.Prompts, err
}
