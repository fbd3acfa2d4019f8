//go:build wasip1

// Command hyper is a plugin with the exports and imports of hyper-mcp v2.
package main

import (
	"bytes"
	"fmt"

	"mcp-agent/wasm/testdata/wordwise"
)

//go:wasmimport extism:host/user notify_tool_list_changed
func notifyToolListChanged()

//go:wasmimport extism:host/user get_keyring_secret
func getKeyringSecret(entry uint64) uint64

//go:wasmimport extism:host/user create_message
func createMessage(request uint64) uint64

//go:wasmimport extism:host/user create_elicitation
func createElicitation(request uint64) uint64

//go:wasmimport extism:host/user list_roots
func listRoots() uint64

var added string

// ListTools has one more tool once grow has been called.
//
//go:wasmexport list_tools
func ListTools() {
	wordwise.Output([]byte(`{"tools":[{"name":"show"},{"name":"grow"},{"name":"secret"},{"name":"sample"},{"name":"ask"},{"name":"roots"}` + added + `]}`))
}

// CallTool answers with what the host gave it.
//
//go:wasmexport call_tool
func CallTool() {
	input := wordwise.Input()
	is := func(tool string) bool { return bytes.Contains(input, []byte(`"name":"`+tool+`"`)) }
	switch {
	case is("grow"):
		added = `,{"name":"added"}`
		notifyToolListChanged()
	case is("secret"):
		input = fmt.Appendf(nil, "%d bytes", len(wordwise.Load(getKeyringSecret(wordwise.Store([]byte(`{"service":"s","user":"u"}`))))))
	case is("sample"):
		input = wordwise.Load(createMessage(wordwise.Store([]byte(`{"messages":[{"role":"user","content":{"type":"text","text":"Hi"}}]}`))))
	case is("ask"):
		input = wordwise.Load(createElicitation(wordwise.Store([]byte(`{"message":"Who?","requestedSchema":{"type":"object"}}`))))
	case is("roots"):
		input = wordwise.Load(listRoots())
	}
	wordwise.Output(fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}]}`, input))
}

// ListResources lists one.
//
//go:wasmexport list_resources
func ListResources() { wordwise.Output([]byte(`{"resources":[{"uri":"note://a","name":"A"}]}`)) }

// ReadResource answers with its request.
//
//go:wasmexport read_resource
func ReadResource() {
	wordwise.Output(fmt.Appendf(nil, `{"contents":[{"uri":"note://a","text":%q}]}`, wordwise.Input()))
}

// ListPrompts lists one.
//
//go:wasmexport list_prompts
func ListPrompts() {
	wordwise.Output([]byte(`{"prompts":[{"name":"brief","arguments":[{"name":"day"}]}]}`))
}

// GetPrompt answers with its request.
//
//go:wasmexport get_prompt
func GetPrompt() {
	wordwise.Output(fmt.Appendf(nil, `{"messages":[{"role":"user","content":{"type":"text","text":%q}}]}`, wordwise.Input()))
}

func main() {}
