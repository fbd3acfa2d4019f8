package language

import (
	"math"
	"reflect"

	"github.com/dop251/goja"
)

// goja holds a whole number as an integer, but ++, -- and negation can leave one as a float. Its operators treat the
// two alike. The built-ins that are replaced here do not, so that 6 could be in a Set twice.
func (b builtins) installKeys() {
	normalising := func(count int) func(native) native {
		return func(original native) native {
			return func(c goja.FunctionCall) goja.Value {
				for i := range min(count, len(c.Arguments)) {
					c.Arguments[i] = b.normalise(c.Arguments[i])
				}
				return original(c)
			}
		}
	}
	maps, sets, arrays := b.prototype("Map"), b.prototype("Set"), b.prototype("Array")
	for _, name := range [...]string{"get", "set", "has", "delete", "getOrInsert", "getOrInsertComputed"} {
		b.replace(maps, name, normalising(1))
	}
	for _, name := range [...]string{"add", "has", "delete"} {
		b.replace(sets, name, normalising(1))
	}
	b.replace(b.global("Object"), "is", normalising(2))
	b.replace(b.global("Number"), "isSafeInteger", normalising(1))

	indexOf := direct(arrays.Get("indexOf"))
	b.replace(arrays, "includes", func(original native) native {
		return func(c goja.FunctionCall) goja.Value {
			if goja.IsNumber(c.Argument(0)) && !math.IsNaN(c.Argument(0).ToFloat()) {
				return b.rt.ToValue(indexOf(c).ToInteger() >= 0)
			}
			return original(c)
		}
	})
	b.replace(b.global("Map"), "groupBy", func(original native) native {
		return func(c goja.FunctionCall) goja.Value {
			if _, callable := goja.AssertFunction(c.Argument(1)); !callable {
				return original(c)
			}
			keyOf := direct(c.Argument(1))
			return invoke(original, c.This, c.Argument(0), b.rt.ToValue(func(c goja.FunctionCall) goja.Value { return b.normalise(keyOf(c)) }))
		}
	})
}

// normalise turns a float that is whole into an integer.
func (b builtins) normalise(value goja.Value) goja.Value {
	if goja.IsNumber(value) && value.ExportType().Kind() == reflect.Float64 {
		return b.rt.ToValue(value.ToFloat())
	}
	return value
}
