//go:build wasip1

package agent

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// schemaOf describes what encoding/json accepts for a type. enclosing ends the descent into a recursive one.
func schemaOf(t reflect.Type, enclosing []reflect.Type) object {
	switch pointer := reflect.PointerTo(t); {
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), t == reflect.TypeFor[[]byte]():
		return object{"type": "string"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()), slices.Contains(enclosing, t):
		return object{}
	}
	enclosing = append(enclosing, t)
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), enclosing)
	case reflect.Interface:
		return object{}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}
	case reflect.Slice, reflect.Array:
		return object{"type": "array", "items": schemaOf(t.Elem(), enclosing)}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem(), enclosing)}
	case reflect.Struct:
		return structSchema(t, enclosing)
	default:
		return object{"type": "integer"}
	}
}

func structSchema(t reflect.Type, enclosing []reflect.Type) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		schema := schemaOf(field.Type, enclosing)
		if description := field.Tag.Get("description"); description != "" {
			schema["description"] = description
		}
		properties[name] = schema
		if !strings.Contains(options, "omit") && field.Type.Kind() != reflect.Pointer {
			required = append(required, name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}
