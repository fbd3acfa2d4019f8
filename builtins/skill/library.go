package skill

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const defaultCategory = "default"

// library finds the skills of some folders. It parses a file, and warns of it, only when that has changed.
type library struct {
	folders   []string
	builtin   bool
	patterns  []string
	protected guard.Protected

	mu    sync.Mutex
	known map[string]parsed // by folder
	cut   bool              // the last search ended at maxFolders
}

type parsed struct {
	info  fs.FileInfo
	skill *skill // nil if it cannot be used
}

// skills returns those on offer; of two with one category and name, the first.
func (l *library) skills() []*skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := map[string]parsed{}
	var skills []*skill
	files, cut := discover(l.folders)
	for _, file := range files {
		seen[file.dir] = l.parse(file.dir, file.category, file.info)
		skills = append(skills, seen[file.dir].skill)
	}
	if cut && !l.cut {
		slog.Warn("some skills may be missed, because their folders hold too many others; remove any link to a large tree", "limit", maxFolders)
	}
	l.known, l.cut = seen, cut
	if l.builtin {
		skills = append(skills, builtinSkills()...)
	}
	taken := map[string]bool{}
	return slices.DeleteFunc(skills, func(s *skill) bool {
		if s == nil || taken[s.id()] || !l.selects(s) {
			return true
		}
		taken[s.id()] = true
		return false
	})
}

// listed is skills without those that only the owner may start, unless it is the owner who asks.
func (l *library) listed(ctx context.Context) []*skill {
	byOwner := tools.CallerOf(ctx).Author == tools.Owner
	return slices.DeleteFunc(l.skills(), func(s *skill) bool { return s.ownerOnly && !byOwner })
}

func (l *library) parse(dir, category string, info fs.FileInfo) parsed {
	if old, ok := l.known[dir]; ok && old.info.ModTime().Equal(info.ModTime()) && old.info.Size() == info.Size() {
		return old
	}
	roots := []string{dir}
	// People link SKILL.md from their dotfiles. A link in a cloned folder must not open just any file.
	main := filepath.Join(dir, info.Name())
	if _, err := os.Readlink(main); err == nil {
		if target, err := filepath.EvalSymlinks(main); err == nil && strings.EqualFold(filepath.Ext(target), ".md") {
			roots = append(roots, target)
		}
	}
	s := &skill{category: category, dir: dir, main: info.Name(), files: guard.NewFiles(guard.Roots{Read: roots}, l.protected)}
	if err := s.describe(); err != nil {
		slog.Warn("a skill is left out", "file", main, "error", err)
		s = nil
	}
	return parsed{info, s}
}

// selects applies --patterns. A pattern with no category is for any.
func (l *library) selects(s *skill) bool {
	return len(l.patterns) == 0 || slices.ContainsFunc(l.patterns, func(pattern string) bool {
		category, name, ok := strings.Cut(strings.TrimSpace(pattern), ":")
		if !ok {
			category, name = "*", category
		}
		top, _, _ := strings.Cut(s.category, "/")
		return (tools.Match(category, s.category) || tools.Match(category, top)) && tools.Match(name, s.name)
	})
}
