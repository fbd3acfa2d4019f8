package language

import (
	"math"
	"time"

	"github.com/dop251/goja"
)

// Where clocks change, a local time may be skipped or repeated. JavaScript then takes the offset from before the
// change; goja takes whichever Go does, so that midnight in Santiago can land on the day before.

// instantOf converts a local time, given as if it were UTC, in milliseconds.
func instantOf(wall float64) float64 {
	if math.IsNaN(wall) {
		return wall
	}
	const day = 24 * 60 * 60 * 1000
	before, after := offsetAt(wall-day), offsetAt(wall+day)
	if offsetAt(wall-before) != before && offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - before
}

func offsetAt(milliseconds float64) float64 {
	_, offset := time.UnixMilli(int64(milliseconds)).Zone()
	return float64(offset) * 1000
}

// localTime takes the arguments of new Date, and returns a single one that goja gets right.
func localTime(rt *goja.Runtime) native {
	return func(c goja.FunctionCall) goja.Value {
		if len(c.Arguments) > 1 {
			return rt.ToValue(instantOf(direct(rt.Get("Date").ToObject(rt).Get("UTC"))(c).ToFloat()))
		}
		if text, ok := c.Argument(0).(goja.String); ok && text.Length() >= len("2006-01-02T15:04") {
			for _, layout := range [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04"} {
				if wall, err := time.Parse(layout, text.String()); err == nil {
					return rt.ToValue(instantOf(float64(wall.UnixMilli())))
				}
			}
		}
		return c.Argument(0)
	}
}

// LocalSetter makes one of Date's setters from its twin for UTC, such as setUTCHours.
func LocalSetter(twin string) func(*goja.Runtime, goja.Value) native {
	return func(rt *goja.Runtime, original goja.Value) native {
		return func(c goja.FunctionCall) goja.Value {
			date, ok := c.This.(*goja.Object)
			if !ok || date.ClassName() != "Date" || math.IsNaN(date.ToFloat()) {
				return direct(original)(c)
			}
			setTime := func(milliseconds float64) goja.Value {
				return direct(date.Get("setTime"))(goja.FunctionCall{This: date, Arguments: []goja.Value{rt.ToValue(milliseconds)}})
			}
			setTime(date.ToFloat() + offsetAt(date.ToFloat()))
			return setTime(instantOf(direct(date.Get(twin))(c).ToFloat()))
		}
	}
}
