package language

import (
	"strconv"

	"github.com/dop251/goja"
)

func (b builtins) installArrays() {
	class, prototype := b.global("Array"), b.prototype("Array")
	b.replace(prototype, "sort", b.sort)
	sort := direct(prototype.Get("sort"))
	b.replace(prototype, "toSorted", func(original native) native {
		return func(c goja.FunctionCall) goja.Value {
			if _, compares := goja.AssertFunction(c.Argument(0)); !compares {
				return original(c)
			}
			source := c.This.ToObject(b.rt)
			var items []any
			for i := range lengthOf(source) {
				items = append(items, orUndefined(source.GetIdx(i)))
			}
			return invoke(sort, b.rt.NewArray(items...), c.Arguments...)
		}
	})

	// splice moves the items as one block, where goja's shift moves each in turn. But it also makes an array of the
	// receiver's class, which only for a plain array goes unnoticed.
	splice := direct(prototype.Get("splice"))
	b.replace(prototype, "shift", func(original native) native {
		first := []goja.Value{b.rt.ToValue(0), b.rt.ToValue(1)}
		return func(c goja.FunctionCall) goja.Value {
			array, ok := c.This.(*goja.Object)
			if !ok || array.ClassName() != "Array" || array.Get("constructor") != goja.Value(class) {
				return original(c)
			}
			return orUndefined(invoke(splice, array, first...).ToObject(b.rt).GetIdx(0))
		}
	})
	for _, name := range [...]string{"find", "findIndex", "findLast", "findLastIndex"} {
		b.replace(prototype, name, b.find)
	}
	b.fromLibrary(class, "language", "Array", "fromAsync")
}

// find keeps the nil that goja's find and its like make of a hole from a built-in predicate, which would crash on it.
func (b builtins) find(original native) native {
	return func(c goja.FunctionCall) goja.Value {
		if _, ok := goja.AssertFunction(c.Argument(0)); !ok {
			return original(c)
		}
		predicate := direct(c.Argument(0))
		return orUndefined(invoke(original, c.This, b.rt.ToValue(func(c goja.FunctionCall) goja.Value {
			c.Arguments[0] = orUndefined(c.Arguments[0])
			return predicate(c)
		}), c.Argument(1)))
	}
}

// sort makes Array.prototype.sort with a comparator give V8's order. goja's also takes -0 for "less", which
// reverses ties under a factor of -1.
func (b builtins) sort(original native) native {
	return func(c goja.FunctionCall) goja.Value {
		if _, compares := goja.AssertFunction(c.Argument(0)); !compares {
			return original(c)
		}
		array := c.This.ToObject(b.rt)
		length, undefined := lengthOf(array), 0
		items := make([]goja.Value, 0, min(length, 1<<20))
		for i := range length {
			if item := array.GetIdx(i); goja.IsUndefined(item) {
				undefined++
			} else if item != nil {
				items = append(items, item)
			}
		}
		compare, args := direct(c.Argument(0)), make([]goja.Value, 2)
		timSort(items, func(x, y goja.Value) bool {
			args[0], args[1] = x, y
			return invoke(compare, goja.Undefined(), args...).ToFloat() < 0
		})
		// Undefined items go last without being compared, and then the holes.
		for range undefined {
			items = append(items, goja.Undefined())
		}
		for i, item := range items {
			check(array.Set(strconv.Itoa(i), item))
		}
		for i := int64(len(items)); i < length; i++ {
			check(array.Delete(strconv.FormatInt(i, 10)))
		}
		return array
	}
}

func lengthOf(array *goja.Object) int64 { return max(0, orUndefined(array.Get("length")).ToInteger()) }

// orUndefined takes the nil that goja gives for a missing property.
func orUndefined(value goja.Value) goja.Value {
	if value == nil {
		return goja.Undefined()
	}
	return value
}
