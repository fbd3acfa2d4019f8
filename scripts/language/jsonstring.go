package language

import (
	"strconv"
	"strings"

	"github.com/dop251/goja"
)

func (p *jsonParser) string() goja.Value {
	if text, plain := p.plainString(); plain {
		return p.rt.ToValue(text)
	}
	return p.escapedString()
}

// plainString consumes a string that has no escapes.
func (p *jsonParser) plainString() (string, bool) {
	start := p.at + 1
	for i := start; i < len(p.text); i++ {
		if c := p.text[i]; c == '"' {
			p.at = i + 1
			return p.text[start:i], true
		} else if c == '\\' || c < ' ' {
			break
		}
	}
	return "", false
}

func (p *jsonParser) escapedString() goja.String {
	var built goja.StringBuilder
	p.at++
	for start := p.at; p.at < len(p.text); {
		switch c := p.text[p.at]; {
		case c < ' ':
			p.fail("Bad control character in string literal in")
		case c == '"':
			built.WriteUTF8String(p.text[start:p.at])
			p.at++
			return built.String()
		case c == '\\':
			built.WriteUTF8String(p.text[start:p.at])
			built.WriteRune(p.escape())
			start = p.at
		default:
			p.at++
		}
	}
	p.fail("Unterminated string in")
	return nil
}

func (p *jsonParser) escape() rune {
	if p.at++; p.at == len(p.text) {
		p.unexpected()
	}
	if i := strings.IndexByte(`"\/bfnrt`, p.text[p.at]); i >= 0 {
		p.at++
		return rune("\"\\/\b\f\n\r\t"[i])
	}
	if !p.skip("u") {
		p.fail("Bad escaped character in")
	}
	var unit rune
	for range 4 {
		digit, err := strconv.ParseUint(p.text[p.at:min(p.at+1, len(p.text))], 16, 8)
		if err != nil {
			p.fail("Bad Unicode escape in")
		}
		unit = unit<<4 | rune(digit)
		p.at++
	}
	return unit
}
