package node

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/width"
)

var terminalEscapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[@-~]`) })

// columns is how wide a terminal shows the text.
func columns(text string) int {
	total := 0
	for _, char := range text {
		switch {
		case char >= ' ' && char < unicode.MaxASCII:
			total++
		case unicode.In(char, unicode.Cc, unicode.Cf, unicode.Me, unicode.Mn):
		default:
			total++
			if kind := width.LookupRune(char).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				total++
			}
		}
	}
	return total
}

// quote writes a string as util.inspect does, between the first kind of quotes that it does not hold.
func quote(text string) string {
	mark := '\''
	if strings.Contains(text, "'") {
		if !strings.Contains(text, `"`) {
			mark = '"'
		} else if !strings.Contains(text, "`") && !strings.Contains(text, "${") {
			mark = '`'
		}
	}
	var out strings.Builder
	out.WriteRune(mark)
	for _, char := range text {
		if char == mark || char == '\\' {
			out.WriteString(`\` + string(char))
		} else if !unicode.IsControl(char) {
			out.WriteRune(char)
		} else if i := strings.IndexRune("\b\t\n\f\r", char); i >= 0 {
			out.WriteString(`\` + "btnfr"[i:i+1])
		} else {
			fmt.Fprintf(&out, `\x%02X`, char)
		}
	}
	out.WriteRune(mark)
	return out.String()
}

// hexPairs shows the first bytes of a buffer.
func hexPairs(data []byte, limit float64) string {
	shown := int(min(float64(len(data)), limit))
	text := fmt.Sprintf("% x", data[:shown])
	if more := len(data) - shown; more == 1 {
		text += " ... 1 more byte"
	} else if more > 1 {
		text += fmt.Sprintf(" ... %d more bytes", more)
	}
	return text
}
