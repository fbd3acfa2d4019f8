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
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/policy"
)

const maxFiles = 100

var sourceExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".json"}

type proposal struct {
	Code  *string
	Tests string
	Files map[string]string
}

func (s server) dir() string { return filepath.Dir(s.config.PolicyFile()) }

// name is how the model knows a file.
func (s server) name(path string) string {
	name, _ := filepath.Rel(s.dir(), path) // on another drive it has none, and is never shown
	return filepath.ToSlash(name)
}

// modules returns the owner's own files that the saved policy imports.
func (s server) modules() []string {
	return slices.DeleteFunc(s.live.Runner.Imports(), func(path string) bool { return path == s.config.PolicyFile() || inPackage(s.name(path)) })
}

func inPackage(name string) bool {
	return slices.Contains(strings.Split(strings.ToLower(name), "/"), "node_modules")
}

// readModule refuses a secret, and a file outside the policy's folder.
func (s server) readModule(path string) (string, error) {
	file, _, err := guard.NewFiles(guard.Roots{Read: []string{s.dir()}}, s.protected).Open(path)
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

// changedFiles returns the text that a proposal gives each path.
func (s server) changedFiles(proposed proposal) (map[string]string, error) {
	if len(proposed.Files) > maxFiles {
		return nil, fmt.Errorf("a proposal may have %d files", maxFiles)
	}
	files, modules := map[string]string{}, s.modules()
	for name, text := range proposed.Files {
		path := filepath.Join(s.dir(), name)
		if path != s.config.PolicyFile() && path != s.live.Runner.TestFile() {
			if err := s.checkModule(name, slices.Contains(modules, path)); err != nil {
				return nil, fmt.Errorf("%q cannot be proposed: %w", name, err)
			}
		}
		files[path] = text
	}
	if proposed.Code != nil {
		files[s.config.PolicyFile()] = *proposed.Code
	}
	if proposed.Tests != "" {
		files[s.live.Runner.TestFile()] = proposed.Tests
	}
	if len(files) == 0 {
		return nil, errors.New("give code, tests or files")
	}
	return files, nil
}

// checkModule admits a file that the policy imports already, and a new one in a place that means nothing else to the agent.
func (s server) checkModule(name string, imported bool) error {
	path := filepath.Join(s.dir(), name)
	if !filepath.IsLocal(name) || inPackage(s.name(path)) || !slices.Contains(sourceExtensions, filepath.Ext(name)) {
		return fmt.Errorf("name a file in the policy's folder, outside node_modules, that ends in one of %s", strings.Join(sourceExtensions, " "))
	}
	if imported {
		_, err := s.readModule(path)
		return err
	}
	files := guard.NewFiles(guard.Roots{Write: []string{s.dir()}}, s.protected)
	place, err := files.Locate(path, guard.Write)
	if _, statErr := os.Lstat(path); err == nil && (statErr == nil || place.Guarded || files.IsSecret(path, guard.Write)) {
		err = errors.New("that name is taken or protected, and is no part of the policy; choose another")
	}
	return err
}

// write saves the policy's own file last, since a change to that is what makes the agent look for new imports.
func (s server) write(files map[string]string) error {
	for path, text := range files {
		if path == s.config.PolicyFile() {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := policy.Save(path, text); err != nil {
			return err
		}
	}
	if text, changed := files[s.config.PolicyFile()]; changed {
		return policy.Save(s.config.PolicyFile(), text)
	}
	return nil
}
