package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/engine"
)

// Draft loads code in place of the policy file, without saving it or putting it in force.
// A draft that is not the owner's own has no secrets in process.env, and no new imports but packages:
// its errors go back to whoever wrote it.
func (r *Runner) Draft(ctx context.Context, text string, owners bool) (*Program, error) {
	path, env := r.config.Get().PolicyFile(), r.config.Get().Policy.Env
	if err := r.vet(ctx, path, text, owners); err != nil {
		return nil, err
	}
	source, files, err := engine.Bundle(path, map[string]string{path: text})
	if !owners {
		if refusal := r.checkImports(files, path); refusal != nil {
			return nil, refusal
		}
		env = map[string]string{}
		for name := range r.config.Get().Policy.Env {
			env[name] = "(" + name + ")"
		}
	}
	if err != nil {
		return nil, err
	}
	return r.load(ctx, source, env)
}

// vet makes sure that bundling a draft cannot end the agent.
func (r *Runner) vet(ctx context.Context, path, text string, owners bool) error {
	if len(text) > config.MaxFileSize {
		return fmt.Errorf("%s is over the limit of 4 MiB", filepath.Base(path))
	}
	if owners {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	_, err := r.handlers.RunAlone(ctx, "draft:"+path, []byte(text), nil)
	if errors.Is(err, sandbox.ErrMemoryLimit) {
		return fmt.Errorf("%s is nested too deeply to be read: %w", filepath.Base(path), err)
	}
	return err
}

// checkImports admits own, the files that the saved policy imports, and packages from beside it.
func (r *Runner) checkImports(files []string, own ...string) error {
	path := r.config.Get().PolicyFile()
	_, known, _ := engine.Bundle(path, nil) // a broken policy has those that were read
	packages := filepath.Join(filepath.Dir(path), "node_modules") + string(filepath.Separator)
	for _, file := range files {
		if !slices.Contains(own, file) && !slices.Contains(known, file) && !strings.HasPrefix(file, packages) {
			return errors.New("a proposal may import only what the policy imports already, and installed packages; put the rest into the code itself")
		}
	}
	return nil
}

// Read returns the text of the policy or of its tests, which is "" if there is no such file.
func Read(path string) (string, error) {
	text, err := config.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// Diff shows the owner what a draft changes in a file.
func Diff(path, before, after string) string {
	name := filepath.Base(path)
	lines := func(text string) []byte { return []byte(strings.ReplaceAll(text, "\r\n", "\n")) }
	_, unified, _ := strings.Cut(string(diff.Diff(name, lines(before), name, lines(after))), "\n")
	return unified
}

// Save replaces the policy or its tests atomically.
func Save(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return guard.NewFiles(guard.Roots{Write: []string{filepath.Dir(path)}}, guard.Protected{}).Approved().WriteFile(path, []byte(text))
}
