package web

import (
	"maps"
	"testing"
)

func TestHeadersAreReadAsTheyArePasted(t *testing.T) {
	want := map[string]string{"X-Key": "a: b"}
	for _, text := range []string{"X-Key: a: b", "\r\n  X-Key :a: b \r\n", `"X-Key": "a: b",`, `-H 'X-Key: a: b' \`, `--header "X-Key: a: b"`} {
		if got, err := parseHeaders(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"A: b", `"": ""`, "-H ", ":", "A"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if headers, err := parseHeaders(text); err == nil && len(headers) > len(filledLines(text)) {
			t.Errorf("%q gave %v", text, headers)
		} else if _, nameless := headers[""]; nameless {
			t.Errorf("%q gave a header with no name", text)
		}
	})
}
