package filesystem

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mcp-agent/runtime/sandbox/guard"
)

const (
	ignoreFile    = ".gitignore"
	maxIgnoreFile = 1 << 20
)

// ignoreRule is a line of a .gitignore.
type ignoreRule struct {
	// dir is the file's folder: absolute, with slashes, and with one at its end.
	dir  string
	glob string
	// anchored says that glob is for the path below dir, and not for a name at any depth.
	anchored, foldersOnly, negated bool
}

// ignoreRules are in order, and the last that matches decides.
type ignoreRules []ignoreRule

func folderPrefix(dir string) string { return strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/" }

// parseIgnore reads the .gitignore of an absolute folder.
func parseIgnore(dir, text string) (rules ignoreRules) {
	braces := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`) // git has no alternatives
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " ")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if strings.HasPrefix(glob, "#") {
			continue
		}
		rule := ignoreRule{dir: folderPrefix(dir)}
		glob, rule.negated = strings.CutPrefix(glob, "!")
		glob, rule.foldersOnly = strings.CutSuffix(glob, "/")
		rule.anchored = strings.Contains(glob, "/")
		if rule.glob = braces.Replace(strings.TrimPrefix(glob, "/")); strings.HasSuffix(rule.glob, "/**") {
			rule.glob += "/*" // all that is inside, and not the folder itself
		}
		if rule.glob != "" && doublestar.ValidatePattern(rule.glob) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// excludes takes an absolute path with slashes, below the folder of every rule.
func (rules ignoreRules) excludes(absolute string, isDir bool) bool {
	name := path.Base(absolute)
	for _, rule := range slices.Backward(rules) {
		subject := name
		if rule.anchored {
			subject = absolute[len(rule.dir):]
		}
		if (isDir || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}

// readIgnore returns the rules of an absolute folder. One that has none, or that is out of reach, gives none.
func readIgnore(files *guard.Files, dir string) ignoreRules {
	text, _ := files.ReadFile(filepath.Join(dir, ignoreFile), maxIgnoreFile)
	return parseIgnore(dir, string(text))
}

// ignoreRulesAt returns the rules for a search that begins in an absolute folder: its own, and those above it in its
// repository. A folder that is asked for by name is searched even if it is excluded, from above or by its own "*".
func ignoreRulesAt(files *guard.Files, top string) ignoreRules {
	below := []string{top}
	for dir := top; filepath.Dir(dir) != dir; {
		if _, err := files.Lstat(filepath.Join(dir, ".git")); !errors.Is(err, fs.ErrNotExist) {
			break // a repository's top, or beyond the roots
		}
		dir = filepath.Dir(dir)
		below = append(below, dir)
	}
	var rules ignoreRules
	for _, dir := range slices.Backward(below) {
		if rules.excludes(filepath.ToSlash(dir), true) {
			rules = nil
		}
		if own := readIgnore(files, dir); len(own) != 1 || own[0].glob != "*" {
			rules = append(rules, own...)
		}
	}
	return rules
}
