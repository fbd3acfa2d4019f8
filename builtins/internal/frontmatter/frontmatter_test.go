package frontmatter

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func FuzzParse(f *testing.F) {
	harness.Seed(f, "---\nname: \"a b\"\nDescription: >-\n  Use when: asked\n\tor not\n# note\ntools: [*.read, 'b'] # c\n---\nBody\n---\n",
		"\n---  \n'description' : &a [*a, {b: 1}\ntools:\n  - a，b\n  - c\n---")
	f.Fuzz(func(t *testing.T, data []byte) {
		text := strings.ReplaceAll(string(data), "\r", "")
		document, err := Parse(text)
		if saved, savedErr := Parse(strings.ReplaceAll(text, "\n", "\r\n")); !reflect.DeepEqual(saved, document) || (err == nil) != (savedErr == nil) {
			t.Errorf("%q is read differently with CRLF", text)
		}
		if !strings.HasSuffix(strings.TrimSpace(text), document.Body) {
			t.Errorf("%q has the body %q", text, document.Body)
		}
		for key := range document.entries {
			if value, _ := document.Text(key); strings.Contains(value, "\n") {
				t.Errorf("the %s of %q is not one line: %q", key, text, value)
			}
			if list := document.List(key); list == nil || slices.Contains(list, "") {
				t.Errorf("the %s of %q is the list %q", key, text, list)
			}
		}
	})
}
