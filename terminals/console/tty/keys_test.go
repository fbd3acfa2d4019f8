package tty

import (
	"slices"
	"strings"
	"testing"
)

func TestKeys(t *testing.T) {
	for input, want := range map[string][]Key{
		"中\x01\x7f\r":                        {{Text: "中"}, {Name: "ctrl+a"}, {Name: "backspace"}, {Name: "enter"}},
		"\x1b[A\x1bOA\x1b[3~\x1b[1;5D":       {{Name: "up"}, {Name: "up"}, {Name: "delete"}, {Name: "alt+b"}},
		"\x1b\r\x1b[13;2u\x1b\x1b":           {{Name: "alt+enter"}, {Name: "alt+enter"}, {Name: "esc"}, {Name: "esc"}},
		"\x1b[15;2~a":                        {{}, {Text: "a"}},
		"\x1b[200~a\r\nb\r\x03\x1b[201~\x04": {{Text: "a\nb\n\x03"}, {Name: "ctrl+d"}},
		"\x1b[200~cut off":                   {{Text: "cut off"}},
	} {
		var got []Key
		for key := range Keys(strings.NewReader(input)) {
			got = append(got, key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}
