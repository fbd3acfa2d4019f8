package engine

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"mcp-agent/runtime/config"
	"mcp-agent/scripts/language"
	"mcp-agent/scripts/node"
)

// bundleName stands for the parts of a bundle that came from no file.
const bundleName = "bundle"

// Bundle joins a JavaScript or TypeScript file with the files and pure-JavaScript packages that it imports.
// It reads the disk, so it belongs in the parent. It returns the absolute paths of the files read, on failure too.
// Errors and stack traces name files relative to the first one's folder. replace, if not nil, gives the text to use
// for some absolute paths; those files need not exist.
func Bundle(path string, replace map[string]string) (Source, []string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Source{}, nil, err
	}
	b := &bundler{entry: path, replace: replace}
	if len(replace) > 0 {
		b.adjust = b.withUnsaved
	}
	return b.bundle()
}

// TryBundle is Bundle for one text without its imports, and needs no disk. Hostile code can exhaust esbuild's stack,
// or have it search every folder, so the parent bundles only what has passed this in a worker.
func TryBundle(path, text string) error {
	_, _, err := (&bundler{entry: path, replace: map[string]string{path: text}, alone: true}).bundle()
	return err
}

func (b *bundler) bundle() (Source, []string, error) {
	result := b.build(api.FormatIIFE, "(function () {")
	if len(result.Errors) > 0 {
		// Only this format allows await at the top level, and an async function costs each run a little more.
		result = b.build(api.FormatESModule, "(async function () {")
	}
	slices.Sort(b.files)
	files := slices.Compact(b.files)
	if len(result.Errors) > 0 {
		failure := buildError(result.Errors[0])
		if result.Errors[0].PluginName != "" || b.atImport(result.Errors[0].Location) {
			failure.Message = result.Errors[0].Text
		}
		failure.Frames = slices.DeleteFunc(failure.Frames, func(f Frame) bool { return f.File == bundleName })
		return Source{}, files, failure
	}
	var source Source
	for _, file := range result.OutputFiles {
		if filepath.Ext(file.Path) == ".map" {
			source.Map = string(file.Contents)
		} else {
			source.Code = string(file.Contents)
		}
	}
	return source, files, nil
}

type bundler struct {
	entry   string
	replace map[string]string
	alone   bool // it reads no other file
	// adjust, which may be nil, has the last word on esbuild's options.
	adjust func(*api.BuildOptions)

	mu         sync.Mutex
	files      []string
	specifiers []string // of every import
}

// atImport reports whether an error points at the quoted name of an import, which then could not be found.
func (b *bundler) atImport(place *api.Location) bool {
	if place == nil || place.Length < 2 || place.Column+place.Length > len(place.LineText) {
		return false
	}
	return slices.Contains(b.specifiers, place.LineText[place.Column+1:place.Column+place.Length-1])
}

func (b *bundler) build(format api.Format, opening string) api.BuildResult {
	folder := filepath.Dir(b.entry)
	var levels map[string]api.LogLevel
	if b.alone {
		levels = map[string]api.LogLevel{"empty-glob": api.LogLevelError} // in a confined worker every glob is empty
	}
	options := api.BuildOptions{
		LogOverride: levels,
		// Importing the file, rather than starting at it, drops its exports.
		Stdin:  &api.StdinOptions{Contents: `import "` + bundleName + `:entry"`, Sourcefile: bundleName},
		Bundle: true, Format: format, Platform: api.PlatformNeutral, MainFields: []string{"module", "main"},
		Conditions: []string{"node"}, // a portable build may give other results than Node does, such as plain bytes for a Buffer
		Supported:  language.UnsupportedSyntax(), Charset: api.CharsetUTF8, LegalComments: api.LegalCommentsNone,
		// Packages read these as they load, when there is no host to ask for the current folder.
		Define: map[string]string{"__dirname": `"."`, "__filename": `"./` + bundleName + `.js"`},
		Banner: map[string]string{"js": opening}, Footer: map[string]string{"js": "})"},
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
		AbsWorkingDir: folder, Outfile: filepath.Join(folder, bundleName+".js"), PreserveSymlinks: true,
		Plugins: []api.Plugin{{Name: "files", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: `.`}, b.resolve)
			build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "node"}, loadBuiltin)
			build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, b.load)
		}}},
	}
	if b.adjust != nil {
		b.adjust(&options)
	}
	return api.Build(options)
}

func (b *bundler) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if args.Path == bundleName+":entry" {
		return api.OnResolveResult{Path: b.entry}, nil
	}
	if name, builtin := node.Builtin(args.Path); builtin {
		return api.OnResolveResult{Path: name, Namespace: "node"}, nil
	}
	b.mu.Lock()
	b.specifiers = append(b.specifiers, args.Path)
	b.mu.Unlock()
	return api.OnResolveResult{External: b.alone}, nil
}

// loadBuiltin leaves one of Node's modules to the VM.
func loadBuiltin(args api.OnLoadArgs) (api.OnLoadResult, error) {
	code := "module.exports = globalThis.require(" + strconv.Quote("node:"+args.Path) + ")"
	return api.OnLoadResult{Contents: &code}, nil
}

func (b *bundler) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	b.mu.Lock()
	b.files = append(b.files, args.Path)
	b.mu.Unlock()
	if filepath.Ext(args.Path) == ".node" {
		return api.OnLoadResult{}, errNativeCode(args.Path)
	}
	text, replaced := b.replace[args.Path]
	if !replaced && b.alone {
		return api.OnLoadResult{}, errors.New("an import must name one file")
	} else if !replaced {
		if filepath.Ext(args.Path) == ".wasm" {
			return loadWasm(args.Path)
		}
		var err error
		if text, err = config.ReadText(args.Path); err != nil {
			return api.OnLoadResult{}, err
		}
	}
	return api.OnLoadResult{Contents: &text, Loader: api.LoaderDefault, ResolveDir: filepath.Dir(args.Path)}, nil
}
