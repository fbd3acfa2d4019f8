package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// draft loads the owner's texts in place of the files at their paths, without saving them or putting them in force.
func (r *Runner) draft(ctx context.Context, texts map[string]string) (*Program, error) {
	path, replace := r.config.Get().PolicyFile(), maps.Clone(texts)
	if _, changed := texts[path]; !changed && isAbsent(path) {
		replace[path] = ""
	}
	for file, text := range texts {
		if err := checkSize(file, text); err != nil {
			return nil, err
		}
	}
	source, files, err := engine.Bundle(path, replace)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(file string) bool { return !isAbsent(file) })
	if err := r.checkImported(added, files); err != nil {
		return nil, err
	}
	program, err := r.load(ctx, source, r.config.Get().Policy.Env)
	if err == nil {
		program.unsaved = replace
	}
	return program, err
}

// checkImported refuses a file that would be no part of the policy.
func (r *Runner) checkImported(files, imports []string) error {
	for _, file := range files {
		if !slices.Contains(imports, file) && file != r.TestFile() {
			return i18n.Errorf("the policy does not import %s; import it, or leave it out", filepath.Base(file))
		}
	}
	return nil
}

// Propose is draft for texts that are not the owner's, by their absolute paths. Errors go back to whoever wrote them, so
// the program has no secrets in process.env, and no new imports but those texts and packages. Its tests see them too.
func (r *Runner) Propose(ctx context.Context, texts map[string]string) (*Program, error) {
	path, proposed := r.config.Get().PolicyFile(), slices.Sorted(maps.Keys(texts))
	for _, file := range proposed {
		if err := r.vet(ctx, file, texts[file]); err != nil {
			return nil, err
		}
	}
	source, files, err := engine.Bundle(path, texts)
	if err = cmp.Or(r.checkImports(files, append(proposed, path)...), err); err != nil {
		return nil, err
	}
	if err := r.checkImported(proposed, files); err != nil {
		return nil, err
	}
	env := map[string]string{}
	for name := range r.config.Get().Policy.Env {
		env[name] = "(" + name + ")"
	}
	program, err := r.load(ctx, source, env)
	if err == nil {
		program.unsaved, program.proposed = texts, true
	}
	return program, err
}

func checkSize(path, text string) error {
	if len(text) > config.MaxFileSize {
		return fmt.Errorf("%s is over the limit of 4 MiB", filepath.Base(path))
	}
	return nil
}

// vet makes sure that bundling a proposed text cannot end the agent.
func (r *Runner) vet(ctx context.Context, path, text string) error {
	if err := checkSize(path, text); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	_, err := r.handlers.RunAlone(ctx, "draft:"+path, []byte(text), nil)
	if errors.Is(err, sandbox.ErrMemoryLimit) {
		return fmt.Errorf("%s is nested too deeply to be read: %w", filepath.Base(path), err)
	}
	return err
}

// Imports returns the files of the saved policy. A broken one has those that were read.
func (r *Runner) Imports() []string {
	_, files, _ := engine.Bundle(r.config.Get().PolicyFile(), nil)
	return files
}

// checkImports admits own, the files that the saved policy imports, and packages from beside it.
func (r *Runner) checkImports(files []string, own ...string) error {
	path := r.config.Get().PolicyFile()
	known := r.Imports()
	packages := filepath.Join(filepath.Dir(path), "node_modules") + string(filepath.Separator)
	for _, file := range files {
		if !slices.Contains(own, file) && !slices.Contains(known, file) && !strings.HasPrefix(file, packages) {
			return errors.New("a proposal may import only its own files, what the policy imports already, and installed packages")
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
func Diff(name, before, after string) string {
	lines := func(text string) []byte { return []byte(strings.ReplaceAll(text, "\r\n", "\n")) }
	_, unified, _ := strings.Cut(string(diff.Diff(name, lines(before), name, lines(after))), "\n")
	return unified
}
