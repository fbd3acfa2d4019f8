package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// CoerceArguments undoes a model's habit of quoting values, as in {"limit":"5"}, wherever the schema excludes a
// string and the text is a value that it takes. All else is left as it was.
func CoerceArguments(schema, args json.RawMessage) json.RawMessage {
	if !isObject(args) || !holdsQuotedValue(args) || !isObject(schema) {
		return args
	}
	return coercer{schema}.coerce([]json.RawMessage{schema}, args, 0)
}

// holdsQuotedValue reports whether some string begins like another JSON value. Most calls have none, and so need not
// read their schema.
func holdsQuotedValue(args []byte) bool {
	var n nesting
	for i, c := range args {
		opens := c == '"' && !n.inString
		n.step(c)
		if opens && (strings.IndexByte(`[{-0123456789 \`, args[i+1]) >= 0 || beginsWithLiteral(args[i+1:])) {
			return true
		}
	}
	return false
}

func beginsWithLiteral(text []byte) bool {
	return slices.ContainsFunc([]string{"true", "false", "null"}, func(literal string) bool {
		return bytes.EqualFold(text[:min(len(text), len(literal))], []byte(literal))
	})
}

type coercer struct{ root json.RawMessage }

// coerce converts value, which may match any of schemas.
func (c coercer) coerce(schemas []json.RawMessage, value json.RawMessage, depth int) json.RawMessage {
	if len(schemas) == 0 || depth > maxDepth {
		return value
	}
	choices, types := c.alternatives(schemas)
	if kind(value) == '"' && !slices.Contains(types, "string") {
		value = unquoted(value, types)
	}
	changed := false
	convert := func(schemas []json.RawMessage, part *json.RawMessage) {
		converted := c.coerce(schemas, *part, depth+1)
		changed = changed || !bytes.Equal(converted, *part)
		*part = converted
	}
	fields, items := members(value), elements(value)
	for i := range fields {
		convert(propertySchemas(choices, fields[i].key), &fields[i].value)
	}
	for i := range items {
		convert(itemSchemas(choices, i), &items[i])
	}
	switch {
	case !changed:
		return value
	case fields != nil:
		return fields.encode()
	}
	return encodeArray(items)
}

// alternatives flattens references and unions, and lists the types that they allow. A schema that names no type
// allows a string, unless the schema around it has named one.
func (c coercer) alternatives(schemas []json.RawMessage) (choices []object, types []string) {
	const maxChoices = 256 // ends cycles of references
	var visit func(raw json.RawMessage, typed bool)
	visit = func(raw json.RawMessage, typed bool) {
		if len(choices) == maxChoices {
			types = append(types, "string")
			return
		}
		schema := members(raw)
		choices = append(choices, schema)
		inner := slices.Concat(elements(schema.get("anyOf")), elements(schema.get("oneOf")), elements(schema.get("allOf")))
		if target := resolve(c.root, unquote(schema.get("$ref"))); target != nil {
			inner = append(inner, target)
		}
		own := allowedTypes(schema)
		if len(own) == 0 && len(inner) == 0 && !typed {
			own = []string{"string"}
		}
		types = append(types, own...)
		for _, next := range inner {
			visit(next, typed || len(own) > 0)
		}
	}
	for _, schema := range schemas {
		visit(schema, false)
	}
	return choices, types
}

func allowedTypes(schema object) []string {
	types := typesOf(schema)
	if len(types) == 0 {
		for _, value := range elements(schema.get("enum")) {
			types = append(types, typeOfValue(value))
		}
	}
	return types
}

// unquoted returns the value inside a JSON string if it has one of types, else the string.
func unquoted(quoted json.RawMessage, types []string) json.RawMessage {
	value := bytes.TrimSpace([]byte(unquote(quoted)))
	if beginsWithLiteral(value) {
		value = bytes.ToLower(value) // Python's True
	}
	name := typeOfValue(value)
	if json.Valid(value) && (slices.Contains(types, name) || name == "integer" && slices.Contains(types, "number")) {
		return value
	}
	return quoted
}

func typeOfValue(value []byte) string {
	switch kind(value) {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(value, ".eE") {
		return "number"
	}
	return "integer"
}

func propertySchemas(choices []object, key string) (schemas []json.RawMessage) {
	for _, choice := range choices {
		if schema := members(choice.get("properties")).get(key); schema != nil {
			schemas = append(schemas, schema)
		} else if rest := choice.get("additionalProperties"); kind(rest) == '{' && choice.get("patternProperties") == nil {
			schemas = append(schemas, rest)
		}
	}
	return schemas
}

func itemSchemas(choices []object, index int) (schemas []json.RawMessage) {
	for _, choice := range choices {
		items := choice.get("items")
		if tuple := append(elements(choice.get("prefixItems")), elements(items)...); index < len(tuple) {
			schemas = append(schemas, tuple[index])
		} else if kind(items) == '{' {
			schemas = append(schemas, items)
		}
	}
	return schemas
}
