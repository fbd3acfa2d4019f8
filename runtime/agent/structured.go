package agent

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"mcp-agent/runtime/tools"
)

// resultText is what the model reads of a result: the text, and the structured part unless the text says all of it.
func resultText(result tools.Result) string {
	switch {
	case result.Text == "":
		return string(result.Structured)
	case len(result.Structured) == 0 || result.TextIsComplete || hasAllValues(result.Text, result.Structured):
		return result.Text
	}
	return result.Text + "\n" + string(result.Structured)
}

// hasAllValues reports whether text holds each string and number of a JSON document. Servers repeat their structured
// result as text in many layouts, and the model should not pay for it twice.
func hasAllValues(text string, document json.RawMessage) bool {
	wanted := map[string]bool{}
	eachValue(document, func(value string) { wanted[value] = true })
	if eachValue([]byte(text), func(value string) { delete(wanted, value) }) {
		delete(wanted, text) // JSON that is wrapped as one string
		return len(wanted) == 0
	}
	const maxSearches = 1000 // each reads the whole text
	if len(wanted) == 0 || len(wanted) > maxSearches {
		return false
	}
	for value := range wanted {
		if !strings.Contains(text, value) {
			return false
		}
	}
	return true
}

// eachValue visits a document's values, but not its keys, and reports whether it is JSON.
func eachValue(document []byte, visit func(string)) bool {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if !json.Valid(document) || decoder.Decode(&root) != nil {
		return false
	}
	var walk func(any)
	walk = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			for _, child := range node {
				walk(child)
			}
		case []any:
			for _, child := range node {
				walk(child)
			}
		case string:
			visit(node)
		case json.Number:
			visit(node.String())
		case bool:
			visit(strconv.FormatBool(node))
		}
	}
	walk(root)
	return true
}
