//go:build wasip1

package agent

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// ToolEntry is a registered tool.
type ToolEntry struct {
	name, description string
	readOnly          bool
	input             reflect.Type
	run               func(request []byte) (any, error)
}

var tools []*ToolEntry

// Tool registers a tool. In is a struct. An Out that is a string is the result's text, and any other is sent as JSON.
func Tool[In, Out any](name, description string, run func(In) (Out, error)) *ToolEntry {
	tool := &ToolEntry{name: name, description: description, input: reflect.TypeFor[In]()}
	tool.run = func(arguments []byte) (any, error) {
		var input In
		if err := json.Unmarshal(arguments, &input); err != nil {
			return nil, fmt.Errorf("bad arguments: %w", err)
		}
		return run(input)
	}
	tools = append(tools, tool)
	return tool
}

// ReadOnly declares that the tool changes nothing.
func (t *ToolEntry) ReadOnly() { t.readOnly = true }

type object = map[string]any

// ListTools is for the host to call.
//
//go:wasmexport list_tools
func ListTools() int32 {
	return Serve(func([]byte) ([]byte, error) {
		list := []object{}
		for _, tool := range tools {
			list = append(list, object{
				"name": tool.name, "description": tool.description, "inputSchema": schemaOf(tool.input, nil),
				"annotations": object{"readOnlyHint": tool.readOnly},
			})
		}
		return json.Marshal(object{"tools": list})
	})
}

// RunTool is for the host to call.
//
//go:wasmexport call_tool
func RunTool() int32 {
	return Serve(func(input []byte) ([]byte, error) {
		var call struct {
			Request struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if err := json.Unmarshal(input, &call); err != nil {
			return nil, err
		}
		for _, tool := range tools {
			if tool.name == call.Request.Name {
				return encodeResult(tool.run(call.Request.Arguments))
			}
		}
		return nil, fmt.Errorf("there is no tool %s", call.Request.Name)
	})
}

func encodeResult(output any, failure error) ([]byte, error) {
	type content struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	text, isText := output.(string)
	if failure != nil {
		text = failure.Error()
	} else if !isText {
		encoded, err := json.Marshal(output)
		if err != nil {
			return nil, err
		}
		text = string(encoded)
	}
	return json.Marshal(struct {
		Content [1]content `json:"content"`
		IsError bool       `json:"isError,omitempty"`
	}{[1]content{{"text", text}}, failure != nil})
}
