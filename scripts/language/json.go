package language

import (
	"math"
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

// maxJSONDepth keeps hostile nesting from exhausting the Go stack.
const maxJSONDepth = 10000

// jsonParse is JSON.parse on ParseJSON.
func (b builtins) jsonParse(original native) native {
	return func(c goja.FunctionCall) goja.Value {
		value := ParseJSON(b.rt, c.Argument(0).String())
		if _, revives := goja.AssertFunction(c.Argument(1)); revives {
			return original(c)
		}
		return value
	}
}

// ParseJSON builds values straight from the text, several times faster than goja, and throws V8's errors.
func ParseJSON(rt *goja.Runtime, text string) goja.Value {
	return (&jsonParser{rt: rt, text: text}).whole()
}

// ParseData is ParseJSON for data from outside, in which an integer past Number.MAX_SAFE_INTEGER becomes a string. So
// does one that a number happens to hold, since a sender's ids must all have one type.
func ParseData(rt *goja.Runtime, text string) goja.Value {
	return (&jsonParser{rt: rt, text: text, keepDigits: true}).whole()
}

func (p *jsonParser) whole() goja.Value {
	value := p.value()
	if p.peek(); p.at < len(p.text) {
		p.fail("Unexpected non-whitespace character after")
	}
	return value
}

type jsonParser struct {
	rt        *goja.Runtime
	text      string
	at, depth int
	items     []any // of the arrays that are open
	prototype *goja.Object
	// keepDigits is set for ParseData.
	keepDigits bool
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// take consumes c if it comes next, white space aside.
func (p *jsonParser) take(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *jsonParser) value() goja.Value {
	switch c := p.peek(); c {
	case '"':
		return p.string()
	case '{', '[':
		if p.depth++; p.depth > maxJSONDepth {
			throw(p.rt, "RangeError", "JSON is nested too deeply: the limit is %d levels", maxJSONDepth)
		}
		var value goja.Value
		if p.at++; c == '{' {
			value = p.object()
		} else {
			value = p.array()
		}
		p.depth--
		return value
	case 't':
		return p.word("true", p.rt.ToValue(true))
	case 'f':
		return p.word("false", p.rt.ToValue(false))
	case 'n':
		return p.word("null", goja.Null())
	default:
		return p.number()
	}
}

func (p *jsonParser) object() goja.Value {
	if p.prototype == nil {
		p.prototype = p.rt.NewObject().Prototype()
	}
	// With no prototype yet, a key meets no setter, not even that of __proto__, and is added sooner.
	object := p.rt.CreateObject(nil)
	problem := "Expected property name or '}' in"
	for closed := p.take('}'); !closed; problem = "Expected double-quoted property name in" {
		if p.peek() != '"' {
			p.fail(problem)
		}
		key, plain := p.plainString()
		if !plain {
			key = p.escapedString().String()
		}
		if !p.take(':') {
			p.fail("Expected ':' after property name in")
		}
		_ = object.Set(key, p.value()) // a fresh object takes any property
		if closed = p.take('}'); !closed && !p.take(',') {
			p.fail("Expected ',' or '}' after property value in")
		}
	}
	_ = object.SetPrototype(p.prototype)
	return object
}

func (p *jsonParser) array() goja.Value {
	start := len(p.items)
	for closed := p.take(']'); !closed; {
		item := p.value()
		p.items = append(p.items, item)
		if closed = p.take(']'); !closed && !p.take(',') {
			p.fail("Expected ',' or ']' after array element in")
		}
	}
	array := p.rt.NewArray(p.items[start:]...)
	p.items = p.items[:start]
	return array
}

func (p *jsonParser) word(word string, value goja.Value) goja.Value {
	for i := range len(word) {
		if p.at == len(p.text) || p.text[p.at] != word[i] {
			p.unexpected()
		}
		p.at++
	}
	return value
}

func (p *jsonParser) number() goja.Value {
	start := p.at
	negative := p.skip("-")
	first := p.at
	whole, count := p.digits()
	switch {
	case count == 0 && negative:
		p.fail("No number after minus sign in")
	case count == 0:
		p.unexpected()
	case count > 1 && p.text[first] == '0':
		p.at = first + 1
		p.unexpected()
	}
	end := p.at
	if p.skip(".") {
		p.needDigits("Unterminated fractional number in")
	}
	if p.skip("eE") {
		p.skip("+-")
		p.needDigits("Exponent part is missing a number in")
	}
	if p.at == end && count <= 15 && !negative {
		return p.rt.ToValue(whole)
	}
	number, _ := strconv.ParseFloat(p.text[start:p.at], 64) // out of range is infinite, as it should be
	if p.keepDigits && p.at == end && math.Abs(number) >= 1<<53 {
		return p.rt.ToValue(strings.Clone(p.text[start:end]))
	}
	return p.rt.ToValue(number)
}

// skip consumes one of the bytes, if it comes next.
func (p *jsonParser) skip(oneOf string) bool {
	found := p.at < len(p.text) && (p.text[p.at] == oneOf[0] || p.text[p.at] == oneOf[len(oneOf)-1])
	if found {
		p.at++
	}
	return found
}

func (p *jsonParser) digits() (value int64, count int) {
	for ; p.at < len(p.text) && p.text[p.at]-'0' <= 9; p.at++ {
		value, count = value*10+int64(p.text[p.at]-'0'), count+1
	}
	return value, count
}

func (p *jsonParser) needDigits(problem string) {
	if _, count := p.digits(); count == 0 {
		p.fail(problem)
	}
}
