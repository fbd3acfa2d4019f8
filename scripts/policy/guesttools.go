package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// Tool is one tool(name, options, fn), as the model is shown it.
type Tool struct {
	Name        string          `json:"tool"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	ReadOnly    bool            `json:"read_only"`
}

// definedTool is a tool as a VM has it.
type definedTool struct {
	registration
	input inputSchema
}

const toolUsage = "tool(name, [{description, input, readOnly}], fn)"

func (r *realm) tool(call goja.FunctionCall) goja.Value {
	entry, options := r.registering(toolUsage, call.Arguments)
	described, input := Tool{Name: entry.label}, goja.Undefined()
	if given, isObject := options.(*goja.Object); isObject {
		others := r.vm.Runtime.NewObject() // a schema object need not be JSON
		for _, name := range given.Keys() {
			if name == "input" {
				input = given.Get(name)
			} else {
				_ = others.Set(name, given.Get(name)) // a fresh object takes any property
			}
		}
		options = others
	}
	if r.findTool(entry.label) != nil {
		r.throw("the tool %q is there twice", entry.label)
	}
	defined := definedTool{entry, r.readInput(input)}
	r.tools = append(r.tools, defined)
	if r.job.Method != "describe" {
		return goja.Undefined()
	}
	if !isToolName(entry.label) {
		r.throw("%q cannot be a tool's name: use up to %d of the letters a to z, digits, _ and -", entry.label, maxToolName)
	}
	r.readOptions(toolUsage, options, map[string]any{"description": &described.Description, "readOnly": &described.ReadOnly})
	described.Schema = r.describeInput(defined.input)
	r.description.Tools = append(r.description.Tools, described)
	return goja.Undefined()
}

// maxToolName is what the providers take.
const maxToolName = 64

func isToolName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	return name != "" && len(name) <= maxToolName && strings.Trim(name, allowed) == ""
}

func (r *realm) findTool(name string) *definedTool {
	if i := slices.IndexFunc(r.tools, func(t definedTool) bool { return t.label == name }); i >= 0 {
		return &r.tools[i]
	}
	return nil
}

// runTool returns the result's text: a string as it is, and any other value as JSON.
func (r *realm) runTool(input []byte) ([]byte, error) {
	tool := r.findTool(r.Label)
	if tool == nil {
		return nil, fmt.Errorf("the tool %q was there when the code was loaded, and is not now; the top level must register the same tools every time", r.Label)
	}
	value, err := r.checkArguments(tool.input, input)
	if err == nil {
		value, err = r.settle(tool.function, value)
	}
	if err != nil {
		return nil, err
	}
	if goja.IsString(value) {
		return []byte(value.String()), nil
	}
	if tag := lossyTag(value); tag != "" {
		return nil, errors.New("the tool ran, but its result is a " + tag + ", which JSON cannot hold; return an array or a plain object")
	}
	return r.vm.ToJSON(value)
}
