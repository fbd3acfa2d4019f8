package config

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mcp-agent/testdata/harness"
)

func FuzzEndpoint(f *testing.F) {
	harness.Seed(f, `npx -y "@scope/a b"@1 --root='~/my files',~/b ${NOT_SET:-a b}`, `"C:\Program Files\it's\server.exe" --port=1`,
		"sse https://user:key@host.example:8443/sse?token=1", "WSS://[::1]/mcp", "uvx --from git+https://host.example/a.git@v1 a", "time --with-timer")
	f.Fuzz(func(t *testing.T, data []byte) {
		endpoint := string(data)
		if words, err := splitWords(defaults(testChannels).QuoteProgram(endpoint)); utf8.Valid(data) && (err != nil || !slices.Equal(words, []string{endpoint})) {
			t.Errorf("the program %q, quoted, is read as %q, %v", endpoint, words, err)
		}
		c, d := &Config{}, &decoder{source: &source{}}
		if c.readServers(d, []map[string]any{{"endpoint": endpoint}}); d.err != nil {
			return
		}
		if s := c.Servers[0]; s.Name == "" || s.Remote() != (s.URL != "") || s.Remote() != (len(s.Command) == 0) {
			t.Errorf("%q became %+v", endpoint, s)
		}
	})
}

func FuzzConfig(f *testing.F) {
	full, err := os.ReadFile("testdata/full.toml")
	harness.Check(f, err)
	harness.Seed(f, string(full), "mcp.servers = [{endpoint = 'a', env = {'a.b' = \"\"\"\n]\"\"\"\"}}] # [\n[llm]\n\"model\" = '''x'''\n")
	f.Fuzz(func(t *testing.T, data []byte) {
		err := defaults(testChannels).apply(&source{FileName, string(data)}, false)
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Line > strings.Count(string(data), "\n")+1) {
			t.Errorf("%q gave %#v", data, err)
		}
	})
}
