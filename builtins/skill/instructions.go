package skill

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcp-agent/runtime/tools"
)

const (
	argumentsName = "$ARGUMENTS"
	listedFiles   = 50
	scriptHint    = "\n[Run its JavaScript in nodejs, not with a shell: process.argv = ['node', FULL_PATH, ...ARGS]; require('module').runMain()]"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}|\$ARGUMENTS(\[\d+\])?`)
})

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
	text := placeholder().ReplaceAllStringFunc(document.Body, func(found string) string {
		if !strings.HasPrefix(found, argumentsName) {
			return s.dir
		}
		return fillArguments(found, arguments)
	})
	files := s.otherFiles()
	if len(files) > 0 {
		text += fmt.Sprintf("\n\n[The skill's other files, in %s: %s]", s.dir, strings.Join(files, ", "))
	}
	if slices.ContainsFunc(files, func(name string) bool { return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts"}, path.Ext(name)) }) {
		text += scriptHint
	}
	return tools.Instructions{Skill: s.label(), Text: text}, err
}

// fillArguments gives the text for $ARGUMENTS, or the word for $ARGUMENTS[N]. With no arguments, the model sees the gap.
func fillArguments(found, arguments string) string {
	index, isWord := strings.CutPrefix(found, argumentsName+"[")
	if !isWord {
		return cmp.Or(arguments, found)
	}
	words := strings.Fields(arguments)
	if i, err := strconv.Atoi(strings.TrimSuffix(index, "]")); err == nil && i < len(words) {
		return words[i]
	}
	return found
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
