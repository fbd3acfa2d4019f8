package llm

import (
	"strings"
	"unicode"
)

// thinkTags are the marks that local models put around their reasoning, when their server does not take it out.
var thinkTags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"},
	{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}

// thinkFilter parts the think tags that lead a reply from its answer, however the text is split. Once the answer has
// begun, tags are text: an answer may well speak of them.
type thinkFilter struct {
	text, reasoning func(string)

	closing   string // the tag that ends the open thought
	answering bool
	sawTag    bool
	space     []byte // leads the reply; part of the answer only if no tag follows
	held      string // may be the beginning of a tag
}

func (f *thinkFilter) write(s string) {
	s, f.held = f.held+s, ""
	for s != "" {
		switch {
		case f.answering:
			f.text(s)
			return
		case f.closing != "":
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
	for _, tags := range thinkTags {
		if after, ok := strings.CutPrefix(rest, tags.open); ok {
			f.closing, f.sawTag, f.space = tags.close, true, nil
			return after
		}
		if after, ok := strings.CutPrefix(rest, tags.close); ok {
			f.sawTag, f.space = true, nil
			return after
		}
		if strings.HasPrefix(tags.open, rest) || strings.HasPrefix(tags.close, rest) {
			f.held = rest
			return ""
		}
	}
	f.answering = true
	return string(f.space) + rest
}

// think reads up to the closing tag, and returns the rest.
func (f *thinkFilter) think(s string) string {
	thought, rest, closed := strings.Cut(s, f.closing)
	if closed {
		f.closing = ""
	}
	for i := max(0, len(s)-len(f.closing)); i < len(s); i++ {
		if strings.HasPrefix(f.closing, s[i:]) {
			thought, f.held = s[:i], s[i:]
			break
		}
	}
	f.reasoning(thought)
	return rest
}

// flush ends the reply: what was held was no tag.
func (f *thinkFilter) flush() {
	if f.closing != "" {
		f.reasoning(f.held)
	} else if f.held != "" {
		f.text(string(f.space) + f.held)
	}
	f.held = ""
}

// cutUnopenedThought parts a whole reply whose chat template wrote the opening tag, so that only the closing one came.
// Such a tag ends its line, outside any code block. One that is merely mentioned does not, or follows an opening tag.
func cutUnopenedThought(text string) (thought, answer string, found bool) {
	for _, tags := range thinkTags {
		before, after, ok := strings.Cut(text, tags.close)
		endsLine := after == "" || after[0] == '\n' || after[0] == '\r'
		alone := endsLine && (strings.HasSuffix(before, "\n") || !strings.HasSuffix(before, " ") && after != "")
		if ok && alone && !strings.Contains(before, tags.open) && !insideCodeBlock(before) {
			return strings.TrimSpace(before), strings.TrimLeftFunc(after, unicode.IsSpace), true
		}
	}
	return "", text, false
}

// insideCodeBlock reports whether Markdown ends within a fence.
func insideCodeBlock(text string) bool {
	return strings.Count(text, "```")%2 == 1 || strings.Count(text, "~~~")%2 == 1
}
