package llm

import (
	"strings"
	"unicode"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

// thinkFilter parts the think tags that lead a reply from its answer, however the text is split. Once the answer has
// begun, tags are text: an answer may well speak of them.
type thinkFilter struct {
	text, reasoning func(string)

	thinking, answering bool
	sawTag              bool
	space               []byte // leads the reply; part of the answer only if no tag follows
	held                string // may be the beginning of a tag
}

func (f *thinkFilter) write(s string) {
	s, f.held = f.held+s, ""
	for s != "" {
		switch {
		case f.answering:
			f.text(s)
			return
		case f.thinking:
			s = f.think(s)
		default:
			s = f.lead(s)
		}
	}
}

// lead reads what precedes both thought and answer, and returns the rest.
func (f *thinkFilter) lead(s string) string {
	rest := strings.TrimLeftFunc(s, unicode.IsSpace)
	if !f.sawTag {
		f.space = append(f.space, s[:len(s)-len(rest)]...)
	}
	for _, tag := range []string{thinkOpen, thinkClose} {
		if after, ok := strings.CutPrefix(rest, tag); ok {
			f.thinking, f.sawTag, f.space = tag == thinkOpen, true, nil
			return after
		}
	}
	if strings.HasPrefix(thinkOpen, rest) || strings.HasPrefix(thinkClose, rest) {
		f.held = rest
		return ""
	}
	f.answering = true
	return string(f.space) + rest
}

// think reads up to the closing tag, and returns the rest.
func (f *thinkFilter) think(s string) string {
	thought, rest, closed := strings.Cut(s, thinkClose)
	if i := strings.LastIndexByte(s, '<'); !closed && i >= 0 && strings.HasPrefix(thinkClose, s[i:]) {
		thought, f.held = s[:i], s[i:]
	}
	f.reasoning(thought)
	f.thinking = !closed
	return rest
}

// flush ends the reply: what was held was no tag.
func (f *thinkFilter) flush() {
	if f.thinking {
		f.reasoning(f.held)
	} else if f.held != "" {
		f.text(string(f.space) + f.held)
	}
}
