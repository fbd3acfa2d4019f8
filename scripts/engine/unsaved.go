package engine

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// withUnsaved lets imports find the files of b.replace that are not on disk yet, and lets those import from a folder
// that is not either. esbuild's own resolver knows only the disk.
func (b *bundler) withUnsaved(options *api.BuildOptions) {
	options.Plugins = append(options.Plugins, api.Plugin{Name: "unsaved", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `.`, Namespace: "file"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			specifier := args.Path
			if strings.HasPrefix(specifier, ".") {
				specifier = filepath.Join(args.ResolveDir, specifier)
				if path := b.findUnsaved(specifier); path != "" {
					return api.OnResolveResult{Path: path}, nil
				}
			}
			if _, replaced := b.replace[args.Importer]; !replaced || exists(args.ResolveDir) {
				return api.OnResolveResult{}, nil
			}
			found := build.Resolve(specifier, api.ResolveOptions{ResolveDir: filepath.Dir(b.entry), Kind: args.Kind})
			return api.OnResolveResult{Path: found.Path, Namespace: found.Namespace, External: found.External}, nil
		})
	}})
}

// findUnsaved tries the names that esbuild would, in its order, so that the import means the same once all is saved.
func (b *bundler) findUnsaved(base string) string {
	for _, path := range []string{
		base, base + ".ts", base + ".js", base + ".json", strings.TrimSuffix(base, ".js") + ".ts", filepath.Join(base, "index.ts"), filepath.Join(base, "index.js"),
	} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return ""
		}
		if _, replaced := b.replace[path]; replaced {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
