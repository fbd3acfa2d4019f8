package wasm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/scripts/policy"
)

// rehearsal is a script that is loaded for its tests, and is not in force.
type rehearsal struct {
	folder   *Folder
	source   source
	settings config.Plugin
	bundle   bundle
	manifest *Manifest
	// unsaved has the texts that stand for files, by their paths.
	unsaved map[string]string
	// print gets the lines that the plugin and its tests print.
	print func(line string)
}

// testWorld is set in the Folder of one test.
type testWorld struct {
	policy.World
	print func(line string)
}

// testFile returns the script's test file, or the place for one.
func (s source) testFile() string {
	stem := filepath.Join(filepath.Dir(s.module), s.name+".test")
	for _, extension := range Extensions[1:] {
		if _, err := os.Stat(stem + extension); err == nil {
			return stem + extension
		}
	}
	return stem + filepath.Ext(s.module)
}

// rehearse loads a script's text. It keeps the grants of settings that a test can script, and so gets no files.
func (f *Folder) rehearse(ctx context.Context, s source, file []byte, unsaved map[string]string, settings config.Plugin, print func(string)) (r *rehearsal, err error) {
	settings.Read, settings.Write, settings.SHA256 = nil, nil, ""
	r = &rehearsal{folder: f, source: s, settings: settings, unsaved: unsaved, print: print}
	if r.bundle, err = f.bundleText(ctx, s, file, unsaved); err != nil {
		return nil, err
	}
	world := r.folderIn(policy.World{})
	defer world.Close()
	r.manifest, err = world.describeScript(ctx, s, r.bundle, settings)
	return r, err
}

func (r *rehearsal) folderIn(world policy.World) *Folder {
	f := newFolder(r.folder.life, Options{Config: r.folder.config, Hub: world.Hub, Queue: world.Queue})
	f.test = &testWorld{world, r.print}
	return f
}

// offers names the tools and handlers.
func (r *rehearsal) offers() (names []string) {
	for _, tool := range r.manifest.Tools {
		names = append(names, r.source.name+"."+tool.Name)
	}
	for _, subscription := range r.manifest.Subscriptions {
		names = append(names, run.Source{}.HandlerName(subscription))
	}
	return names
}

// test runs each test of the text in a world of its own.
func (r *rehearsal) test(ctx context.Context, text string) ([]policy.TestResult, error) {
	path := r.source.testFile()
	entry, code := policy.TestEntry(path)
	tests, _, err := r.folder.newImportRules(r.source).bundle(ctx, entry, overlay(r.unsaved, map[string]string{entry: code, path: text}))
	if err != nil {
		return nil, fmt.Errorf("%s is broken: %w", path, err)
	}
	runner := policy.NewRunner(r.folder.config, r.print)
	defer runner.Close()
	return runner.TestPlugin(ctx, policy.Subject{Source: sourceName(r.source.name), Mount: r.mount}, path, tests)
}

func (r *rehearsal) mount(world policy.World) (unmount func(), err error) {
	f := r.folderIn(world)
	p := f.newPlugin(r.source, r.manifest, r.settings)
	p.script = p.newScript(r.bundle.source)
	world.Hub.Set(p.server(r.manifest.Tools))
	return func() {
		p.retire(nil)
		f.Close()
	}, world.Queue.SetSource(p.sourceWithCode())
}

// Tested lists the scripts that have a test file.
func Tested(c *config.Config) ([]string, error) {
	sources, err := listSources(Dir(c))
	maps.DeleteFunc(sources, func(_ string, s source) bool {
		_, err := os.Stat(s.testFile())
		return err != nil || !isScript(s.module)
	})
	return slices.Sorted(maps.Keys(sources)), err
}

// Test runs a script's tests under its grants, with a fake clock, and scripted tools, pages and model. It keeps nothing.
func Test(ctx context.Context, c *config.Config, name string, print func(line string)) ([]policy.TestResult, error) {
	s, err := findSource(c, name)
	if err != nil {
		return nil, err
	}
	if !isScript(s.module) {
		return nil, fmt.Errorf("%s is not a script: test it with its own language's tools", s.module)
	}
	tests, err := config.ReadText(s.testFile())
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %s does not exist", policy.ErrNoTests, s.testFile())
	}
	file, fileErr := readFile(s.module)
	if err = errors.Join(err, fileErr); err != nil {
		return nil, err
	}
	f := newFolder(ctx, Options{Config: config.NewLive(c)})
	defer f.Close()
	r, err := f.rehearse(ctx, s, file, nil, c.Plugin(name), print)
	if err != nil {
		return nil, fmt.Errorf("%s is broken: %w", s.module, err)
	}
	return r.test(ctx, tests)
}
