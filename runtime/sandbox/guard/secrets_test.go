package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatCountsAsASecret(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----"
	dir := t.TempDir()
	files := NewFiles(Roots{Read: []string{dir}}, Protected{Hidden: []string{filepath.Join(dir, "own.toml")}})
	for _, c := range []struct {
		name, content string
		secret        bool
	}{
		{"a/.ENV.production", "", true},
		{"prod.env~", "", true},
		{"#mcp-agent.toml#", "", true},
		{"own.toml.bak", "", true},
		{".docker/config.json", "", true},
		{"account.json", `{"private_key": "` + key + `\nMIIEvQIBADANBgkqhkiG9w0B\n"}`, true},
		{"chain.txt", "-----BEGIN CERTIFICATE-----\n" + strings.Repeat("A", 9000) + "\n" + key + "\r\nAAAA", true},
		{"old.txt", "# mine\n[agent]\n[[terminals]]\r\ntoken = \"0123456789\"\r\n", true},
		{"unpacked", "mcp-agent-backup.json\x00", true},
		{"id_ed25519.pub", "", false},
		{"a/own.toml.bak", "", false},
		{"environment.md", "", false},
		{"config.json", "", false},
		{"parse.go", `const header = "` + key + `"`, false},
		{"helper.toml", "[llm]\napi_key = \"${KEY}\"\nmax_tokens = 40000\n", false},
		{"guide.md", "# Setting up\n\nWrite this:\n\n[llm]\napi_key = \"sk-example\"\n", false},
		{"theirs.db", "SQLite format 3\x00CREATE TABLE notes", false},
	} {
		path := filepath.Join(dir, c.name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(c.content), 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, err := files.ReadFile(c.name, 1<<20); errors.Is(err, ErrSecret) != c.secret || files.IsSecret(c.name, Read) != c.secret {
			t.Errorf("%s: got %v, want a secret: %t", c.name, err, c.secret)
		}
		_, statErr := files.Stat(c.name)
		if _, err := files.Approved().ReadFile(c.name, 1<<20); err != nil || statErr != nil {
			t.Errorf("%s: approved: %v; stat: %v", c.name, err, statErr)
		}
	}
}
