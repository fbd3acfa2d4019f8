// Package render turns text from anywhere into styled rows for a terminal. Only a Style can put an escape sequence there.
package render

import (
	"slices"
	"strings"
	"unicode"

	"github.com/clipperhouse/displaywidth"
)

// Style is a set of attributes. The colours are the terminal's own, so they suit light and dark themes.
type Style uint16

// The styles, in the order of their codes in Line.String.
const (
	Bold Style = 1 << iota
	Dim
	Italic
	Underline
	Strike
	Red
	Green
	Yellow
	Blue
	Magenta
	Cyan

	Plain Style = 0
)

// Line is styled text without control characters.
type Line []span

type span struct {
	text  string
	style Style
}

// Inert makes text safe to write to a terminal: control characters, with which escape sequences begin, become visible.
func Inert(text string) string {
	return strings.Map(func(r rune) rune {
		const controlPictures, firstPrintable = 0x2400, 0x20
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < firstPrintable:
			return controlPictures + r
		case r < unicode.MaxASCII:
			return r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Of returns text in this style, on one line.
func (s Style) Of(text string) Line {
	return Line{{strings.ReplaceAll(strings.ReplaceAll(Inert(text), "\t", "    "), "\n", " "), s}}
}

// Spaces returns blank columns.
func Spaces(count int) Line { return Line{{text: strings.Repeat(" ", max(count, 0))}} }

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Width counts the columns that the line takes.
func (l Line) Width() (width int) {
	for _, s := range l {
		width += displaywidth.String(s.text)
	}
	return width
}

// Text returns the line without its styles.
func (l Line) Text() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// String returns the line as the terminal takes it.
func (l Line) String() string {
	var out strings.Builder
	for _, s := range l {
		if s.style == Plain || s.text == "" {
			out.WriteString(s.text)
			continue
		}
		separator := "\x1b["
		for bit, code := range [...]string{"1", "2", "3", "4", "9", "31", "32", "33", "34", "35", "36"} {
			if s.style&(1<<bit) != 0 {
				out.WriteString(separator + code)
				separator = ";"
			}
		}
		out.WriteString("m" + s.text + "\x1b[m")
	}
	return out.String()
}

// Fit cuts the line to a width, and marks the cut.
func (l Line) Fit(width int) Line {
	if l.Width() <= width {
		return l
	}
	var fitted Line
	for _, s := range l {
		needed := displaywidth.String(s.text)
		if needed >= width {
			return append(fitted, span{displaywidth.TruncateString(s.text, max(width-1, 0), "") + "…", s.style})
		}
		fitted, width = append(fitted, s), width-needed
	}
	return fitted
}

// Outdent takes up to count spaces from the start of the line.
func (l Line) Outdent(count int) Line {
	if len(l) == 0 {
		return l
	}
	return Join(Line{{strings.TrimPrefix(l[0].text, strings.Repeat(" ", count)), l[0].style}}, l[1:])
}
