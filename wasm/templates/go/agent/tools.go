//go:build wasip1

package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"unsafe"
)

// ToolEntry is a registered tool.
type ToolEntry struct {
	name, description string
	readOnly          bool
	input             reflect.Type
	run               func(arguments []byte) ([]byte, error)
}

var tools []*ToolEntry

// Tool registers a tool. In is a struct. An Out that is a string is the result's text, and any other is sent as JSON.
func Tool[In, Out any](name, description string, run func(In) (Out, error)) *ToolEntry {
	tool := &ToolEntry{name: name, description: description, input: reflect.TypeFor[In]()}
	tool.run = func(arguments []byte) ([]byte, error) {
		input, err := decode[In](arguments)
		if err != nil {
			return nil, fmt.Errorf("bad arguments: %w", err)
		}
		output, err := run(input)
		if text, ok := any(output).(string); ok || err != nil {
			return unsafe.Slice(unsafe.StringData(text), len(text)), err // it is only read
		}
		return encode(output)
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

// RunTool is for the host to call. Its input is the tool's name, a line break, and the arguments.
//
//go:wasmexport run_tool
func RunTool() int32 {
	return Serve(func(input []byte) ([]byte, error) {
		name, arguments, _ := bytes.Cut(input, []byte("\n"))
		for _, tool := range tools {
			if tool.name == string(name) {
				return tool.run(arguments)
			}
		}
		return nil, fmt.Errorf("there is no tool %s", name)
	})
}
