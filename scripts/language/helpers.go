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
	powHelper         = "__pow"
	subjectHelper     = "__subject"
	depthHelper       = "__checkDepth"
	// The Node layer supplies these.
	regexpHelper            = "__regexp"
	generatorHelper         = "__asGenerator"
	generatorFunctionHelper = "__asGeneratorFunction"
	linkHelper              = "__link" // as long as the keyword import, whose place it takes
)

// Helper returns the body of a global that rewritten programs call, or nil if the name is none of them.
func (s *Support) Helper(name string) func(goja.FunctionCall) goja.Value {
	failing := func(format string) native {
		return func(c goja.FunctionCall) goja.Value {
			panic(s.rt.NewTypeError(format, c.Argument(0).String(), c.Argument(1).String(), c.Argument(2).String()))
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
		return func(c goja.FunctionCall) goja.Value { return s.Reword(c.Argument(0)) }
	case powHelper:
		return powOperator(s.rt)
	case subjectHelper:
		return regexpSubject(s.rt)
	case depthHelper:
		return s.depthCheck()
	}
	return nil
}

var plainPower = sync.OnceValue(func() *goja.Program { return goja.MustCompile("node:pow", "(a, b) => a ** b", true) })

func powOperator(rt *goja.Runtime) native {
	return func(c goja.FunctionCall) goja.Value {
		if goja.IsNumber(c.Argument(0)) && goja.IsNumber(c.Argument(1)) {
			return rt.ToValue(pow(c.Argument(0).ToFloat(), c.Argument(1).ToFloat()))
		}
		operator, err := rt.RunProgram(plainPower())
		check(err)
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
