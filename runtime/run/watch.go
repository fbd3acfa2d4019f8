package run

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const defaultSettle = 2 * time.Second

// SettleTime is how long a file must stay as it is before a watch handler hears of it.
func (h *Handler) SettleTime() time.Duration {
	if h.Settle == nil {
		return defaultSettle
	}
	return time.Duration(*h.Settle)
}

// Glob is Watch without any ./ in front.
func (h *Handler) Glob() string { return path.Clean(h.Watch) }

// WatchesFile reports whether the handler's glob matches a path from the agent folder.
func (h *Handler) WatchesFile(name string) bool {
	return h.Watch != "" && doublestar.MatchUnvalidated(h.Glob(), name)
}

func (h *Handler) checkWatch() error {
	switch {
	case h.On != "" || h.Every != "" || h.Key != "" || h.Batch > 0:
		return errors.New("a watch has no pattern, schedule, key or batch")
	case !filepath.IsLocal(filepath.FromSlash(h.Glob())) || h.Glob()[0] == '~':
		return errors.New("only files under the agent folder are watched; write a glob from there, such as 'inbox/*.csv'")
	case path.Base(h.Glob()) == "." || h.Watch[len(h.Watch)-1] == '/':
		return fmt.Errorf("it names a folder; for the files in that, write '%s'", path.Join(h.Glob(), "*"))
	case !doublestar.ValidatePattern(h.Glob()):
		return errors.New("its glob has an unclosed [ or {")
	}
	return nil
}
