package wasm

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/policy"
)

// listedFiles bounds how many files of a script's own folder are listed.
const listedFiles = 200

// Editor is the owner's way to change or add a script from a page. Its methods take the unsaved texts by their paths from
// the plugins folder, and read all other files from the disk.
type Editor struct {
	author author
	source source
	// importable admits the files that the script may import.
	importable *guard.Files
	print      func(line string)
}

// Scripts returns the file names of the plugins that are scripts and switched on.
func (f *Folder) Scripts() (names []string) {
	for _, status := range f.Plugins() {
		if isScript(status.Path) && status.Settings.Enabled {
			names = append(names, filepath.Base(status.Path))
		}
	}
	return names
}

// Editor returns that of a script, which need not exist yet. print gets what its trials print.
func (f *Folder) Editor(file string, editConfig EditConfig, print func(line string)) (Editor, error) {
	a := author{f, editConfig}
	s, err := a.scriptIn(file)
	if err != nil {
		return Editor{}, err
	}
	return Editor{a, s, f.newImportRules(s).files, print}, nil
}

func (e Editor) name(path string) string {
	name, _ := filepath.Rel(e.author.dir, path) // it is in there
	return filepath.ToSlash(name)
}

func (e Editor) path(name string) (string, error) {
	path := filepath.Join(e.author.dir, name)
	if path == e.source.module || path == e.source.testFile() {
		return path, nil
	}
	if !filepath.IsLocal(name) || !holds(e.source.ownFolder(), filepath.Dir(path)) || !slices.Contains(policy.SourceExtensions, filepath.Ext(name)) {
		return "", i18n.Errorf("name a file in %s/ that ends in one of %s", e.source.name, strings.Join(policy.SourceExtensions, " "))
	}
	if _, err := os.Lstat(path); err == nil {
		_, err = policy.ReadSource(e.importable, path)
		return path, err
	}
	_, err := e.importable.Locate(path, guard.Read)
	return path, err
}

// Files names the script, the source files in its own folder, and its tests. The first and the last need not exist.
func (e Editor) Files() []string {
	names := []string{e.name(e.source.module)}
	_ = filepath.WalkDir(e.source.ownFolder(), func(path string, entry fs.DirEntry, err error) error { // it need not exist
		switch {
		case err != nil || len(names) > listedFiles:
			return fs.SkipAll
		case entry.IsDir() && entry.Name() == packagesFolder:
			return fs.SkipDir
		}
		if _, err := e.path(e.name(path)); err == nil {
			names = append(names, e.name(path))
		}
		return nil
	})
	return append(names, e.name(e.source.testFile()))
}

// Read returns "" for a file that may be added.
func (e Editor) Read(name string) (string, error) {
	path, err := e.path(name)
	if err != nil {
		return "", err
	}
	return policy.Read(path)
}

// Problem is why the saved script is not the version in use, or nil.
func (e Editor) Problem() error {
	if err := e.author.failure(e.source.name); !errors.Is(err, errNoSuchPlugin) {
		return err
	}
	return nil
}

func (e Editor) rehearse(ctx context.Context, texts map[string]string) (*rehearsal, error) {
	unsaved, err := policy.ByPath(texts, e.path)
	if err != nil {
		return nil, err
	}
	code, err := textOf(e.source.module, unsaved)
	if err != nil {
		return nil, err
	}
	return e.author.rehearse(ctx, e.source, []byte(code), unsaved, e.author.config.Get().Plugin(e.source.name), e.print)
}

func textOf(path string, unsaved map[string]string) (string, error) {
	if text, changed := unsaved[path]; changed {
		return text, nil
	}
	return policy.Read(path)
}

// Check loads the script, and names its tools and handlers.
func (e Editor) Check(ctx context.Context, texts map[string]string) ([]string, error) {
	r, err := e.rehearse(ctx, texts)
	if err != nil {
		return nil, err
	}
	return r.offers(), nil
}

// Test runs the tests as `plugin test` does.
func (e Editor) Test(ctx context.Context, texts map[string]string) ([]policy.TestResult, error) {
	r, err := e.rehearse(ctx, texts)
	if err != nil {
		return nil, err
	}
	tests, err := textOf(e.source.testFile(), r.unsaved)
	if err != nil {
		return nil, err
	}
	return r.test(ctx, tests)
}

// Save puts the texts in force, and moves the script's pin along. It saves nothing if they would not load, or if the pin
// would then cover a change that was made elsewhere.
func (e Editor) Save(ctx context.Context, texts map[string]string) error {
	cfg, name := e.author.config.Get(), e.source.name
	if settings := cfg.Plugin(name); settings.SHA256 != "" {
		hash, err := Hash(ctx, cfg, name)
		if err = errors.Join(err, checkPin(name, settings, hash)); err != nil {
			return err
		}
	}
	r, err := e.rehearse(ctx, texts)
	if err != nil {
		return err
	}
	return e.author.install(ctx, e.source, r.unsaved, &Grants{})
}
