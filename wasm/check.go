package wasm

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// Survey loads the plugins without publishing them or granting anything. It tries the broken ones again.
func Survey(ctx context.Context, c *config.Config) ([]Status, error) {
	f := newFolder(ctx, Options{Config: config.NewLive(c), Hub: tools.NewHub(tools.Rules{}, nil)})
	defer f.Close()
	f.report = func(string, error, bool) {}
	f.index = f.cache.readIndex()
	for name, known := range f.index {
		known.Failed = time.Time{}
		f.index[name] = known
	}
	f.Refresh()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return f.Plugins(), f.dirError
}

// Server lists the tools of a surveyed plugin, which must not be called. Its Err is set if no version has loaded.
func (s Status) Server() tools.Server {
	if s.Manifest == nil {
		return tools.Server{Name: s.Name, Err: s.Err}
	}
	p := &plugin{name: s.Name, manifest: s.Manifest, settings: s.Settings}
	return p.server(s.Manifest.Tools)
}

// FailingCalls names the lines of a script that call a tool which the hub certainly lacks, or which it is not granted.
func (s Status) FailingCalls(hub *tools.Hub) (warnings []string) {
	if s.Manifest == nil {
		return nil
	}
	for _, call := range s.Manifest.ToolCalls {
		if err := hub.Lacks(call.Name); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s:%d: %v", call.File, call.Line, err))
		} else if !tools.MatchAny(s.Settings.Tools, call.Name) {
			p := plugin{name: s.Name}
			warnings = append(warnings, fmt.Sprintf("%s:%d: %s is not granted; %s", call.File, call.Line, call.Name, p.needs("tools", call.Name)))
		}
	}
	return warnings
}

// Check returns an error for each surveyed plugin that does not load, and warnings about what the config names in vain.
func Check(c *config.Config, plugins []Status) (warnings []string, problems []error) {
	for _, p := range plugins {
		if p.Err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", p.Path, p.Err))
		}
		if p.Manifest != nil {
			warnings = append(warnings, deafHandlers(p.Name, p.Manifest, p.Settings)...)
		}
		for _, path := range slices.Concat(p.Settings.Read, p.Settings.Write) {
			if _, err := os.Stat(path); err != nil {
				warnings = append(warnings, fmt.Sprintf("[plugins.%s] grants %s, which does not exist", p.Name, path))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Plugins)) {
		if c.Plugins[name].Enabled && !slices.ContainsFunc(plugins, func(p Status) bool { return p.Name == name }) {
			warnings = append(warnings, fmt.Sprintf("the config has [plugins.%s], but there is no %s, .js or .ts", name, filepath.Join(Dir(c), name+".wasm")))
		}
	}
	return warnings, problems
}

// Inspect shows what any file would offer as a plugin. It grants nothing and keeps nothing.
// The imports of a module that compiles are returned even if it cannot be a plugin.
func Inspect(ctx context.Context, path string) (manifest *Manifest, imports []string, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	found, err := inspect(ctx, source{name: name, module: path, packages: nearestPackages(path)}, config.DefaultPlugin())
	return found.manifest, found.imports, err
}

// inspect examines a source, with the sidecar beside it, and a cache that it then deletes.
func inspect(ctx context.Context, s source, settings config.Plugin) (examined, error) {
	temp, err := os.MkdirTemp("", "mcp-agent-inspect")
	if err != nil {
		return examined{}, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	f := newFolder(ctx, Options{Config: config.NewLive(&config.Config{Dir: temp, StateDir: temp})})
	defer f.Close()
	sidecar := filepath.Join(filepath.Dir(s.module), s.name+".toml")
	if _, err := os.Stat(sidecar); err == nil {
		s.sidecar = sidecar
	}
	return f.examine(ctx, s, settings)
}

// nearestPackages is the first node_modules above a file that need not be in an agent's folder.
func nearestPackages(path string) string {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		packages := filepath.Join(dir, packagesFolder)
		if _, err := os.Stat(packages); err == nil || dir == filepath.Dir(dir) {
			return packages
		}
	}
}

// CheckUnused refuses a name for a new plugin that a server or another plugin has.
func CheckUnused(c *config.Config, name string) error {
	sources, err := listSources(Dir(c))
	switch {
	case hasServer(c, name):
		return fmt.Errorf("there is already a server named %s; choose another name", name)
	case namesake(sources, name).module != "":
		return fmt.Errorf("%s already exists; choose another name", namesake(sources, name).module)
	}
	return err
}

// Hash returns the SHA-256 that a pin holds: that of a plugin's file, or of a script with all that it imports.
func Hash(ctx context.Context, c *config.Config, name string) (hash string, err error) {
	s, err := findSource(c, name)
	if err != nil {
		return "", err
	}
	if isScript(s.module) {
		f := newFolder(ctx, Options{Config: config.NewLive(c)})
		defer f.Close()
		var b bundle
		b, err = f.bundleFile(ctx, s)
		hash = b.hash
	} else {
		var m module
		m, err = readModule(s.module)
		hash = m.hash
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.module, err)
	}
	return hash, nil
}
