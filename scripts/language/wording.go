package language

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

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
	{"object is not iterable", "", "{next} is not iterable"},
	{"Cannot convert undefined or null to object", "", "{next} is not iterable"},
	{"Value is not object coercible", "", "Cannot destructure a value that is undefined or null"},
	{"Cannot access a variable before initialization", "", "Cannot access '{next}' before initialization"},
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
func Reword(rt *goja.Runtime, thrown goja.Value, sources Sources) goja.Value {
	object, ok := thrown.(*goja.Object)
	if !ok || object.ClassName() != "Error" {
		return thrown
	}
	message, ok := object.Get("message").(goja.String)
	if !ok {
		return thrown
	}
	if object.Get("errors") != nil && message.Length() == 0 && !placePattern().MatchString(cmp.Or(object.Get("stack"), goja.Undefined()).String()) {
		_ = object.DefineDataProperty("message", rt.ToValue("All promises were rejected"), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	}
	for _, wording := range wordings {
		name, starts := strings.CutPrefix(message.String(), wording[0])
		name, ends := strings.CutSuffix(name, wording[1])
		if !starts || !ends || strings.Contains(name, "' of object '") {
			continue
		}
		stack := cmp.Or(object.Get("stack"), goja.Undefined()).String()
		if text, known := fill(wording[2], name, stack, sources); known {
			// A frozen error keeps its words.
			_ = object.Set("message", text)
			_ = object.Set("stack", strings.Replace(stack, message.String(), text, 1))
			break
		}
	}
	return thrown
}

func fill(wording, name, stack string, sources Sources) (text string, known bool) {
	start, rest, found := strings.Cut(wording, "{")
	if !found {
		return wording, true
	}
	field, end, _ := strings.Cut(rest, "}")
	before, after := lineAt(stack, sources)
	var value string
	switch field {
	case "name":
		value = name
	case "called":
		if strings.HasPrefix(after, "(") {
			value = strings.TrimLeft(before[len(strings.TrimRightFunc(before, inName)):], ".")
		}
	case "constructed":
		if made, ok := strings.CutPrefix(after, "new "); ok {
			value = leadingName(made)
		}
	case "next":
		if strings.Contains(wording, "access") || iterationStart().MatchString(before) {
			value = leadingName(after)
		}
	case "fraction":
		if _, err := strconv.ParseFloat(name, 64); err == nil {
			value = "The number " + name + " cannot be converted to a BigInt because it is not an integer"
		}
	case "pattern":
		value = patternProblem(name)
	}
	return start + value + end, value != ""
}

var (
	placePattern   = pattern(`^[^\t]*\tat (?:[^\n]+? \()?([^\n]+):(\d+):(\d+)\(\d+\)`)
	iterationStart = pattern(`(\bof|\.\.\.|\]\s*=)\s*$`)
)

// lineAt splits the line of source where an error arose, unless it arose in a built-in function.
func lineAt(stack string, sources Sources) (before, after string) {
	place := placePattern().FindStringSubmatch(stack)
	if place == nil {
		return "", ""
	}
	row, _ := strconv.Atoi(place[2])
	column, _ := strconv.Atoi(place[3])
	lines := strings.SplitN(sources(place[1]), "\n", row+1)
	if row < 1 || row > len(lines) || column < 1 || column > len(lines[row-1]) {
		return "", ""
	}
	return lines[row-1][:column-1], lines[row-1][column-1:]
}

func inName(char rune) bool { return char == '.' || char >= 0x80 || isWordByte(byte(char)) }

func leadingName(text string) string { return text[:len(text)-len(strings.TrimLeftFunc(text, inName))] }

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
