package fetch

import (
	"strings"
	"unicode"
)

// writer lays out text. Breaks, spaces and opening marks are owed until a word comes, so empty elements leave nothing.
type writer struct {
	strings.Builder
	indent string // begins each line
	inline bool   // within a link, heading or table cell, which cannot hold a break

	breaks int
	space  bool
	bullet string // a list item's mark, which takes the place of the end of indent
	marks  string
}

func (w *writer) lineBreak(count int) {
	if w.inline {
		w.space = true
	} else {
		w.breaks = max(w.breaks, count)
	}
}

// put writes text as it is, after whatever is owed.
func (w *writer) put(text string) {
	switch {
	case w.breaks > 0 || w.Len() == 0:
		if w.Len() > 0 {
			w.WriteString("\n\n"[:w.breaks])
		}
		w.WriteString(w.indent[:max(len(w.indent)-len(w.bullet), 0)] + w.bullet)
	case w.space:
		w.WriteByte(' ')
	}
	w.WriteString(w.marks)
	w.WriteString(text)
	w.breaks, w.space, w.bullet, w.marks = 0, false, "", ""
}

// words writes text with each run of white space as one.
func (w *writer) words(text string) {
	w.space = w.space || strings.TrimLeftFunc(text, unicode.IsSpace) != text
	for word := range strings.FieldsSeq(text) {
		w.put(word)
		w.space = true
	}
	if text != "" {
		w.space = strings.TrimRightFunc(text, unicode.IsSpace) != text
	}
}

// wrap puts marks around what content writes, if it writes anything.
func (w *writer) wrap(open, end string, content func()) {
	owed, before := w.marks, w.Len()
	w.marks += open
	content()
	if w.Len() == before {
		w.marks = owed
	} else {
		w.WriteString(end)
	}
}

func (w *writer) oneLine(content func()) {
	outer := w.inline
	w.inline = true
	content()
	w.inline = outer
}

func (w *writer) indented(by string, content func()) {
	outer := w.indent
	w.indent += by
	content()
	w.indent = outer
}
