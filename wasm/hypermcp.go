package wasm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"mcp-agent/runtime/tools"
	"mcp-agent/wasm/engine"
)

// listRequest is the input of the exports that list.
const listRequest = `{"context":{"id":"1","_meta":{}}}`

func (p *plugin) listTools(ctx context.Context) ([]ToolInfo, error) {
	export, input := "list_tools", listRequest
	if p.manifest.Kind == HyperMCP1 {
		export, input = "describe", ""
	}
	var answer struct {
		Tools []struct {
			Name, Description string
			InputSchema       json.RawMessage
			Annotations       struct{ ReadOnlyHint *bool }
		}
	}
	if err := p.ask(ctx, export, input, &answer); err != nil {
		return nil, err
	}
	var list []ToolInfo
	for _, tool := range answer.Tools {
		if tool.Name == "" {
			return nil, fmt.Errorf("%s lists a tool without a name", export)
		}
		if !strings.HasPrefix(string(tool.InputSchema), "{") {
			tool.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		list = append(list, ToolInfo{tool.Name, tool.Description, tool.InputSchema, tool.Annotations.ReadOnlyHint})
	}
	return list, nil
}

// ask calls an export that only describes, and decodes its answer.
func (p *plugin) ask(ctx context.Context, export, input string, answer any) error {
	p, err := p.acquire()
	if err != nil {
		return err
	}
	defer p.release()
	c := &call{plugin: p}
	output, err := c.run(ctx, engine.CallPrefix+export, []byte(input), c.serve)
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return fmt.Errorf("%s failed: %w", export, err)
	}
	return nil
}

// hyperMCPJob makes the job that calls a tool of a hyper-mcp plugin.
func hyperMCPJob(kind Kind, name string, args json.RawMessage) (method string, input []byte) {
	request := fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, encode(name), args)
	if kind == HyperMCP1 {
		return engine.CallPrefix + "call", fmt.Appendf(nil, `{"params":%s}`, request)
	}
	return engine.CallPrefix + "call_tool", withContext(request)
}

// withContext makes the input of an export of hyper-mcp v2.
func withContext(request []byte) []byte {
	return fmt.Appendf(nil, `{"context":{"id":"1","_meta":{}},"request":%s}`, request)
}

// hyperMCP answers hyper-mcp's host functions.
func (c *call) hyperMCP(ctx context.Context, function string, argument []byte) ([]byte, error) {
	var params struct {
		Message         string
		Data            json.RawMessage
		RequestedSchema json.RawMessage
	}
	if len(argument) > 0 {
		if err := json.Unmarshal(argument, &params); err != nil {
			return nil, fmt.Errorf("it called %s with malformed JSON: %w", function, err)
		}
	}
	callbacks := tools.CallbacksOf(ctx)
	switch function {
	case "get_keyring_secret": // no bytes, as hyper-mcp gives for a secret that is not allowed
		c.log(ctx, slog.LevelWarn, "it asked for a keyring secret and got none; pass what it needs as config under "+c.section())
	case "get_access_token":
		return nil, fmt.Errorf("%s is refused: plugins cannot reach credentials; pass what it needs as config under %s", function, c.section())
	case "create_message":
		return c.sample(ctx, argument)
	case "create_elicitation":
		return c.elicit(ctx, callbacks, params.Message, params.RequestedSchema)
	case "list_roots":
		return c.roots(), nil
	case "notify_logging_message":
		c.log(ctx, slog.LevelInfo, string(params.Data))
	case "notify_progress":
		if callbacks.OnProgress != nil && params.Message != "" {
			callbacks.OnProgress(params.Message)
		}
	case "notify_tool_list_changed":
		c.toolsChanged = true
	}
	return nil, nil // resources and prompts are listed afresh each time, so their notices need nothing
}

func (c *call) elicit(ctx context.Context, callbacks tools.Callbacks, message string, schema json.RawMessage) (answer []byte, err error) {
	if callbacks.Elicit != nil && schema != nil {
		answer, err = c.offTheClock(ctx, func() ([]byte, error) { return callbacks.Elicit(ctx, c.name+": "+message, schema) })
	}
	if err != nil || answer == nil {
		return []byte(`{"action":"decline"}`), err
	}
	return fmt.Appendf(nil, `{"action":"accept","content":%s}`, answer), nil
}

// sample answers MCP's sampling request with agent.run, which needs the model grant.
func (c *call) sample(ctx context.Context, argument []byte) ([]byte, error) {
	var request struct {
		SystemPrompt string
		Messages     json.RawMessage
	}
	if err := json.Unmarshal(argument, &request); err != nil || request.Messages == nil {
		return nil, errors.New("create_message needs messages")
	}
	prompt := cmp.Or(request.SystemPrompt, "You are a helpful assistant.") + "\n\nWrite the next message of this conversation."
	text, err := c.agentAPI(ctx, "agent.run", encode([]any{prompt, map[string]any{"data": request.Messages}}))
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"role":"assistant","model":"agent","stopReason":"endTurn","content":{"type":"text","text":%s}}`, text), nil
}
