// Package i18n puts what the agent itself says into a person's language.
//
// A text is written in English, as a literal, where it is used. The files in zh/ give its Chinese, and a test finds
// any text that lacks it. What is stored, logged or given to a model stays English, unless it is a message to a person.
package i18n

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

// Language is English or Chinese. The zero value writes English.
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh"
)

//go:embed zh/*.toml
var catalogue embed.FS

// chinese is read on first use, which workers never make.
var chinese = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	files, _ := fs.Glob(catalogue, "zh/*.toml")
	for _, file := range files {
		_, _ = toml.DecodeFS(catalogue, file, &texts) // a test reads them too
	}
	return texts
})

// Parse returns the language of a tag such as zh-CN, or "" if it is neither.
func Parse(tag string) Language {
	base, _, _ := strings.Cut(strings.ToLower(tag), "-")
	if language := Language(base); language == English || language == Chinese {
		return language
	}
	return ""
}

// Phrase is what can be told in any language. An error may be one.
type Phrase interface{ In(Language) string }

// Text is a Phrase with no arguments. Write it as Text("…").
type Text string

// In returns the text in a language.
func (t Text) In(language Language) string {
	if language == Chinese {
		if translated, found := chinese()[string(t)]; found {
			return translated
		}
	}
	return string(t)
}

// Plain is a Phrase that has no translation, such as a user's own words.
type Plain string

// In returns the text as it is.
func (p Plain) In(Language) string { return string(p) }

// T is fmt.Sprintf in the language. Arguments that are errors or Phrases are translated too.
func (l Language) T(format Text, args ...any) string { return formatted{format, args}.In(l) }

// Format is T for a language that is not known yet.
func Format(format Text, args ...any) Phrase { return formatted{format, args} }

type formatted struct {
	format Text
	args   []any
}

func (f formatted) In(l Language) string {
	args := slices.Clone(f.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case error:
			args[i] = l.Explain(arg)
		case Phrase:
			args[i] = arg.In(l)
		}
	}
	return fmt.Sprintf(strings.ReplaceAll(f.format.In(l), "%w", "%s"), args...)
}

type translatable struct {
	error
	formatted
}

func (e *translatable) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error that people commonly meet. Its Error is English, and Explain translates it.
func Errorf(format string, args ...any) error {
	return &translatable{fmt.Errorf(format, args...), formatted{Text(format), args}}
}

// Explain returns an error's text, with those parts in the language that are Phrases.
func (l Language) Explain(err error) string {
	if own, ok := err.(Phrase); ok {
		return own.In(l)
	}
	parts := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		parts = joined.Unwrap()
	}
	text := err.Error()
	for _, part := range parts {
		if part != nil {
			text = strings.Replace(text, part.Error(), l.Explain(part), 1)
		}
	}
	return text
}

type contextKey struct{}

// With returns a context for work on behalf of someone who reads a language.
func With(ctx context.Context, language Language) context.Context {
	return context.WithValue(ctx, contextKey{}, language)
}

// From returns the language that With has set, or "".
func From(ctx context.Context) Language {
	language, _ := ctx.Value(contextKey{}).(Language)
	return language
}
