package pdf

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// at makes a line of words that are 20 points wide, from pairs of a position and a word.
func at(top float32, words ...any) line {
	l := line{top: top, bottom: top - 10}
	for pair := range slices.Chunk(words, 2) {
		left := float32(pair[0].(int))
		l.spans = append(l.spans, span{pair[1].(string), left, left + 20})
	}
	return l
}

func TestGapsThatLineUpMakeATable(t *testing.T) {
	for want, lines := range map[string][]line{
		"| item | out | in |\n| --- | --- | --- |\n| green tea | 1 | |\n| pay | | 2 |\n": {
			at(100, 0, "item", 100, "out", 200, "in"), at(88, 0, "green", 23, "tea", 150, "1"), at(76, 0, "pay", 250, "2"),
		},
		"1. a\n2. b\n3. c\n": {at(100, 0, "1.", 40, "a"), at(88, 0, "2.", 40, "b"), at(76, 0, "3.", 40, "c")},
		"a b\nc d\n":         {at(100, 0, "a", 200, "b"), at(88, 0, "c", 200, "d")},
	} {
		if got := pageText(lines); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoLayoutLosesOrRepeatsAWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var lines []line
		var want []string
		for i := range random.IntN(12) {
			var words []any
			for range 1 + random.IntN(4) {
				want = append(want, strconv.Itoa(len(want)))
				words = append(words, 50*random.IntN(5), want[len(want)-1])
			}
			lines = append(lines, at(float32(-12*i+6*random.IntN(5)), words...))
		}
		got := strings.FieldsFunc(pageText(lines), func(r rune) bool { return strings.ContainsRune("|- \n", r) })
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("%v gave %v", lines, got)
		}
	}
}
