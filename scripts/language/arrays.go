package language

import (
	"slices"
	"strconv"

	"github.com/dop251/goja"
)

// Sort is Array.prototype.sort as a merge sort. goja's own makes half as many comparisons again,
// and takes a comparison's -0 for "less", which reverses ties under a factor of -1.
func Sort(_ *goja.Runtime, original goja.Value) native {
	return func(c goja.FunctionCall) goja.Value {
		array, isObject := c.This.(*goja.Object)
		if _, compares := goja.AssertFunction(c.Argument(0)); !compares || !isObject || array.ClassName() != "Array" {
			return direct(original)(c)
		}
		items := make([]goja.Value, 0, min(array.Get("length").ToInteger(), 1<<20))
		for i := range array.Get("length").ToInteger() {
			item := array.GetIdx(i)
			if item == nil || goja.IsUndefined(item) {
				return direct(original)(c) // these go last without being compared
			}
			items = append(items, item)
		}
		compare, args := direct(c.Argument(0)), make([]goja.Value, 2)
		mergeSort(items, slices.Clone(items), func(later, earlier goja.Value) bool {
			args[0], args[1] = later, earlier
			return compare(goja.FunctionCall{This: goja.Undefined(), Arguments: args}).ToFloat() < 0
		})
		for i, item := range items {
			if err := array.Set(strconv.Itoa(i), item); err != nil {
				panic(err)
			}
		}
		return array
	}
}

// ToSorted is Array.prototype.toSorted on Sort.
func ToSorted(rt *goja.Runtime, _ goja.Value) native {
	return func(c goja.FunctionCall) goja.Value {
		array := rt.Get("Array").ToObject(rt)
		c.This = direct(array.Get("from"))(goja.FunctionCall{This: array, Arguments: []goja.Value{c.This}})
		return Sort(rt, rt.NewArray().Get("sort"))(c)
	}
}

// mergeSort sorts items, of which spare is a copy that it may use up. It is stable.
func mergeSort(items, spare []goja.Value, before func(later, earlier goja.Value) bool) {
	if len(items) < 2 {
		return
	}
	middle := len(items) / 2
	left, right := spare[:middle], spare[middle:]
	mergeSort(left, items[:middle], before)
	mergeSort(right, items[middle:], before)
	if len(items) > 16 && !before(right[0], left[middle-1]) {
		copy(items, spare)
		return
	}
	for i := range items {
		if len(left) == 0 || len(right) > 0 && before(right[0], left[0]) {
			items[i], right = right[0], right[1:]
		} else {
			items[i], left = left[0], left[1:]
		}
	}
}

// Shift is Array.prototype.shift by way of splice, which moves the items as one block where goja's moves each in turn.
func Shift(rt *goja.Runtime, _ goja.Value) native {
	splice, args := direct(rt.NewArray().Get("splice")), []goja.Value{rt.ToValue(0), rt.ToValue(1)}
	return func(c goja.FunctionCall) goja.Value {
		if first := splice(goja.FunctionCall{This: c.This, Arguments: args}).ToObject(rt).GetIdx(0); first != nil {
			return first
		}
		return goja.Undefined()
	}
}

// Unshift is Array.prototype.unshift in the same way.
func Unshift(rt *goja.Runtime, _ goja.Value) native {
	splice, zero := direct(rt.NewArray().Get("splice")), rt.ToValue(0)
	return func(c goja.FunctionCall) goja.Value {
		splice(goja.FunctionCall{This: c.This, Arguments: append([]goja.Value{zero, zero}, c.Arguments...)})
		return c.This.ToObject(rt).Get("length")
	}
}
