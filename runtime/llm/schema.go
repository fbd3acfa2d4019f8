package llm

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// Schemas and arguments are edited as JSON text. Decoding them into maps would reorder properties, which steers what a
// model writes first, and round large numbers.

const (
	// maxInlined bounds the bytes that references may add, since each level of them can double a schema.
	maxInlined = 64 << 10
	// maxDepth bounds the nesting that is followed in a schema or in arguments.
	maxDepth = 64
)

// normaliser rewrites one schema without references, and with what providers insist on.
type normaliser struct {
	root    gjson.Result
	open    []string // the references being inlined
	inlined int
}

func normaliseSchema(schema json.RawMessage) json.RawMessage {
	n := normaliser{open: []string{"#"}}
	if json.Valid(schema) {
		n.root = gjson.Parse(strings.ToValidUTF8(string(schema), "\uFFFD"))
	}
	return completed(provider.Set(foldRoot(n.normalise(n.root, 0)), "type", []byte(`"object"`)))
}

func (n *normaliser) normalise(schema gjson.Result, depth int) []byte {
	if depth > maxDepth || !schema.IsObject() {
		return outline(schema)
	}
	var own []string
	for key, value := range schema.ForEach {
		if normal := n.keyword(key.Str, value, depth+1); normal != "" {
			own = append(own, key.Raw+":"+normal)
		}
	}
	ref := schema.Get("$ref").Str
	if ref == "" {
		return []byte(objectOf(own))
	}
	out := n.inline(ref, depth)
	for key, value := range gjson.Parse(objectOf(own)).ForEach {
		out = provider.Set(out, key.Str, []byte(value.Raw))
	}
	return out
}

// inline returns what a reference points to. A cycle ends in an outline of its target.
func (n *normaliser) inline(ref string, depth int) []byte {
	target := resolve(n.root, ref)
	if slices.Contains(n.open, ref) || n.inlined+len(target.Raw) > maxInlined {
		return outline(target)
	}
	n.inlined += len(target.Raw)
	n.open = append(n.open, ref)
	defer func() { n.open = n.open[:len(n.open)-1] }()
	return n.normalise(target, depth+1)
}

// keyword returns the new value of one of a schema's members, or "" to drop it.
func (n *normaliser) keyword(key string, value gjson.Result, depth int) string {
	subschema := func(_, schema gjson.Result) string { return string(completed(n.normalise(schema, depth))) }
	switch key {
	case "$ref", "$defs", "definitions", "$schema", "$id", "discriminator":
		return ""
	case "type":
		if !value.IsArray() && value.Str == "" {
			return ""
		}
	case "required":
		if !value.IsArray() {
			return ""
		}
	case "properties", "patternProperties", "dependentSchemas":
		if !value.IsObject() {
			return "{}"
		}
		return mapJSON(value, subschema)
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems":
		if value.IsObject() {
			return subschema(value, value)
		}
	case "items", "prefixItems", "anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains", "propertyNames":
		if value.IsArray() {
			return mapJSON(value, subschema)
		}
		return subschema(value, value)
	}
	return value.Raw
}

// completed gives an object its properties and an array its items.
func completed(schema []byte) []byte {
	parsed := gjson.ParseBytes(schema)
	types := typesOf(parsed)
	if slices.Contains(types, "object") && !parsed.Get("properties").Exists() {
		schema = provider.Set(schema, "properties", []byte("{}"))
	}
	if slices.Contains(types, "array") && !parsed.Get("items").Exists() {
		schema = provider.Set(schema, "items", []byte("{}"))
	}
	return schema
}

// outline keeps what a schema says of itself and nothing of its parts.
func outline(schema gjson.Result) []byte {
	if !schema.IsObject() {
		return []byte("{}")
	}
	return []byte(mapJSON(schema, func(key, value gjson.Result) string {
		if key.Str == "type" || key.Str == "description" {
			return value.Raw
		}
		return ""
	}))
}

func typesOf(schema gjson.Result) (types []string) {
	for _, name := range schema.Get("type").Array() {
		if name.Str != "" {
			types = append(types, name.Str)
		}
	}
	return types
}

// resolve follows a local reference such as #/$defs/Name. Any other gives nothing.
func resolve(root gjson.Result, ref string) gjson.Result {
	ref, err := url.PathUnescape(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return gjson.Result{}
	}
	for _, step := range strings.Split(ref, "/")[1:] {
		root = member(root, strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
	}
	return root
}

// member returns an object's member or an array's element, by a key that is no gjson path.
func member(value gjson.Result, key string) gjson.Result {
	if value.Type != gjson.JSON {
		return gjson.Result{}
	}
	return value.Get(gjson.Escape(key))
}

// mapJSON returns an object or an array with each value replaced by what change returns, or left out for "".
func mapJSON(container gjson.Result, change func(key, value gjson.Result) string) string {
	var parts []string
	for key, value := range container.ForEach {
		switch changed := change(key, value); {
		case changed == "":
		case container.IsArray():
			parts = append(parts, changed)
		default:
			parts = append(parts, key.Raw+":"+changed)
		}
	}
	if container.IsArray() {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return objectOf(parts)
}

func objectOf(members []string) string { return "{" + strings.Join(members, ",") + "}" }
