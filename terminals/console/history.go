package console

import (
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/terminals/console/editor"
)

func historyPath(stateDir string) string { return filepath.Join(stateDir, "history") }

// Forget takes a conversation's messages out of the input history. A message may have more than was typed, before or after it.
func Forget(stateDir string, messages []string) error {
	return editor.ForgetEntries(historyPath(stateDir), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		return slices.ContainsFunc(messages, func(text string) bool { return strings.HasPrefix(text, entry) || strings.HasSuffix(text, entry) })
	})
}
