package language

import (
	"unicode/utf16"
	"unicode/utf8"
)

func (p *jsonParser) fail(problem string) {
	throw(p.rt, "SyntaxError", "%s JSON at position %d", problem, len(utf16.Encode([]rune(p.text[:p.at]))))
}

func (p *jsonParser) unexpected() {
	const context = 10
	char, _ := utf8.DecodeRuneInString(p.text[p.at:])
	switch {
	case p.at == len(p.text):
		throw(p.rt, "SyntaxError", "Unexpected end of JSON input")
	case char == '"':
		p.fail("Unexpected string in")
	case char == '-' || '0' <= char && char <= '9':
		p.fail("Unexpected number in")
	case p.text == "undefined" || p.text == "NaN" || p.text == "Infinity" || p.text == "[object Object]":
		throw(p.rt, "SyntaxError", "%q is not valid JSON", p.text)
	}
	before, after := []rune(p.text[:p.at]), []rune(p.text[p.at:])
	opening, closing := `"`, `"`
	if len(before)+len(after) > 2*context {
		if len(before) >= context {
			before, opening = before[len(before)-context:], `..."`
		}
		if len(after) > context {
			after, closing = after[:context], `"...`
		}
	}
	throw(p.rt, "SyntaxError", "Unexpected token '%c', %s is not valid JSON", char, opening+string(before)+string(after)+closing)
}
