package channel

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

// split takes each part from a new Splitter too, as a delivery does after a crash.
func split(t *testing.T, text string, limit int) (parts []string) {
	t.Helper()
	for splitter := NewSplitter(text, 0); splitter.offset < len(text); {
		part, end := splitter.Peek(limit)
		if again, _ := NewSplitter(text, splitter.offset).Peek(limit); end <= splitter.offset || again != part {
			t.Fatalf("from %d of %q came %q up to %d, and after a restart %q", splitter.offset, text, part, end, again)
		}
		if units := len(utf16.Encode([]rune(part))); units > limit || utf8.ValidString(text) && !utf8.ValidString(part) {
			t.Fatalf("the part %q has %d units", part, units)
		}
		splitter.Advance(end)
		parts = append(parts, part)
	}
	return parts
}

func TestSplitChoosesItsBreaks(t *testing.T) {
	a, b := strings.Repeat("a", 120), strings.Repeat("b", 120)
	block := "```go\n" + strings.Repeat("x := 1\n", 22) + "```"
	for name, want := range map[string]struct {
		joint string
		parts []string
	}{
		"short":            {"", []string{"hello"}},
		"paragraphs":       {"\n\n", []string{a, "one\n" + b}},
		"lines":            {"\n", []string{a, b}},
		"chinese stops":    {"", []string{strings.Repeat("文", 120) + "。", strings.Repeat("字", 120)}},
		"a block is whole": {"\n", []string{a[:50], block}},
	} {
		if got := split(t, strings.Join(want.parts, want.joint), 200); !slices.Equal(got, want.parts) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSplitKeepsCharactersWhole(t *testing.T) {
	for _, character := range []string{"中", "😀", "👩‍👩‍👧", "👍🏽", "🇨🇳", "e\u0301", "❤️"} {
		for lead := range 8 {
			for _, part := range split(t, strings.Repeat("a", lead)+strings.Repeat(character, 300), 200) {
				if rest := strings.ReplaceAll(strings.TrimLeft(part, "a"), character, ""); rest != "" {
					t.Fatalf("%s was cut: a part has %+q", character, rest)
				}
			}
		}
	}
}

func TestSplitFencesEachPartOfALongBlock(t *testing.T) {
	for _, code := range []string{strings.Repeat("print('```')\n", 100), strings.Repeat("x", 1000) + "\n"} {
		var kept strings.Builder
		for _, part := range split(t, "````python\n"+code+"````", 200) {
			body, opened := strings.CutPrefix(part, "````python\n")
			body, closed := strings.CutSuffix(body, "\n````")
			if !opened || !closed {
				t.Fatalf("the part %q is not a block", part)
			}
			kept.WriteString(body)
		}
		if strings.ReplaceAll(kept.String(), "\n", "") != strings.ReplaceAll(code, "\n", "") {
			t.Fatalf("the code became %q", &kept)
		}
	}
}

func FuzzSplit(f *testing.F) {
	pieces := []string{"word ", "中文", "。", "😀", "\u200d", "\n", "\r\n", "\n\n", "\n```\n", "\n~~~\n", "```", "    ", strings.Repeat("x", 90), "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var text strings.Builder
		for range random.IntN(300) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		f.Add(text.String(), uint8(random.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		content := func(text string) string {
			return strings.Join(strings.Fields(strings.NewReplacer("`", "", "~", "").Replace(text)), "")
		}
		rest := []rune(content(strings.Join(split(t, text, shortestPart/2+int(extra)), "\n")))
		for _, r := range content(text) { // a fence's language may be repeated in between
			at := slices.Index(rest, r)
			if at < 0 && utf8.ValidString(text) {
				t.Fatalf("%q of %q is lost", r, text)
			}
			rest = rest[at+1:]
		}
	})
}
