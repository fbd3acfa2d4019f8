package skill

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/tools"
)

const (
	listedFiles = 50
	scriptHint  = "\n[Run its JavaScript in nodejs, not with a shell: process.argv = ['node', FULL_PATH, ...ARGS]; require('module').runMain()]"
)

// offered describes the skills to the chats and to scripts.
func (l *library) offered() (offered []tools.Skill) {
	for _, s := range l.skills() {
		one := tools.Skill{ID: s.id(), Description: s.description, Instructions: s.instructions}
		if s.files != nil {
			one.Dir = s.dir
		}
		if !s.modelOnly {
			one.Commands = slices.Compact([]string{commandWord(s.name), commandWord(filepath.Base(s.dir))})
		}
		offered = append(offered, one)
	}
	return offered
}

func commandWord(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "-")) }

// instructions fills in the placeholders of skills that were written for other agents, and lists the other files.
func (s *skill) instructions(arguments string) (tools.Instructions, error) {
	document, err := s.document()
	placeholders := []string{"${CLAUDE_SKILL_DIR}", s.dir, "{baseDir}", s.dir}
	if arguments != "" {
		placeholders = append(placeholders, "$ARGUMENTS", arguments)
	}
	text := strings.NewReplacer(placeholders...).Replace(document.Body)
	files := s.otherFiles()
	if len(files) > 0 {
		text += fmt.Sprintf("\n\n[The skill's other files, in %s: %s]", s.dir, strings.Join(files, ", "))
	}
	if slices.ContainsFunc(files, func(name string) bool { return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts"}, path.Ext(name)) }) {
		text += scriptHint
	}
	return tools.Instructions{Skill: s.label(), Text: text}, err
}

func (s *skill) otherFiles() (names []string) {
	if s.files == nil {
		return nil
	}
	_ = fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == "." || name == s.main:
		case len(names) == listedFiles:
			names = append(names, "and more")
			return fs.SkipAll
		case passedOver(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !passedOver(entry.Name()) && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names
}
