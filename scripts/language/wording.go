package language

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"
)

// goja's errors carry no code, so only their messages can tell them apart.
//
// wordings pair the start and end of a message of goja's with V8's. In the latter, {name} is what stood between the
// two, and the other fields are names at the place of the error. The first wording whose fields are known applies.
var wordings = [...][3]string{
	{"Cannot read property '", "' of undefined or null", "Cannot read properties of undefined or null (reading '{name}')"},
	{"Cannot read property '", "' of undefined", "Cannot read properties of undefined or null (reading '{name}')"},
	{"Object has no member '", "'", "{called} is not a function"},
	{"Object has no member '", "'", "{name} is not a function"},
	{"Value is not an object: ", "", "{called} is not a function"},
	{"Value is not an object: ", "", "{constructed} is not a constructor"},
	{"Not a function: ", "", "{called} is not a function"},
	{"Value is not a constructor", "", "{constructed} is not a constructor"},
	{"object is not iterable", "", "{iterated} is not iterable"},
	{"Cannot convert undefined or null to object", "", "{iterated} is not iterable"},
	{"Value is not object coercible", "", "Cannot destructure a value that is undefined or null"},
	{"Cannot access a variable before initialization", "", "Cannot access '{variable}' before initialization"},
	{"Cannot assign to read only property '", "'", "Cannot assign to read only property '{name}' of object '#<Object>'"},
	{"Cannot delete property '", "' of [object Object]", "Cannot delete property '{name}' of #<Object>"},
	{"Could not convert &", " to primitive", "Cannot convert object to primitive value"},
	{"Cannot convert ", " to a BigInt", "{fraction}"},
	{"Invalid value used as weak map key: ", "", "Invalid value used as weak map key"},
	{"No initial value", "", "Reduce of empty array with no initial value"},
	{"Malformed URI", "", "URI malformed"},
	{"RegExp doesn't have global flag set", "", "String.prototype.matchAll called with a non-global RegExp argument"},
	{"toFixed() precision must be", "", "toFixed() digits argument must be between 0 and 100"},
	{"toPrecision() precision must be", "", "toPrecision() argument must be between 1 and 100"},
	{"Invalid regular expression (regexp2): ", "", "Invalid regular expression: {pattern}"},
}

// Reword gives an error that goja raised the message that V8 would, which scripts print and models know.
// It returns its argument.
func (s *Support) Reword(thrown goja.Value) goja.Value {
	object, ok := thrown.(*goja.Object)
	if !ok || object.ClassName() != "Error" {
		return thrown
	}
	message, ok := object.Get("message").(goja.String)
	if !ok {
		return thrown
	}
	if object.Get("errors") != nil && message.Length() == 0 && placeOf(stackOf(object)) == "" {
		define(object, "message", s.rt.ToValue("All promises were rejected"))
	}
	text := message.String()
	for _, wording := range wordings {
		name, starts := strings.CutPrefix(text, wording[0])
		name, ends := strings.CutSuffix(name, wording[1])
		if !starts || !ends || strings.Contains(name, "' of object '") {
			continue
		}
		stack := stackOf(object)
		if reworded, known := s.fill(wording[2], name, placeOf(stack)); known {
			// A frozen error keeps its words.
			_ = object.Set("message", reworded)
			_ = object.Set("stack", strings.Replace(stack, text, reworded, 1))
			break
		}
	}
	return thrown
}

// rewordingThen makes a promise's then, on which catch rests, reword an error before the handler sees it.
func (s *Support) rewordingThen(then native) native {
	return func(c goja.FunctionCall) goja.Value {
		handler := c.Argument(1)
		if _, callable := goja.AssertFunction(handler); !callable {
			return then(c)
		}
		return invoke(then, c.This, c.Argument(0), s.rt.ToValue(func(c goja.FunctionCall) goja.Value {
			s.Reword(c.Argument(0))
			return direct(handler)(c)
		}))
	}
}

func (s *Support) fill(wording, name, place string) (text string, known bool) {
	start, rest, found := strings.Cut(wording, "{")
	field, end, _ := strings.Cut(rest, "}")
	if field != "constructed" && field != "pattern" && s.describe(constructed, place) != "" {
		return "", false // the script made this error itself, and chose its words
	}
	if !found {
		return wording, true
	}
	var value string
	switch field {
	case "name":
		value = name
	case "called":
		value = s.describe(called, place)
	case "constructed":
		value = s.describe(constructed, place)
	case "iterated":
		value = s.describe(iterated, place)
	case "variable":
		value = s.describe(variable, place)
	case "fraction":
		if _, err := strconv.ParseFloat(name, 64); err == nil {
			value = "The number " + name + " cannot be converted to a BigInt because it is not an integer"
		}
	case "pattern":
		value = patternProblem(name)
	}
	return start + value + end, value != ""
}

func stackOf(thrown *goja.Object) string { return orUndefined(thrown.Get("stack")).String() }

var firstFrame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^\t]*\tat (?:([^\n]+:\d+:\d+)\(\d+\)\n|[^\n]+? \(([^\n]+:\d+:\d+)\(\d+\)\))`)
})

// placeOf returns FILE:LINE:COLUMN of where an error arose, unless that was in a built-in function.
func placeOf(stack string) string {
	if match := firstFrame().FindStringSubmatch(stack); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// patternProblem takes "PATTERN (Invalid regular expression … (error parsing regexp: PROBLEM in `PATTERN`))".
func patternProblem(text string) string {
	source, _, _ := strings.Cut(text, " (Invalid regular expression")
	_, problem, _ := strings.Cut(text, "error parsing regexp: ")
	problem, _, _ = strings.Cut(problem, " in `")
	return "/" + source + "/: " + strings.NewReplacer(
		"missing closing )", "Unterminated group", "unterminated [] set", "Unterminated character class",
		"missing argument to repetition operator", "Nothing to repeat", "unexpected )", "Unmatched ')'",
	).Replace(problem)
}
