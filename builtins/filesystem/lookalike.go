package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"mcp-agent/runtime/tools"
)

// plainRune gives the character that a model would type for r, or -1 for a blank or one that cannot be seen.
func plainRune(r rune) rune {
	switch {
	case r == '\n' || r > ' ' && r < unicode.MaxASCII:
		return r
	case unicode.IsSpace(r), unicode.Is(unicode.Cf, r):
		return -1
	case strings.ContainsRune("‘’‚‛′", r):
		return '\''
	case strings.ContainsRune("“”„‟″", r):
		return '"'
	case unicode.Is(unicode.Pd, r), r == '−':
		return '-'
	case r >= '！' && r <= '～': // the full-width forms of ASCII
		return r - '！' + '!'
	}
	return r
}

// nearMatch returns the first part of text that differs from old only in blanks, quotes or dashes, and its line.
// It gives no more than that part, since the caller may not be one that can read the file.
func nearMatch(text, old string) (match string, line int, found bool) {
	wanted := strings.Map(plainRune, old)
	at := strings.Index(strings.Map(plainRune, text), wanted)
	if at < 0 || strings.TrimSpace(wanted) == "" {
		return "", 0, false
	}
	var start, end, passed int
	for offset, r := range text {
		if r = plainRune(r); r < 0 {
			continue
		}
		if passed == at {
			start = offset
		}
		if passed += len(string(r)); passed == at+len(wanted) {
			_, size := utf8.DecodeRuneInString(text[offset:])
			end = offset + size
			break
		}
	}
	isBlank := func(r rune) bool { return plainRune(r) < 0 }
	if strings.TrimLeftFunc(old, isBlank) != old {
		start = len(strings.TrimRightFunc(text[:start], isBlank))
	}
	if strings.TrimRightFunc(old, isBlank) != old {
		end = len(text) - len(strings.TrimLeftFunc(text[end:], isBlank))
	}
	return text[start:end], strings.Count(text[:start], "\n") + 1, true
}

// withLookalike adds to "no such file" the name that looks the same, such as a screenshot's with a narrow space.
func (s *server) withLookalike(err error) error {
	missing, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if name := s.lookalike(filepath.Clean(missing.Path)); name != "" {
		return fmt.Errorf("%w; the name that looks the same is %s", err, quoteExactly(name))
	}
	return err
}

// quoteExactly escapes what cannot be told from its look: odd blanks, and accents that are characters of their own.
func quoteExactly(text string) string {
	if norm.NFC.IsNormalString(text) {
		return strconv.Quote(text)
	}
	return strconv.QuoteToASCII(text)
}

// lookalike returns a path that exists and looks like name in each of its parts, or nothing.
func (s *server) lookalike(name string) string {
	dir := filepath.Dir(name)
	entries, err := s.files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != name {
		if dir = s.lookalike(dir); dir != "" {
			entries, _ = s.files.ReadDir(dir) // one that cannot be listed has no such name
		}
	}
	plain := func(name string) string { return strings.ToLower(strings.Map(plainRune, norm.NFC.String(name))) }
	wanted := plain(filepath.Base(name))
	for _, entry := range entries {
		if plain(entry.Name()) == wanted {
			if found := filepath.Join(dir, entry.Name()); found != name { // else it is a broken link
				return found
			}
		}
	}
	return ""
}

// explaining gives a tool's errors withLookalike.
func explaining[A any](s *server, run func(context.Context, A) (tools.Result, error)) func(context.Context, A) (tools.Result, error) {
	return func(ctx context.Context, args A) (tools.Result, error) {
		result, err := run(ctx, args)
		return result, s.withLookalike(err)
	}
}
