package tools

import (
	"context"
	"unicode/utf8"
)

// The most bytes of one result that its reader takes.
const (
	ModelResultLimit  = 32 << 10
	ScriptResultLimit = 32 << 20
)

// noteRoom is kept free on a page, to say what was cut and how to get the rest.
const noteRoom = 512

type limitKey struct{}

// WithResultLimit returns a context whose calls may return this many bytes.
func WithResultLimit(ctx context.Context, limit int) context.Context {
	return context.WithValue(ctx, limitKey{}, limit)
}

// PageSize is how many bytes a tool that pages its own results should return, before its closing note.
func PageSize(ctx context.Context) int {
	if limit, ok := ctx.Value(limitKey{}).(int); ok {
		return limit - noteRoom
	}
	return ModelResultLimit - noteRoom
}

// Clip returns the start of text, of at most size bytes and whole characters.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for end := size; end >= 0 && end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:size]
}
