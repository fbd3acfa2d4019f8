package tools

import (
	"path"
	"slices"
	"strings"
)

// Match reports whether a tool name or event type matches a glob in which * matches anything, dots too.
func Match(glob, name string) bool {
	// path.Match stops * at a slash, which means nothing in these names.
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched || glob == name
}

// MatchAny reports whether any of the globs matches name.
func MatchAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Match(glob, name) })
}
