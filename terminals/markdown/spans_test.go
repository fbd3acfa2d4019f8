package markdown

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"mcp-agent/testdata/harness"
)

// marked shows each span's styles by their first letters.
func marked(spans []Span) (text string) {
	for _, s := range spans {
		marks := []byte(s.Language + s.Link)
		for i, on := range []bool{s.Bold, s.Italic, s.Strike, s.Code, s.Quote, s.Block} {
			if on {
				marks = append(marks, "BISCQP"[i])
			}
		}
		if len(marks) == 0 {
			text += s.Text
		} else {
			text += fmt.Sprintf("{%s:%s}", marks, s.Text)
		}
	}
	return text
}

var spanCases = map[string]string{
	"# Plan\n\n**a *b*** ~~c~~ `d`\ne":               "{B:Plan}\n\n{B:a }{BI:b} {S:c} {C:d}\ne",
	"- a\n  - b\n- [x] c\n\n3. d\n4. e":              "• a\n   • b\n☑ c\n\n3. d\n4. e",
	"> a **b**\n\n```go\nx := a<b\n```\n\n---":       "{Q:a }{BQ:b}\n\n{goP:x := a<b}\n\n———",
	"| 名字 | n |\n|---|---|\n| [a](http://b.c) | 1 |": "{P:名字           | n\na (http://b.c) | 1}",
	"[a](https://b.c) [me](tg://user?id=1) ![](x)":   "{https://b.c:a} me (tg://user?id=1) x",
	"<name@example.com> <b>x</b> a &amp; b 2*3":      "name@example.com <b>x</b> a & b 2*3",
	"See\n\n[1]: https://b.c":                        "See\n\n[1]: https://b.c",
	"<div>\nx\n</div>":                               "<div>\nx\n</div>",
	"```\n```":                                       "```\n```",
}

func TestSpans(t *testing.T) {
	for source, want := range spanCases {
		if got := marked(Spans(source)); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func FuzzSpans(f *testing.F) {
	for source := range spanCases {
		for _, data := range harness.Mutations([]byte(source), 40) {
			f.Add(string(data))
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		text := Join(Spans(source))
		if strings.TrimSpace(source) != "" && strings.TrimSpace(text) == "" || utf8.ValidString(source) && !utf8.ValidString(text) {
			t.Fatalf("%q gives %q", source, text)
		}
	})
}
