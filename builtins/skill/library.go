package skill

import (
	"cmp"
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
	for _, folder := range l.folders {
		skills = append(skills, l.scan(folder, "", seen)...)
	}
	l.known = seen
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

// scan reads a folder of skills, whose other folders are categories unless it is one itself.
func (l *library) scan(folder, category string, seen map[string]parsed) (skills []*skill) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() || passedOver(entry.Name()) {
			continue
		}
		dir := filepath.Join(folder, entry.Name())
		if info := mainFile(dir); info != nil {
			seen[dir] = l.parse(dir, cmp.Or(category, defaultCategory), info)
			skills = append(skills, seen[dir].skill)
		} else if category == "" {
			skills = append(skills, l.scan(dir, entry.Name(), seen)...)
		}
	}
	return skills
}

func passedOver(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == "__MACOSX" || name == "__pycache__"
}

func mainFile(dir string) fs.FileInfo {
	for _, name := range []string{"SKILL.md", "skill.md", "Skill.md", "SKILL.MD"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return info
		}
	}
	return nil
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
		return tools.Match(category, s.category) && tools.Match(name, s.name)
	})
}
