package llm

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ToolSpec is a tool as a model sees it.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

// EncodeTools returns the value of Request.Tools, with each schema mended so that providers take it. The same tools
// always give the same bytes, and no tools give nil.
func EncodeTools(specs []ToolSpec) json.RawMessage {
	if len(specs) == 0 {
		return nil
	}
	tools := make([]json.RawMessage, len(specs))
	for i, spec := range specs {
		tool := appendString([]byte(`{"type":"function","function":{"name":`), spec.Name)
		tool = appendString(append(tool, `,"description":`...), spec.Description)
		tool = append(append(tool, `,"parameters":`...), mendSchema(spec.Schema)...)
		tools[i] = append(tool, "}}"...)
	}
	return encodeArray(tools)
}

const (
	// maxInlined bounds the bytes that references may add, since each level of them can double a schema.
	maxInlined = 64 << 10
	// maxDepth bounds the nesting that is followed in a schema or in arguments.
	maxDepth = 64
)

// mender rewrites one schema without references, and with what providers insist on.
type mender struct {
	root    json.RawMessage
	open    []string // the references being inlined
	inlined int
}

func mendSchema(schema json.RawMessage) json.RawMessage {
	m := mender{root: validOrNil(schema), open: []string{"#"}}
	return completed(m.mend(members(m.root), 0).with("type", []byte(`"object"`))).encode()
}

func (m *mender) mend(schema object, depth int) object {
	if depth > maxDepth {
		return outline(schema)
	}
	out := m.inline(unquote(schema.get("$ref")), depth)
	for _, field := range schema {
		if value := m.keyword(field, depth+1); value != nil {
			out = out.with(field.key, value)
		}
	}
	return out
}

// inline returns what a reference points to. A cycle ends in an outline of its target.
func (m *mender) inline(ref string, depth int) object {
	target := resolve(m.root, ref)
	if slices.Contains(m.open, ref) || m.inlined+len(target) > maxInlined {
		return outline(members(target))
	}
	if target == nil {
		return nil
	}
	m.inlined += len(target)
	m.open = append(m.open, ref)
	defer func() { m.open = m.open[:len(m.open)-1] }()
	return m.mend(members(target), depth+1)
}

// keyword returns the mended value of one of a schema's members, or nil to drop it.
func (m *mender) keyword(field member, depth int) json.RawMessage {
	switch field.key {
	case "$ref", "$defs", "definitions", "$schema", "$id", "discriminator":
		return nil
	case "type":
		if kind(field.value) != '[' && unquote(field.value) == "" {
			return nil
		}
	case "required":
		if kind(field.value) != '[' {
			return nil
		}
	case "properties", "patternProperties", "dependentSchemas":
		properties := members(field.value)
		for i := range properties {
			properties[i].value = m.subschema(properties[i].value, depth)
		}
		return properties.encode()
	case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems":
		if kind(field.value) == '{' {
			return m.subschema(field.value, depth)
		}
	case "items", "prefixItems", "anyOf", "oneOf", "allOf", "not", "if", "then", "else", "contains", "propertyNames":
		if kind(field.value) != '[' {
			return m.subschema(field.value, depth)
		}
		schemas := elements(field.value)
		for i := range schemas {
			schemas[i] = m.subschema(schemas[i], depth)
		}
		return encodeArray(schemas)
	}
	return field.value
}

func (m *mender) subschema(raw json.RawMessage, depth int) json.RawMessage {
	return completed(m.mend(members(raw), depth)).encode()
}

// completed gives an object its properties and an array its items.
func completed(schema object) object {
	types := typesOf(schema)
	if slices.Contains(types, "object") && schema.get("properties") == nil {
		schema = schema.with("properties", []byte("{}"))
	}
	if slices.Contains(types, "array") && schema.get("items") == nil {
		schema = schema.with("items", []byte("{}"))
	}
	return schema
}

// outline keeps what a schema says of itself and nothing of its parts.
func outline(schema object) object {
	return slices.DeleteFunc(schema, func(field member) bool { return field.key != "type" && field.key != "description" })
}

func typesOf(schema object) []string {
	raw := schema.get("type")
	if name := unquote(raw); name != "" {
		return []string{name}
	}
	var types []string
	for _, name := range elements(raw) {
		types = append(types, unquote(name))
	}
	return types
}

// resolve follows a local reference such as #/$defs/Name. Any other gives nil.
func resolve(root json.RawMessage, ref string) json.RawMessage {
	ref, err := url.PathUnescape(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	for _, step := range strings.Split(ref, "/")[1:] {
		list := elements(root)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			root = list[i]
		} else {
			root = members(root).get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	return root
}
