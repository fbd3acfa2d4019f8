package editor

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/config"
)

const (
	keptEntries = 1000
	// longestEntry keeps large pastes out of a file that is read at every start.
	longestEntry = 16 << 10
)

// History is what was sent before, in a file with one quoted entry a line.
type History struct {
	path    string
	entries []string
}

// OpenHistory reads the file, if there is one, and shortens it when it has grown long.
func OpenHistory(path string) *History {
	h := &History{path: path}
	data, err := os.ReadFile(path)
	lines := strings.SplitAfter(string(data), "\n")
	kept := lines[max(0, len(lines)-1-keptEntries):]
	for _, line := range kept {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	if len(lines) > 2*keptEntries {
		err = config.WriteFile(path, []byte(strings.Join(kept, "")))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("the input history cannot be used", "error", err)
	}
	return h
}

// Add keeps an entry, unless it repeats the last or, as in a shell, begins with a space.
func (h *History) Add(entry string) {
	if strings.HasPrefix(entry, " ") || len(entry) > longestEntry || len(h.entries) > 0 && entry == h.back(1) {
		return
	}
	h.entries = append(h.entries, entry)
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.WriteString(strconv.Quote(entry) + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		slog.Warn("the input history was not saved", "error", err)
	}
}

// ForgetEntries takes the entries that match out of a history's file.
func ForgetEntries(path string, match func(entry string) bool) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	kept := strings.Join(slices.DeleteFunc(strings.SplitAfter(string(data), "\n"), func(line string) bool {
		entry, err := strconv.Unquote(strings.TrimSpace(line))
		return err == nil && match(entry)
	}), "")
	if err != nil || len(kept) == len(data) {
		return err
	}
	return config.WriteFile(path, []byte(kept))
}

func (h *History) back(steps int) string { return h.entries[len(h.entries)-steps] }
