package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/engine"
	"mcp-agent/scripts/policy"
)

const packagesFolder = "node_modules"

// bundle is a script with all that it imports.
type bundle struct {
	source engine.Source
	// hash is what a pin holds. It is that of the file, unless that imports others, and does not depend on the bundler.
	hash string
	// imports names its own further files, and its packages.
	imports []string
	// watched is set after a failure too.
	watched watchList
}

// ownFolder is where a script's other files are.
func (s source) ownFolder() string { return filepath.Join(filepath.Dir(s.module), s.name) }

func (f *Folder) bundleFile(ctx context.Context, s source) (bundle, error) {
	file, err := readFile(s.module)
	if err != nil {
		return bundle{}, err
	}
	return f.bundleText(ctx, s, file, nil)
}

// bundleText bundles a script whose file has, or would have, this content. unsaved stands for other files, by their paths.
func (f *Folder) bundleText(ctx context.Context, s source, file []byte, unsaved map[string]string) (b bundle, err error) {
	text, err := config.DecodeText(s.module, bytes.NewReader(file))
	if err == nil && !utf8.ValidString(text) {
		err = engine.NotUTF8(s.module)
	}
	if err != nil {
		return b, err
	}
	within := f.newImportRules(s)
	source, sums, err := within.bundle(ctx, s.module, overlay(unsaved, map[string]string{s.module: text}))
	b = bundle{source: source, hash: digest(file), watched: newWatchList(within.stamps)}
	if delete(sums, s.module); err != nil || len(sums) == 0 {
		return b, err
	}
	var listing []string
	for path, sum := range sums {
		name, _ := filepath.Rel(filepath.Dir(s.module), path) // both are absolute
		name = filepath.ToSlash(name)
		listing, b.imports = append(listing, sum+"  "+name), append(b.imports, importName(name))
	}
	slices.Sort(listing)
	b.hash = digest([]byte(b.hash + "\n" + strings.Join(listing, "\n")))
	b.imports = slices.Compact(slices.Sorted(slices.Values(b.imports)))
	return b, nil
}

// overlay returns the texts of both, with those of top where both have one.
func overlay(base, top map[string]string) map[string]string {
	texts := map[string]string{}
	maps.Copy(texts, base)
	maps.Copy(texts, top)
	return texts
}

// importName is the package that a file belongs to, or else its path.
func importName(path string) string {
	const mark = "/" + packagesFolder + "/"
	at := strings.LastIndex(path, mark)
	if at < 0 {
		return "./" + path
	}
	parts := strings.Split(path[at+len(mark):], "/")
	if strings.HasPrefix(parts[0], "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// importRules hold a script to its own folder and the packages. They judge where a path really leads, and note what
// the bundler has looked at.
type importRules struct {
	source
	// folders are the real ones that may be read, and need not exist.
	folders []string
	files   *guard.Files

	mu     sync.Mutex
	stamps map[string]string
}

func (f *Folder) newImportRules(s source) *importRules {
	r := &importRules{source: s, folders: packageFolders(s.packages, filepath.Dir(s.module)), stamps: map[string]string{}}
	if info, err := os.Lstat(s.ownFolder()); err != nil || info.IsDir() { // a link could lead anywhere
		r.folders = append(r.folders, s.ownFolder())
	}
	c := f.config.Get()
	r.files = guard.NewFiles(guard.Roots{Read: r.folders}, guard.Protected{Hidden: []string{c.File, c.EnvFile(), c.StateDir}})
	r.folders = r.files.Roots()
	return r
}

// packageFolders returns dir, and each other node_modules into which its packages link, unless that holds the plugins.
// A link to anywhere else may have come with a package, and leads to no package.
func packageFolders(dir, plugins string) (folders []string) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	folders = []string{dir}
	plugins, _ = filepath.EvalSymlinks(plugins) // there may be no such folder yet
	follow := func(dir string, entry fs.DirEntry) {
		if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) == 0 { // Windows' junctions are irregular
			return
		}
		target, err := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
		home := filepath.Dir(target)
		if strings.HasPrefix(filepath.Base(home), "@") {
			home = filepath.Dir(home)
		}
		if err == nil && filepath.Base(home) == packagesFolder && !holds(home, plugins) && !slices.Contains(folders, home) {
			folders = append(folders, home)
		}
	}
	for _, entry := range entries {
		if follow(dir, entry); strings.HasPrefix(entry.Name(), "@") {
			scope := filepath.Join(dir, entry.Name())
			scoped, _ := os.ReadDir(scope) // one that cannot be read has nothing to import
			for _, entry := range scoped {
				follow(scope, entry)
			}
		}
	}
	return folders
}

func holds(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

func (r *importRules) bundle(ctx context.Context, entry string, texts map[string]string) (engine.Source, map[string]string, error) {
	confinement := engine.Confinement{Entry: entry, Texts: texts, Packages: r.packages, Spelling: r.spelling, Admit: r.admit}
	return policy.BundleConfined(ctx, confinement, r.folders)
}

// refusal names no path, since the bundler may have found one that the script does not know.
func (r *importRules) refusal() error {
	return fmt.Errorf("a plugin imports only from %s and from %s/%s/, and follows no link out of them; copy the file there, or grant read and use fs",
		packagesFolder, filepath.Base(filepath.Dir(r.module)), r.name)
}

func (r *importRules) spelling(path string) error {
	inside := func(dir string) bool { return holds(dir, path) }
	if !inside(r.ownFolder()) && !inside(r.packages) && !slices.ContainsFunc(r.folders, inside) {
		return r.refusal()
	}
	// A new file there may mend the import, or change what it means.
	r.watch(filepath.Dir(path))
	if _, err := r.files.Locate(path, guard.Read); errors.Is(err, guard.ErrOutside) {
		return r.refusal()
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		r.watch(path)
	}
	return nil
}

func (r *importRules) admit(path string) error {
	if err := r.spelling(path); err != nil {
		return err
	}
	r.watch(path)
	file, _, err := r.files.Open(path)
	switch {
	case err == nil:
		return file.Close()
	case errors.Is(err, guard.ErrSecret), errors.Is(err, guard.ErrHidden):
		return fmt.Errorf("%s may hold secrets, so it cannot be imported; put them in config under [plugins.%s]", filepath.Base(path), r.name)
	}
	return err
}

// watch stamps a path before it is read, so that no change is missed.
func (r *importRules) watch(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.stamps[path]; !known {
		r.stamps[path], _ = stamp(path)
	}
}

// watchList is the files and folders that a script's bundle depends on, beside its own file.
type watchList struct {
	Paths []string `json:"paths,omitempty"`
	Stamp string   `json:"stamp,omitempty"`
}

func newWatchList(stamps map[string]string) watchList {
	if len(stamps) == 0 {
		return watchList{}
	}
	list := watchList{Paths: slices.Sorted(maps.Keys(stamps))}
	var all []byte
	for _, path := range list.Paths {
		all = append(append(all, stamps[path]...), '\n')
	}
	list.Stamp = digest(all)
	return list
}

// changed looks at the paths again, and also says when the newest was written.
func (w watchList) changed() (changed bool, newest time.Time) {
	stamps := make(map[string]string, len(w.Paths))
	for _, path := range w.Paths {
		var modified time.Time
		if stamps[path], modified = stamp(path); modified.After(newest) {
			newest = modified
		}
	}
	return newWatchList(stamps).Stamp != w.Stamp, newest
}
