package render

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func textOf(rows []Line) string {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.TrimRight(row.Text(), " ") + "\n")
	}
	return text.String()
}

func TestDocument(t *testing.T) {
	for _, test := range []struct{ name, source, want string }{
		{"words", "one two three four five six seven", "  one two three four\n  five six seven\n"},
		{"Chinese", "一二三四五六七八九，十", "  一二三四五六七八\n  九，十\n"},
		{"emoji", strings.Repeat("👩‍💻", 10), "  " + strings.Repeat("👩‍💻", 9) + "\n  👩‍💻\n"},
		{"list", "7. one two three four\n   - [x] five", "  7. one two three\n     four\n     • [✓] five\n"},
		{"blank lines", "\n\n# a\r\n\r\n\r\n> b\n\n", "  a\n\n  │ b\n"},
		{"link", "[a](http://b.c)", "  a (http://b.c)\n"},
		{"no emphasis", "a_b_c 2 * 3 * 4", "  a_b_c 2 * 3 * 4\n"},
		{"Chinese emphasis", "**注意：**不要", "  注意：不要\n"},
		{"range", "5~10 和 20~30", "  5~10 和 20~30\n"},
		{"table of a header", "|a|b|\n|-|-|", "  a  b\n  ─  ─\n"},
		{"row with a cell too many", "|a|\n|-|\n|1|2|", "  a\n  ─\n  1\n"},
		{"HTML and references", "<div>a</div>\n[1]: http://b.c", "  <div>a</div>\n  [1]: http://b.c\n"},
		{"code", "````md\n```\n# **long and not wrapped**\n````", "  ╭─ md\n  ```\n  # **long and not wrapped**\n  ╰─\n"},
		{"table", "|a|n|\n|-|-:|\n|北京|1|\n|b|200|", "  a       n\n  ────  ───\n  北京    1\n  b     200\n"},
		{"wide table", "|a|b|\n|-|-|\n|0123456789ab|0123456789ab|", "  a: 0123456789ab\n  b: 0123456789ab\n"},
		{"no table", "|a|b|", "  |a|b|\n"},
	} {
		if got := textOf(Document(test.source, 20)); got != test.want {
			t.Errorf("%s: got\n%swant\n%s", test.name, got, test.want)
		}
	}
}

func TestCodeColours(t *testing.T) {
	got := Code(`if x == "a // b" { y(42) } // it's done`, "go").String()
	if want := "\x1b[35mif\x1b[m x == \x1b[32m\"a // b\"\x1b[m { y(\x1b[33m42\x1b[m) } \x1b[2m// it's done\x1b[m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnyTextInAnyPieces(t *testing.T) {
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	part := rapid.SampledFrom([]string{
		"\n", "\n", "\r\n", " ", "    ", "\t", "word", "中文", "。", "👩‍💻", "e\u0301", "**", "*", "_", "`", "~~", "```", "```go\n", "# ", "> ", "- ", "1. ",
		"[ ] ", "|", "|a|b|\n|-|:-:|\n", "---", "[", "](", ")", "![", "<", ">", "\\", "\"", "//", "&#27;", "&#x9b;", "\x1b[2J", "\u202e", "\x00",
	})
	rapid.Check(t, func(t *rapid.T) {
		pieces, width := rapid.SliceOfN(part, 0, 60).Draw(t, "pieces"), rapid.IntRange(12, 60).Draw(t, "width")
		var stream Markdown
		var rows []Line
		for _, piece := range pieces {
			rows = append(rows, stream.Write(piece, width)...)
			for _, row := range stream.Preview(width) {
				if row.Width() > width {
					t.Fatalf("%q is wider than %d", row.Text(), width)
				}
			}
		}
		rows = append(rows, stream.Close(width)...)
		if got, whole := textOf(rows), textOf(Document(strings.Join(pieces, ""), width)); got != whole {
			t.Fatalf("in pieces:\n%swhole:\n%s", got, whole)
		}
		for _, row := range rows {
			if strings.ContainsFunc(styles.ReplaceAllString(row.String(), ""), unicode.IsControl) {
				t.Fatalf("%q has a control character", row)
			}
		}
	})
}
