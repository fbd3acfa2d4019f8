package language

import (
	"math"
	"strings"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/scripts/intl"
)

// Where clocks change, a local time may be skipped or repeated. JavaScript then takes the offset from before the
// change; goja takes whichever Go does, so that midnight in Santiago can land on the day before. So every way from a
// local time to a Date is replaced: the constructor, parse and the setters.

const (
	dayMilliseconds = 24 * 60 * 60 * 1000
	maxTime         = 100_000_000 * dayMilliseconds
)

func (b builtins) installDate() {
	class, prototype := b.global("Date"), b.prototype("Date")
	getTime, setTime, utc := direct(prototype.Get("getTime")), direct(prototype.Get("setTime")), direct(class.Get("UTC"))
	b.replace(class, "parse", func(native) native {
		return func(c goja.FunctionCall) goja.Value {
			return b.rt.ToValue(parseDate(c.Argument(0).ToString().String()))
		}
	})
	for _, field := range [...]string{"FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"} {
		setUTC := direct(prototype.Get("setUTC" + field))
		b.replace(prototype, "set"+field, func(native) native {
			return func(c goja.FunctionCall) goja.Value {
				wall := wallTimeOf(invoke(getTime, c.This).ToFloat())
				copied := construct(class, class, b.rt.ToValue(wall))
				return invoke(setTime, c.This, b.rt.ToValue(instantOf(invoke(setUTC, copied, c.Arguments...).ToFloat())))
			}
		})
	}
	setFullYear := direct(prototype.Get("setFullYear"))
	b.replace(prototype, "setYear", func(native) native {
		return func(c goja.FunctionCall) goja.Value {
			year := math.Trunc(c.Argument(0).ToFloat())
			if 0 <= year && year <= 99 {
				year += 1900
			}
			return invoke(setFullYear, c.This, b.rt.ToValue(year))
		}
	})
	for _, name := range [...]string{"toString", "toTimeString"} {
		b.replace(prototype, name, func(original native) native { return b.withZoneName(original, getTime) })
	}
	toString := direct(prototype.Get("toString"))
	b.intercept("Date", &goja.ProxyTrapConfig{
		Apply: func(*goja.Object, goja.Value, []goja.Value) goja.Value {
			return invoke(toString, construct(class, class))
		},
		Construct: func(_ *goja.Object, args []goja.Value, newTarget *goja.Object) *goja.Object {
			switch len(args) {
			case 0:
				return construct(class, newTarget)
			case 1:
				return construct(class, newTarget, b.timeOf(args[0]))
			}
			return construct(class, newTarget, b.rt.ToValue(instantOf(invoke(utc, class, args...).ToFloat())))
		},
	})
}

// timeOf parses the only argument of new Date, if that stands for a string.
func (b builtins) timeOf(value goja.Value) goja.Value {
	if object, ok := value.(*goja.Object); ok && object.ClassName() != "Date" {
		value = b.primitive(object)
	}
	if goja.IsString(value) {
		return b.rt.ToValue(parseDate(value.String()))
	}
	return value
}

// primitive is the standard's ToPrimitive with no hint, which goja does not export.
func (b builtins) primitive(object *goja.Object) goja.Value {
	methods, args := []goja.Value{object.Get("valueOf"), object.Get("toString")}, []goja.Value{}
	if own := orUndefined(object.GetSymbol(goja.SymToPrimitive)); !goja.IsUndefined(own) && !goja.IsNull(own) {
		methods, args = []goja.Value{own}, []goja.Value{b.rt.ToValue("default")}
	}
	for _, method := range methods {
		if _, callable := goja.AssertFunction(method); callable {
			value := invoke(direct(method), object, args...)
			if _, isObject := value.(*goja.Object); !isObject {
				return value
			}
		}
	}
	panic(b.rt.NewTypeError("Cannot convert object to primitive value"))
}

// withZoneName makes toString or toTimeString end in the zone's full name, as in Node.
func (b builtins) withZoneName(original, getTime native) native {
	return func(c goja.FunctionCall) goja.Value {
		text := original(c)
		if before, _, found := strings.Cut(text.String(), " ("); found {
			return b.rt.ToValue(before + " (" + intl.LocalZoneName(invoke(getTime, c.This).ToInteger()) + ")")
		}
		return text
	}
}

// instantOf converts a local time, given as if it were UTC, in milliseconds. NaN stays NaN.
func instantOf(wall float64) float64 {
	if math.IsNaN(wall) {
		return wall
	}
	before, after := offsetAt(wall-dayMilliseconds), offsetAt(wall+dayMilliseconds)
	if offsetAt(wall-before) != before && offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

// wallTimeOf is the inverse of instantOf.
func wallTimeOf(instant float64) float64 {
	if math.IsNaN(instant) {
		return instant
	}
	return instant + offsetAt(instant)
}

func offsetAt(milliseconds float64) float64 {
	_, offset := time.UnixMilli(int64(milliseconds)).Zone()
	return float64(offset) * 1000
}
