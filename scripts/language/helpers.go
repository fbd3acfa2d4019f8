package language

import (
	"reflect"
	"strings"
	"sync"

	"github.com/dop251/goja"
)

// The globals that a rewritten program calls.
const (
	readHelper        = "__cannotRead"
	writeHelper       = "__cannotWrite"
	destructureHelper = "__cannotDestructure"
	rewordHelper      = "__reword"
	handlerHelper     = "__rewording"
	powHelper         = "__pow"
	subjectHelper     = "__subject"
	localTimeHelper   = "__localTime"
	// The Node layer supplies these two.
	regexpHelper    = "__regexp"
	generatorHelper = "__asGenerator"
)

// Sources finds the text that was compiled under a file name, or else returns nothing.
type Sources func(name string) string

// Helper returns the body of a global that rewritten programs call, or nil if the name is none of them.
func Helper(rt *goja.Runtime, name string, sources Sources) func(goja.FunctionCall) goja.Value {
	failing := func(format string) native {
		return func(c goja.FunctionCall) goja.Value {
			panic(rt.NewTypeError(format, c.Argument(0).String(), c.Argument(1).String(), c.Argument(2).String()))
		}
	}
	switch name {
	case readHelper:
		return failing("Cannot read properties of %[1]s (reading '%[2]s')")
	case writeHelper:
		return failing("Cannot set properties of %[1]s (setting '%[2]s')")
	case destructureHelper:
		return failing("Cannot destructure property '%[2]s' of '%[3]s' as it is %[1]s.")
	case rewordHelper:
		return func(c goja.FunctionCall) goja.Value { return Reword(rt, c.Argument(0), sources) }
	case handlerHelper:
		return func(c goja.FunctionCall) goja.Value { return rewording(rt, c.Argument(0), sources) }
	case powHelper:
		return powOperator(rt)
	case localTimeHelper:
		return localTime(rt)
	case subjectHelper:
		return regexpSubject(rt)
	}
	return nil
}

// rewording wraps the handler of a promise's catch.
func rewording(rt *goja.Runtime, handler goja.Value, sources Sources) goja.Value {
	if _, callable := goja.AssertFunction(handler); !callable {
		return handler
	}
	return rt.ToValue(func(c goja.FunctionCall) goja.Value {
		Reword(rt, c.Argument(0), sources)
		return direct(handler)(c)
	})
}

var plainPower = sync.OnceValue(func() *goja.Program { return goja.MustCompile("node:pow", "(a, b) => a ** b", true) })

func powOperator(rt *goja.Runtime) native {
	numbers := Pow(rt, nil)
	return func(c goja.FunctionCall) goja.Value {
		if goja.IsNumber(c.Argument(0)) && goja.IsNumber(c.Argument(1)) {
			return numbers(c)
		}
		operator, err := rt.RunProgram(plainPower())
		if err != nil {
			panic(err)
		}
		return direct(operator)(c)
	}
}

// regexpSubject returns the same text in a form that goja recognises at once from one match to the next.
// It compares a long non-ASCII string that the script built unit by unit, which makes a loop of matches quadratic.
func regexpSubject(rt *goja.Runtime) native {
	var last reflect.Value
	var converted goja.Value
	return func(c goja.FunctionCall) goja.Value {
		subject := c.Argument(0)
		if text, ok := subject.(goja.String); !ok || text.Length() < 1000 {
			return subject
		}
		units := reflect.ValueOf(subject.ToString())
		if units.Kind() != reflect.Slice {
			return subject
		}
		if converted == nil || units.Pointer() != last.Pointer() || units.Len() != last.Len() {
			last, converted = units, subject
			if text := subject.String(); !strings.Contains(text, "\ufffd") { // a lone surrogate would be lost
				converted = rt.ToValue(text)
			}
		}
		return converted
	}
}

// WithPlainSlashes makes RegExp's toString or source write a slash as V8 does.
func WithPlainSlashes(rt *goja.Runtime, original goja.Value) native {
	return func(c goja.FunctionCall) goja.Value {
		return rt.ToValue(strings.ReplaceAll(direct(original)(c).String(), `\u002f`, `\/`))
	}
}
