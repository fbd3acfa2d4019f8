package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
)

// SourceExtensions are the endings of the files that a policy or a plugin can be given to import.
var SourceExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".json"}

// Files are those of the policy that the model and the pages may read and replace: its own file, its tests, and what it
// imports from its folder. Each has a name, which is its path from there.
type Files struct {
	Runner    *Runner
	Protected guard.Protected
}

// Main is the path of the policy's own file.
func (f Files) Main() string { return f.Runner.config.Get().PolicyFile() }

func (f Files) dir() string { return filepath.Dir(f.Main()) }

// Name returns the name of a path.
func (f Files) Name(path string) string {
	name, _ := filepath.Rel(f.dir(), path) // on another drive it has none, and is never shown
	return filepath.ToSlash(name)
}

// Modules returns the owner's own files that the saved policy imports.
func (f Files) Modules() []string { return f.modulesAmong(f.Runner.Imports()) }

func (f Files) modulesAmong(imports []string) []string {
	return slices.DeleteFunc(slices.Clone(imports), func(path string) bool { return path == f.Main() || inPackage(f.Name(path)) })
}

func inPackage(name string) bool {
	return slices.Contains(strings.Split(strings.ToLower(name), "/"), "node_modules")
}

// ReadModule refuses a secret, and a file outside the policy's folder.
func (f Files) ReadModule(path string) (string, error) {
	return ReadSource(guard.NewFiles(guard.Roots{Read: []string{f.dir()}}, f.Protected), path)
}

// ReadSource returns the text of a file that files admits.
func ReadSource(files *guard.Files, path string) (string, error) {
	file, _, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := config.DecodeText(path, file)
	if err == nil && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
		err = errors.New("it is not text")
	}
	return text, err
}

// Path returns where a name is, if that is one of the Files or may become one. modules are the Modules.
func (f Files) Path(name string, modules []string) (string, error) {
	path := filepath.Join(f.dir(), name)
	if path == f.Main() || path == f.Runner.TestFile() {
		return path, nil
	}
	if !filepath.IsLocal(name) || inPackage(f.Name(path)) || !slices.Contains(SourceExtensions, filepath.Ext(name)) {
		return "", i18n.Errorf("name a file in the policy's folder, outside node_modules, that ends in one of %s", strings.Join(SourceExtensions, " "))
	}
	if slices.Contains(modules, path) {
		_, err := f.ReadModule(path)
		return path, err
	}
	files := guard.NewFiles(guard.Roots{Write: []string{f.dir()}}, f.Protected)
	place, err := files.Locate(path, guard.Write)
	if _, statErr := os.Lstat(path); err == nil && (statErr == nil || place.Guarded || files.IsSecret(path, guard.Write)) {
		err = i18n.Errorf("that name is taken or protected, and is no part of the policy; choose another")
	}
	return path, err
}

// SaveAll saves texts by their paths. main comes last, since a change to that is what makes the agent look for new imports.
func SaveAll(texts map[string]string, main string) error {
	for path, text := range texts {
		if path == main {
			continue
		}
		if err := save(path, text); err != nil {
			return err
		}
	}
	if text, changed := texts[main]; changed {
		return save(main, text)
	}
	return nil
}

// save replaces a file atomically.
func save(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return guard.NewFiles(guard.Roots{Write: []string{filepath.Dir(path)}}, guard.Protected{}).Approved().WriteFile(path, []byte(text))
}

// ByPath gives each text the path that locate finds for its name.
func ByPath(texts map[string]string, locate func(name string) (string, error)) (map[string]string, error) {
	byPath := map[string]string{}
	for name, text := range texts {
		path, err := locate(name)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		byPath[path] = text
	}
	return byPath, nil
}
