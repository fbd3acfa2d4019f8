package system

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/sandbox/guard"
)

var errNoModule = errors.New("no such module")

// resolver finds the file of one import or require by Node's rules. It sees the disk only through the packages' grant.
type resolver struct {
	files     *guard.Files
	top       string // the agent folder's node_modules
	importing bool   // rather than requiring
	stamps    map[string]string
}

// resolved is the answer of the host call "packages.resolve".
type resolved struct {
	// Path is a file's real path, or else the name of one of Node's modules.
	Path string `json:"path"`
	// Module is set if the file's name or its package says that it is an ES module.
	Module bool `json:"module"`
	// Stamps are of all that the answer depends on.
	Stamps map[string]string `json:"stamps"`
}

// find starts in the folder of a package's file. For a script's own import the folder is "".
func (r *resolver) find(folder, specifier string) (resolved, error) {
	if r.files == nil {
		return resolved{}, errNoModule
	}
	path, err := r.locate(folder, specifier)
	if err != nil || !filepath.IsAbs(path) {
		return resolved{Path: path}, err
	}
	place, err := r.files.Locate(path, guard.Read)
	if err != nil {
		return resolved{}, err
	}
	r.stamps[place.Path] = stampOf(place.Path)
	_, manifest := r.scopeOf(filepath.Dir(place.Path))
	ending := filepath.Ext(place.Path)
	return resolved{place.Path, ending == ".mjs" || ending == ".js" && manifest.Get("type").Str == "module", r.stamps}, nil
}

func (r *resolver) locate(folder, specifier string) (string, error) {
	first, _, _ := strings.Cut(specifier, "/")
	switch {
	case filepath.IsAbs(specifier):
		return r.fileOrFolder(specifier)
	case first == "." || first == "..":
		if last := filepath.Base(specifier); strings.HasSuffix(specifier, "/") || last == "." || last == ".." {
			return r.mainOf(filepath.Join(folder, specifier))
		}
		return r.fileOrFolder(filepath.Join(folder, specifier))
	case strings.HasPrefix(specifier, "#"):
		root, manifest := r.scopeOf(folder)
		return r.mapped(root, manifest.Get("imports"), specifier)
	}
	return r.inPackage(folder, specifier)
}

func (r *resolver) inPackage(folder, specifier string) (string, error) {
	name, rest, _ := strings.Cut(specifier, "/")
	if strings.HasPrefix(name, "@") {
		var second string
		second, rest, _ = strings.Cut(rest, "/")
		name += "/" + second
	}
	subpath := strings.TrimSuffix("./"+rest, "/")
	if root, manifest := r.scopeOf(folder); manifest.Get("name").Str == name && manifest.Get("exports").Exists() {
		return r.exported(root, manifest.Get("exports"), subpath)
	}
	var places []string
	for ; folder != filepath.Dir(folder) && folder != ""; folder = filepath.Dir(folder) {
		places = append(places, filepath.Join(folder, "node_modules"))
	}
	for _, place := range append(places, r.top) {
		root := filepath.Join(place, name)
		if exports := r.manifest(root).Get("exports"); exports.Type != gjson.Null {
			return r.exported(root, exports, subpath)
		}
		if path, err := r.fileOrFolder(filepath.Join(root, rest)); err == nil {
			return path, nil
		}
	}
	return "", errNoModule
}

// exported applies the field "exports", which may leave out the key "." if that is its only one.
func (r *resolver) exported(root string, exports gjson.Result, subpath string) (string, error) {
	if !strings.HasPrefix(exports.Get("@keys.0").Str, ".") {
		exports = gjson.Parse(`{".":` + exports.Raw + "}")
	}
	return r.mapped(root, exports, subpath)
}

// mapped looks a subpath up in "exports" or "imports". Of the keys with a star, the one with the longest start wins.
func (r *resolver) mapped(root string, table gjson.Result, subpath string) (string, error) {
	var chosen gjson.Result
	var starred string
	best := [2]int{-1, -1}
	for key, value := range table.ForEach {
		if key.Str == subpath {
			chosen = value
			break
		}
		before, after, pattern := strings.Cut(key.Str, "*")
		middle, starts := strings.CutPrefix(subpath, before)
		middle, ends := strings.CutSuffix(middle, after)
		if pattern && starts && ends && cmp.Or(len(before)-best[0], len(after)-best[1]) > 0 {
			chosen, starred, best = value, middle, [2]int{len(before), len(after)}
		}
	}
	target, _ := r.target(chosen)
	switch target = strings.ReplaceAll(target, "*", starred); {
	case target == "":
		return "", fmt.Errorf("the package %s does not export '%s'", filepath.Base(root), subpath)
	case strings.HasPrefix(target, "./"):
		return r.firstFile(filepath.Join(root, target), "")
	case !strings.HasPrefix(subpath, "#"):
		return "", errNoModule
	}
	if path, err := r.inPackage(root, target); err == nil {
		return path, nil
	}
	return "node:" + strings.TrimPrefix(target, "node:"), nil
}

// target takes the first condition that holds. A null matches, and hides the subpath.
func (r *resolver) target(value gjson.Result) (target string, matched bool) {
	if value.Type != gjson.JSON {
		return value.Str, true
	}
	for key, choice := range value.ForEach {
		switch name := key.Str; {
		case value.IsArray(), name == "node", name == "default", name == "module-sync", name == "import" && r.importing, name == "require" && !r.importing:
			if target, matched = r.target(choice); matched {
				return target, true
			}
		}
	}
	return "", false
}

func (r *resolver) fileOrFolder(path string) (string, error) {
	if file, err := r.firstFile(path, "", ".js", ".json", ".node"); err == nil {
		return file, nil
	}
	return r.mainOf(path)
}

func (r *resolver) mainOf(folder string) (string, error) {
	index := string(filepath.Separator) + "index"
	if main := r.manifest(folder).Get("main").Str; main != "" {
		if file, err := r.firstFile(filepath.Join(folder, main), "", ".js", ".json", ".node", index+".js", index+".json"); err == nil {
			return file, nil
		}
	}
	return r.firstFile(folder+index, ".js", ".json", ".node")
}

func (r *resolver) firstFile(path string, endings ...string) (string, error) {
	for _, ending := range endings {
		if info, err := r.files.Stat(path + ending); err == nil && info.Mode().IsRegular() {
			return path + ending, nil
		}
	}
	return "", errNoModule
}

// scopeOf finds the nearest package.json.
func (r *resolver) scopeOf(folder string) (root string, manifest gjson.Result) {
	for ; folder != "" && folder != filepath.Dir(folder) && filepath.Base(folder) != "node_modules"; folder = filepath.Dir(folder) {
		if manifest = r.manifest(folder); manifest.Exists() {
			break
		}
	}
	return folder, manifest
}

// manifest is empty for a folder that has no package.json.
func (r *resolver) manifest(folder string) gjson.Result {
	path := filepath.Join(folder, "package.json")
	text, err := r.files.ReadFile(path, maxFile)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		r.stamps[path] = stampOf(path)
	}
	return gjson.Parse(strings.TrimPrefix(string(text), "\ufeff"))
}
