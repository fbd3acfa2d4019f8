package language

import (
	"strings"
	"testing"

	"github.com/dop251/goja"
	"pgregory.net/rapid"
)

func TestParseJSONAgreesWithGoja(t *testing.T) {
	rt := goja.New()
	json := rt.Get("JSON").ToObject(rt)
	parse, _ := goja.AssertFunction(json.Get("parse"))
	stringify, _ := goja.AssertFunction(json.Get("stringify"))
	tokens := rapid.SampledFrom([]string{
		"[", "]", "{", "}", ",", ":", " ", "\n", "\x00", `"`, `\`, "-", ".", "e", "0", "12", "1e3", "-0.5", "12345678901234567890",
		"true", "null", `"a"`, `"中\n\u00e9"`, `"__proto__":`, `"1":`, `{"k":`, "[1,", "2]", "[]}",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(tokens, 1, 5).Draw(t, "tokens"), "")
		var got goja.Value
		thrown := rt.Try(func() { got = ParseJSON(rt, text) })
		want, err := parse(nil, rt.ToValue(text))
		if (thrown == nil) != (err == nil) {
			t.Fatalf("%q: got the error %v, want %v", text, thrown, err)
		}
		if err == nil {
			got, _ = stringify(nil, got)
			if want, _ = stringify(nil, want); !got.StrictEquals(want) {
				t.Fatalf("%q: got %v, want %v", text, got, want)
			}
		}
	})
}
