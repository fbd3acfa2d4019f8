package llm

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/llm/provider"
)

// CoerceArguments undoes two habits of models. A quoted value, as in {"limit":"5"}, is converted wherever the schema
// excludes a string and the text is a value that it takes. A null or "" is left out where it stands for an optional
// property that cannot be that. All else is left as it was.
func CoerceArguments(schema, args json.RawMessage) json.RawMessage {
	if !provider.IsObject(string(args)) {
		return args
	}
	value := gjson.ParseBytes(args)
	if !mayNeedCoercion(value, 0) || !provider.IsObject(string(schema)) {
		return args
	}
	root := gjson.ParseBytes(schema)
	if coerced := (coercer{root}).coerce([]gjson.Result{root}, value, 0); coerced != value.Raw {
		return json.RawMessage(coerced)
	}
	return args
}

// mayNeedCoercion reports whether there is a null, or a string that is empty or begins like another JSON value. Most
// calls have none, and so need not read their schema.
func mayNeedCoercion(value gjson.Result, depth int) bool {
	switch value.Type {
	case gjson.Null:
		return true
	case gjson.String:
		text := strings.TrimSpace(value.Str)
		return text == "" || strings.IndexByte("[{-0123456789", text[0]) >= 0 || isLiteral(text)
	case gjson.JSON:
		for _, part := range value.ForEach {
			if depth < maxDepth && mayNeedCoercion(part, depth+1) {
				return true
			}
		}
	}
	return false
}

func isLiteral(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false") || strings.EqualFold(text, "null")
}

type coercer struct{ root gjson.Result }

// coerce converts value, which may match any of schemas.
func (c coercer) coerce(schemas []gjson.Result, value gjson.Result, depth int) string {
	if len(schemas) == 0 || depth > maxDepth {
		return value.Raw
	}
	choices, types := c.alternatives(schemas)
	if value.Type == gjson.String && !slices.Contains(types, "string") && !slices.Contains(types, anyType) {
		value = unquoted(value, types)
	}
	if value.Type != gjson.JSON {
		return value.Raw
	}
	changed := false
	coerced := mapJSON(value, func(key, part gjson.Result) (converted string) {
		if value.IsArray() {
			converted = c.coerce(itemSchemas(choices, int(key.Num)), part, depth+1)
		} else if schemas := propertySchemas(choices, key.Str); isRequired(choices, key.Str) || !c.standsForNothing(schemas, part) {
			converted = c.coerce(schemas, part, depth+1)
		}
		changed = changed || converted != part.Raw
		return converted
	})
	if changed {
		return coerced
	}
	return value.Raw
}

// standsForNothing reports whether value is a null or "" that none of schemas takes.
func (c coercer) standsForNothing(schemas []gjson.Result, value gjson.Result) bool {
	if len(schemas) == 0 || value.Raw != "null" && value.Raw != `""` {
		return false
	}
	choices, types := c.alternatives(schemas)
	if slices.Contains(types, anyType) {
		return false
	}
	if value.Type == gjson.Null {
		return !slices.Contains(types, "null") && !slices.ContainsFunc(choices, func(choice gjson.Result) bool { return choice.Get("nullable").Bool() })
	}
	return !slices.ContainsFunc(choices, takesEmptyString)
}

func takesEmptyString(schema gjson.Result) bool {
	if !slices.Contains(allowedTypes(schema), "string") || schema.Get("minLength").Int() > 0 {
		return false
	}
	if values := schema.Get("enum"); values.IsArray() {
		return slices.ContainsFunc(values.Array(), func(value gjson.Result) bool { return value.Raw == `""` })
	}
	if pattern, err := regexp.Compile(schema.Get("pattern").Str); err == nil && !pattern.MatchString("") {
		return false
	}
	return !slices.Contains([]string{"date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"}, schema.Get("format").Str)
}

func isRequired(choices []gjson.Result, key string) bool {
	// choices[0] is the object's own schema. A branch of a union requires a name only for itself.
	return slices.ContainsFunc(choices[0].Get("required").Array(), func(name gjson.Result) bool { return name.Str == key })
}

// anyType stands for a schema that names no type.
const anyType = "any"

// alternatives flattens references and unions, and lists the types that they allow. A schema that names no type
// allows any, unless the schema around it has named one.
func (c coercer) alternatives(schemas []gjson.Result) (choices []gjson.Result, types []string) {
	const maxChoices = 256 // ends cycles of references
	var visit func(schema gjson.Result, typed bool)
	visit = func(schema gjson.Result, typed bool) {
		if len(choices) == maxChoices {
			types = append(types, anyType)
			return
		}
		choices = append(choices, schema)
		inner := slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array(), schema.Get("allOf").Array())
		if target := resolve(c.root, schema.Get("$ref").Str); target.Exists() {
			inner = append(inner, target)
		}
		own := allowedTypes(schema)
		if len(own) == 0 && len(inner) == 0 && !typed {
			own = []string{anyType}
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

func allowedTypes(schema gjson.Result) []string {
	types := typesOf(schema)
	if len(types) == 0 {
		for _, value := range schema.Get("enum").Array() {
			types = append(types, typeOfValue(value))
		}
	}
	return types
}

// unquoted returns the value inside a JSON string if it has one of types, else the string.
func unquoted(quoted gjson.Result, types []string) gjson.Result {
	text := strings.TrimSpace(quoted.Str)
	if isLiteral(text) {
		text = strings.ToLower(text) // Python's True
	}
	value := gjson.Parse(text)
	name := typeOfValue(value)
	if json.Valid([]byte(text)) && (slices.Contains(types, name) || name == "integer" && slices.Contains(types, "number")) {
		return value
	}
	return quoted
}

func typeOfValue(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return "string"
	case value.Type == gjson.Null:
		return "null"
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	case strings.ContainsAny(value.Raw, ".eE"):
		return "number"
	}
	return "integer"
}

func propertySchemas(choices []gjson.Result, key string) (schemas []gjson.Result) {
	for _, choice := range choices {
		if schema := member(choice.Get("properties"), key); schema.Exists() {
			schemas = append(schemas, schema)
		} else if rest := choice.Get("additionalProperties"); rest.IsObject() && !choice.Get("patternProperties").Exists() {
			schemas = append(schemas, rest)
		}
	}
	return schemas
}

func itemSchemas(choices []gjson.Result, index int) (schemas []gjson.Result) {
	for _, choice := range choices {
		items, tuple := choice.Get("items"), choice.Get("prefixItems").Array()
		if items.IsArray() {
			tuple = append(tuple, items.Array()...)
		}
		if index < len(tuple) {
			schemas = append(schemas, tuple[index])
		} else if items.IsObject() {
			schemas = append(schemas, items)
		}
	}
	return schemas
}
