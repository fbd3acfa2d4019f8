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

// Text is an English text that is translated where it is shown. Write it as Text("…").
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

// T is fmt.Sprintf in the language. Arguments that are errors or Texts are translated too.
func (l Language) T(format Text, args ...any) string { return l.format(format, args) }

func (l Language) format(format Text, args []any) string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case error:
			args[i] = l.Explain(arg)
		case Text:
			args[i] = arg.In(l)
		}
	}
	return fmt.Sprintf(strings.ReplaceAll(format.In(l), "%w", "%s"), args...)
}

// Translatable is an error that can be told in any language.
type Translatable interface {
	error
	In(Language) string
}

type translatable struct {
	error
	format Text
	args   []any
}

func (e *translatable) Unwrap() error               { return e.error }
func (e *translatable) In(language Language) string { return language.format(e.format, e.args) }

// Errorf is fmt.Errorf for an error that people commonly meet. Its Error is English, and Explain translates it.
func Errorf(format string, args ...any) error {
	return &translatable{fmt.Errorf(format, args...), Text(format), args}
}

// Explain returns an error's text, with those parts in the language that are Translatable.
func (l Language) Explain(err error) string {
	if own, ok := err.(Translatable); ok { //nolint:errorlint // this walks the tree itself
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
