package guard

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"sync"
)

const (
	// headSize is how much of every file is looked at. Of a kind that may hold its secret further on, longHeadSize is.
	headSize     = 4 << 10
	longHeadSize = 1 << 20
	// backupMark is the name that a backup's gzip header holds, and the beginning of its tar's first name.
	backupMark = "mcp-agent-backup"
)

var (
	heads = sync.Pool{New: func() any { return new([headSize]byte) }}

	// privateKey is one in PEM, also inside a JSON string, and not a mere mention of its first line.
	privateKey = lazyRegexp(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(?:\s*\n|(?:\\r)?\\n[A-Za-z0-9+/]{16})`)
	// tomlStart is a table's header or a key, after any comments.
	tomlStart     = lazyRegexp(`^(?:\x{feff})?(?:\s|#.*\n)*(?:\[\[?[\w."-]+\]\]?\s*[#\n]|[\w.-]+\s*=)`)
	configSection = lazyRegexp(`(?m)^\s*(?:\[(?:llm|models\..+|plugins\..+|webhooks\..+|policy(?:\.env)?)\]|\[\[(?:terminals|mcp\.servers)\]\])`)
	// credential is a value that is written out, and not a ${VARIABLE}.
	credential = lazyRegexp(`(?i)(?:key|token|secret|password|authorization)["']?\s*=[\s\[]*["']?(?:bearer )?[\w+/-]{4,}[^\s"']*["'&]`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// hasSecretContent knows a private key, a config with credentials, an agent's store and a backup, under any name.
func hasSecretContent(file io.ReaderAt, size int64) bool {
	buffer := heads.Get().(*[headSize]byte)
	defer heads.Put(buffer)
	length, _ := file.ReadAt(buffer[:min(size, headSize)], 0) // what cannot be read cannot leak
	head := buffer[:length]
	begins := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	longHead := func() []byte {
		if size <= headSize {
			return head
		}
		data, _ := io.ReadAll(io.NewSectionReader(file, 0, longHeadSize))
		return data
	}
	switch {
	case begins(backupMark), begins("\x1f\x8b") && length > 10 && bytes.HasPrefix(head[10:], []byte(backupMark)):
		return true
	case slices.ContainsFunc([]string{"PuTTY-User-Key-File-", "\x37\x7f\x06\x82", "\x37\x7f\x06\x83"}, begins):
		return true // the last two begin a write-ahead log of SQLite, which does not say whose it is
	case begins("SQLite format 3\x00"):
		schema := longHead()
		return bytes.Contains(schema, []byte("long_results")) && bytes.Contains(schema, []byte("askers"))
	case bytes.Contains(head, []byte("-----BEGIN ")) && privateKey().Match(longHead()), bytes.Contains(head, []byte("\nAGE-SECRET-KEY-1")):
		return true
	}
	if !beginsAsTOML(head) {
		return false
	}
	text := longHead()
	return configSection().Match(text) && credential().Match(text)
}

// beginsAsTOML spares most files of a search the regular expression.
func beginsAsTOML(head []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return bytes.ContainsAny(first, "#[=") && tomlStart().Match(head)
}
