package tools

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A script has an integer that JavaScript cannot hold as a string. Such a one has at least this many digits.
const largeIntegerDigits = 16

// restoreIntegers unquotes each such string where the tool's schema wants a number and takes no string, so that an id
// goes back as it came. args is valid JSON.
func restoreIntegers(args, schema json.RawMessage) json.RawMessage {
	if !hasLongDigits(args) {
		return args
	}
	r := integerFinder{root: gjson.ParseBytes(schema)}
	r.walk(gjson.ParseBytes(args), []gjson.Result{r.root})
	restored, from := make([]byte, 0, len(args)), 0
	for _, text := range r.found {
		restored, from = append(append(restored, args[from:text.Index]...), text.Str...), text.Index+len(text.Raw)
	}
	return append(restored, args[from:]...)
}

// hasLongDigits spares nearly every call the walk.
func hasLongDigits(args []byte) bool {
	digits := 0
	for _, c := range args {
		switch {
		case '0' <= c && c <= '9':
			digits++
		case c == '"' && digits >= largeIntegerDigits:
			return true
		default:
			digits = 0
		}
	}
	return false
}

type integerFinder struct {
	root  gjson.Result
	found []gjson.Result // in order
}

// walk goes through a value, given the schemas of which it may fit any.
func (f *integerFinder) walk(value gjson.Result, schemas []gjson.Result) {
	schemas = f.alternatives(schemas)
	switch {
	case len(schemas) == 0:
	case value.IsObject() || value.IsArray():
		value.ForEach(func(key, member gjson.Result) bool {
			var inner []gjson.Result
			for _, schema := range schemas {
				if value.IsArray() {
					inner = append(inner, schema.Get("items"))
				} else if property := schema.Get("properties." + gjson.Escape(key.Str)); property.Exists() {
					inner = append(inner, property)
				} else {
					inner = append(inner, schema.Get("additionalProperties"))
				}
			}
			f.walk(member, inner)
			return true
		})
	case isLargeInteger(value.Str) && !admits(schemas, "string") && (admits(schemas, "integer") || admits(schemas, "number")):
		f.found = append(f.found, value)
	}
}

// alternatives adds what the schemas refer to or combine, and leaves out what is no schema.
func (f *integerFinder) alternatives(schemas []gjson.Result) (all []gjson.Result) {
	const most = 100 // references may go round in a circle
	for ; len(schemas) > 0 && len(all) < most; schemas = schemas[1:] {
		schema := schemas[0]
		if !schema.IsObject() {
			continue
		}
		all = append(all, schema)
		schemas = slices.Concat(schemas, schema.Get("anyOf").Array(), schema.Get("oneOf").Array(), schema.Get("allOf").Array())
		if path, isLocal := strings.CutPrefix(schema.Get("$ref").Str, "#/"); isLocal {
			target := f.root
			for name := range strings.SplitSeq(path, "/") {
				target = target.Get(gjson.Escape(name))
			}
			schemas = append(schemas, target)
		}
	}
	return all
}

func admits(schemas []gjson.Result, kind string) bool {
	return slices.ContainsFunc(schemas, func(schema gjson.Result) bool {
		return slices.ContainsFunc(schema.Get("type").Array(), func(name gjson.Result) bool { return name.Str == kind })
	})
}

func isLargeInteger(text string) bool {
	const safeBits, longest = 53, 100
	if len(text) > longest {
		return false
	}
	number, isInteger := new(big.Int).SetString(text, 10)
	return isInteger && number.BitLen() > safeBits && number.String() == text
}
