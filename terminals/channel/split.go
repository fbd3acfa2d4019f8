package channel

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Splitter cuts Markdown into messages. It cuts at the best break in reach, never inside a character, and inside a
// code block only if that is longer than a message: each part then has fences of its own.
type Splitter struct {
	text   string
	offset int
	open   fence // the code block that offset is in
}

// fence is the line that opened a code block, and its run of backticks or tildes.
type fence struct{ line, marks string }

// longestFence keeps the fences that are added to a part from crowding out its text.
const longestFence = 40

// NewSplitter starts at an offset that Peek has returned.
func NewSplitter(text string, offset int) *Splitter {
	s := &Splitter{text: text}
	s.Advance(offset)
	return s
}

// after returns the code block that is open after a line.
func (f fence) after(line string) fence {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f
	}
	info := strings.TrimLeft(line, line[:1])
	marks := line[:len(line)-len(info)]
	switch {
	case f.marks != "" && info == "" && strings.HasPrefix(marks, f.marks):
		return fence{}
	case f.marks != "" || strings.Contains(info, "`") || len(marks) > longestFence:
		return f
	case len(line) > longestFence:
		return fence{marks, marks}
	}
	return fence{line, marks}
}

// walk calls visit with the end of each line, or piece of one, up to end, and the code block that is open there.
func (s *Splitter) walk(end int, visit func(end int, line string, open fence)) {
	at, open := s.offset, s.open
	for line := range strings.Lines(s.text[s.offset:end]) {
		start := at
		if at += len(line); s.text[at-1] == '\n' || at == len(s.text) {
			line = s.text[strings.LastIndexByte(s.text[:start], '\n')+1 : at] // with what an earlier part took of it
			open = open.after(line)
		}
		visit(at, line, open)
	}
}

// Advance moves to an offset that Peek has returned.
func (s *Splitter) Advance(end int) {
	s.open, s.offset = s.openAt(end), end
}

func (s *Splitter) openAt(end int) fence {
	last := s.open
	s.walk(end, func(_ int, _ string, open fence) { last = open })
	return last
}

// Peek returns the next part, of at most limit UTF-16 units, and the offset at which it ends. A blank part is "".
func (s *Splitter) Peek(limit int) (part string, end int) {
	head, tail := "", ""
	if s.open.marks != "" {
		head = s.open.line + "\n"
	}
	if end = s.reach(limit - len(head)); end < len(s.text) {
		end = s.bestBreak(s.reach(limit - len(head) - longestFence - 1))
		if open := s.openAt(end); open.marks != "" {
			tail = "\n" + open.marks
		}
	}
	body := strings.Trim(s.text[s.offset:end], "\r\n")
	if strings.TrimSpace(body) == "" {
		return "", end
	}
	return head + body + tail, end
}

// reach is the furthest offset that leaves a part within units, and after at least one character.
func (s *Splitter) reach(units int) int {
	for i, r := range s.text[s.offset:] {
		if units -= utf16.RuneLen(r); units < 0 && i > 0 {
			return s.offset + i
		}
	}
	return len(s.text)
}

func (s *Splitter) bestBreak(reach int) int {
	var paragraph, outside, inside int
	before := s.open
	s.walk(reach, func(end int, line string, open fence) {
		switch {
		case !strings.HasSuffix(line, "\n"):
		case open.marks == "" && strings.TrimSpace(line) == "":
			paragraph, outside = end, end
		case open.marks == "":
			outside = end
		case before.marks != "": // not straight after the opening fence
			inside = end
		}
		before = open
	})
	half := (s.offset + reach) / 2
	switch inBlock := before.marks != ""; {
	case paragraph > half:
		return paragraph
	case outside > half, outside > 0 && inBlock: // a block that may fit the next message starts there
		return outside
	case inside > half:
		return inside
	}
	return s.wordBreak(half, reach)
}

// wordBreak cuts a long line after a space or a Chinese stop, or else between two characters as people see them.
func (s *Splitter) wordBreak(from, reach int) int {
	if i := strings.LastIndexAny(s.text[from:reach], " \t\n。！？；，"); i >= 0 {
		_, size := utf8.DecodeRuneInString(s.text[from+i:])
		return from + i + size
	}
	for end := reach; end > from; end-- {
		if utf8.RuneStart(s.text[end]) && !joins(s.text[s.offset:end], s.text[end:]) {
			return end
		}
	}
	return reach
}

// joins reports whether the character that ends before goes on in after: an accent, a joined emoji or a flag.
func joins(before, after string) bool {
	const joiner = '\u200d'
	isFlagHalf := func(r rune) bool { return r >= 0x1F1E6 && r <= 0x1F1FF }
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	isSkinTone, isTag := next >= 0x1F3FB && next <= 0x1F3FF, next >= 0xE0020 && next <= 0xE007F
	if isFlagHalf(next) {
		return utf8.RuneCountInString(before[len(strings.TrimRightFunc(before, isFlagHalf)):])%2 == 1
	}
	return last == joiner || next == joiner || unicode.IsMark(next) || isSkinTone || isTag
}
