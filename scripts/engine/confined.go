package engine

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"

	"mcp-agent/runtime/config"
)

// Confinement bounds what a bundle may be made of.
type Confinement struct {
	// Entry is the first file's absolute path. Texts stand for the files at their paths, and must have that one.
	Entry string
	Texts map[string]string
	// Packages is the node_modules folder.
	Packages string
	// Spelling is asked about each import that is a path, before anything is looked up, so that a refusal does not tell
	// whether the file exists. Admit is asked about each file before it is read. Both are called from several goroutines.
	Spelling, Admit func(path string) error `json:"-"`
}

// noSourceMap is a last comment for each kind of file in which esbuild would follow one to a source map, wherever that is.
func noSourceMap(path string) string {
	const comment = "# sourceMappingURL=data:application/json,{}"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return "\n//" + comment
	case ".css":
		return "\n/*" + comment + " */"
	}
	return ""
}

// BundleConfined is Bundle for code that is not trusted. It follows no tsconfig.json and no source map, and belongs in a
// worker: see TryBundle. It returns the SHA-256 of each file that the bundle depends on, by its absolute path.
func BundleConfined(c Confinement) (Source, map[string]string, error) {
	b := &confinedBundler{Confinement: c, bundler: bundler{entry: c.Entry, replace: c.Texts}, sums: map[string]string{}}
	b.adjust = func(options *api.BuildOptions) {
		options.TsconfigRaw = "{}"
		options.Loader = map[string]api.Loader{filepath.Ext(c.Entry): api.LoaderJS} // which may be in capitals
		if strings.EqualFold(filepath.Ext(c.Entry), ".ts") {
			options.Loader[filepath.Ext(c.Entry)] = api.LoaderTS
		}
		options.NodePaths = []string{c.Packages} // a confined worker cannot list the folder above it
		options.Plugins = append([]api.Plugin{{Name: "confinement", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: `.`, Namespace: "file"}, b.checkSpelling)
			build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, b.loadAdmitted)
		}}}, options.Plugins...)
		if len(c.Texts) > 1 {
			b.withUnsaved(options)
		}
	}
	source, files, err := b.bundle()
	if err == nil {
		b.sumManifests(files)
	}
	return source, b.sums, err
}

type confinedBundler struct {
	Confinement
	bundler

	summing sync.Mutex
	sums    map[string]string
}

func (b *confinedBundler) checkSpelling(args api.OnResolveArgs) (api.OnResolveResult, error) {
	path := filepath.FromSlash(args.Path)
	switch {
	case filepath.IsAbs(path):
	case strings.HasPrefix(args.Path, "."):
		path = filepath.Join(args.ResolveDir, path)
	default:
		path = filepath.Join(b.Packages, path)
	}
	if _, given := b.Texts[path]; given {
		return api.OnResolveResult{Path: path}, nil
	}
	return api.OnResolveResult{}, b.Spelling(path)
}

func (b *confinedBundler) loadAdmitted(args api.OnLoadArgs) (api.OnLoadResult, error) {
	if _, given := b.Texts[args.Path]; !given {
		if err := b.Admit(args.Path); err != nil {
			return api.OnLoadResult{}, err
		}
	}
	result, err := b.load(args)
	if err != nil {
		return result, err
	}
	// Old packages have such bytes in their comments, and Node takes them.
	inPackage := strings.Contains(filepath.ToSlash(args.Path), "/node_modules/")
	if !inPackage && args.With["type"] != "bytes" && !utf8.ValidString(*result.Contents) {
		return api.OnLoadResult{}, NotUTF8(args.Path)
	}
	b.sum(args.Path, *result.Contents)
	if args.With["type"] == "" && strings.Contains(*result.Contents, "sourceMappingURL") {
		result.Contents = new(*result.Contents + noSourceMap(args.Path))
	}
	return result, nil
}

// NotUTF8 is the error for a source file in an old encoding, whose strings would be garbled without a word.
func NotUTF8(path string) error {
	return fmt.Errorf("%s is not in UTF-8; save it again with that encoding", filepath.Base(path))
}

func (b *confinedBundler) sum(path, text string) {
	b.summing.Lock()
	defer b.summing.Unlock()
	b.sums[path] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// sumManifests adds each package.json above the files, since those decide what an import means.
func (b *confinedBundler) sumManifests(files []string) {
	seen := map[string]bool{}
	for _, file := range files {
		for dir := filepath.Dir(file); !seen[dir] && b.Spelling(dir) == nil; dir = filepath.Dir(dir) {
			seen[dir] = true
			manifest := filepath.Join(dir, "package.json")
			if _, summed := b.sums[manifest]; summed || b.Admit(manifest) != nil {
				continue
			}
			if text, err := config.ReadText(manifest); err == nil {
				b.sum(manifest, text)
			}
		}
	}
}
