// Package intl is the common part of Intl: numbers, currencies, dates with time zones, and collation.
//
// The files in data hold patterns and names from the Unicode CLDR (version 48, © Unicode, Inc., Unicode License v3),
// as Node's Intl reports them.
package intl

//go:generate node generate/main.js

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
)

//go:embed data/*.gz
var data embed.FS

// table is a file of data: sorted lines of a key, a tab and a value.
type table []string

var tables sync.Map

func loadTable(name string) table {
	if loaded, ok := tables.Load(name); ok {
		return loaded.(table)
	}
	// The files are built in, and tests read every one.
	file, _ := data.Open("data/" + name + ".gz")
	reader, _ := gzip.NewReader(file)
	text, _ := io.ReadAll(reader)
	loaded := table(strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"))
	tables.Store(name, loaded)
	return loaded
}

func (t table) find(key string) (string, bool) {
	key += "\t"
	if i, _ := slices.BinarySearch(t, key); i < len(t) {
		if value, ok := strings.CutPrefix(t[i], key); ok {
			return value, true
		}
	}
	return "", false
}

func (t table) get(key string) string {
	value, _ := t.find(key)
	return value
}

// Error is a JavaScript error of the given class.
type Error struct{ Class, Message string }

func (e *Error) Error() string { return e.Message }

func rangeError(format string, args ...any) error {
	return &Error{"RangeError", fmt.Sprintf(format, args...)}
}

func unavailable(what, wayRound string) error {
	return rangeError("%s is not available in this sandbox: %s", what, wayRound)
}

// locale is the data for a language tag.
type locale struct {
	tag       language.Tag // as it was asked for
	name      string       // of its data
	own, base table
}

func parseTag(text string) (language.Tag, error) {
	if len(text) >= 5 && len(text) <= 8 && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz") == "" {
		return language.Und, nil // well formed, but no language; scripts write "default"
	}
	tag, err := language.Raw.Parse(text)
	if _, wellFormed := err.(language.ValueError); err != nil && !wellFormed || strings.Contains(text, "_") { //nolint:errorlint // never wrapped
		return tag, rangeError("Incorrect locale information provided")
	}
	return tag, nil
}

// findLocale takes tags separated by spaces, the preferred one first. With none, or only unknown ones, it is en-US.
// A real locale that is not here is an error, because any other's result would be wrong.
func findLocale(tags string) (*locale, error) {
	known := strings.Fields(loadTable("common").get("locales"))
	var missing string
	for text := range strings.FieldsSeq(tags) {
		tag, err := parseTag(text)
		if err != nil {
			return nil, err
		}
		lang, script, region := tag.Raw()
		first := slices.IndexFunc(known, func(name string) bool { return strings.HasPrefix(name, lang.String()+"-") })
		name := lang.String() + "-" + region.String()
		if region.String() == "ZZ" && script.String() == "Hant" {
			name = "zh-TW"
		} else if region.String() == "ZZ" && first >= 0 {
			name = known[first]
		}
		if slices.Contains(known, name) {
			return &locale{tag, name, loadTable(name), loadTable(known[first])}, nil
		}
		if lang.String() != "und" {
			missing = text
		}
	}
	if missing != "" {
		return nil, unavailable("The locale "+missing, "use one of "+strings.Join(known, ", "))
	}
	return findLocale("en-US")
}

func (l *locale) get(key string) string {
	if value, ok := l.own.find(key); ok {
		return value
	}
	return l.base.get(key)
}

// counted returns the text under key for the plural category.
func (l *locale) counted(key, category string) string {
	if text := l.get(key + "." + category); text != "" {
		return text
	}
	return l.get(key)
}

// category is the plural category of a number that is written with these digits.
func category(rules *plural.Rules, tag language.Tag, whole, fraction string) string {
	digits := []byte(whole + fraction)
	for i := range digits {
		digits[i] -= '0'
	}
	return [...]string{"other", "zero", "one", "two", "few", "many"}[rules.MatchDigits(tag, digits, len(whole), len(fraction))]
}

// Text returns the locale's text for a key, or nothing. The category may be empty.
func Text(tags, key, category string) (string, error) {
	l, err := findLocale(tags)
	if err != nil {
		return "", err
	}
	return l.counted(key, category), nil
}

// Canonical writes a language tag in its standard case.
func Canonical(text string) (string, error) {
	tag, err := parseTag(text)
	return tag.String(), err
}
