package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// maxCachedSource bounds what a script inherits, since compiled code counts against its memory: some 20 times this.
const maxCachedSource = 3 << 20

// PackageCache keeps the files of npm packages compiled from one script to the next. Its zero value is empty, and it
// serves one VM at a time.
//
// Files are compiled one by one, and not bundled. A bundle for each import would hold a second copy of the files that
// two imports share, and one for each script would seldom be used again.
type PackageCache struct {
	found  map[lookup]*packageFile
	files  map[string]*packageFile
	stamps map[string]string // of every file and folder that the entries depend on
	size   int
	user   *VM // for which the stamps were last checked
}

type lookup struct {
	folder, specifier string
	importing         bool
}

type packageFile struct {
	path    string
	module  bool
	loaded  bool
	program *Program
	json    string
}

// refresh empties the cache before a VM's first import, if a package has changed.
func (c *PackageCache) refresh(vm *VM) {
	if c.user == vm {
		return
	}
	stale := c.files == nil
	if !stale {
		answer, err := vm.options.Call(nil, "packages.changed", must(json.Marshal(c.stamps)))
		stale = err != nil || string(answer) != "false"
	}
	if stale {
		*c = PackageCache{found: map[lookup]*packageFile{}, files: map[string]*packageFile{}, stamps: map[string]string{}}
	}
	c.user = vm
}

// Release ends a VM's use of the cache.
func (c *PackageCache) Release() {
	if c.user = nil; c.size > maxCachedSource {
		*c = PackageCache{}
	}
}

// findPackageFile returns the path that a specifier names, from a package's folder or, if that is "", from a script.
func (vm *VM) findPackageFile(folder, specifier string, importing bool) (string, error) {
	c := vm.options.Packages
	if c == nil {
		return "", fmt.Errorf("Cannot find module '%s': here a package is imported by its name in quotes, and not by a computed one", specifier) //nolint:staticcheck // Node's words
	}
	c.refresh(vm)
	key := lookup{folder, specifier, importing}
	if file := c.found[key]; file != nil {
		return file.path, nil
	}
	var found struct {
		Path   string
		Module bool
		Stamps map[string]string
	}
	answer, err := vm.options.Call(nil, "packages.resolve", must(json.Marshal([]any{folder, specifier, importing})))
	if err == nil {
		err = json.Unmarshal(answer, &found)
	}
	if err != nil {
		return "", err
	}
	for path, stamp := range found.Stamps {
		c.stamps[path] = cmp.Or(c.stamps[path], stamp) // the older one is that of what was read
	}
	if c.files[found.Path] == nil {
		c.files[found.Path] = &packageFile{path: found.Path, module: found.Module}
	}
	c.found[key] = c.files[found.Path]
	return found.Path, nil
}

// evaluatePackageFile returns the function that runs a file which findPackageFile has named, or the text of a JSON file.
func (vm *VM) evaluatePackageFile(path string) (goja.Value, error) {
	file := vm.options.Packages.files[path]
	if !file.loaded {
		if err := vm.loadPackageFile(file); err != nil {
			return nil, err
		}
	}
	if file.program == nil {
		return vm.Runtime.ToValue(file.json), nil
	}
	vm.language.Load(file.program.sites)
	return must(vm.Runtime.RunProgram(file.program.code)), nil
}

func (vm *VM) loadPackageFile(file *packageFile) error {
	ending := filepath.Ext(file.path)
	if ending == ".node" {
		return errNativeCode(file.path)
	}
	text, err := vm.options.Call(nil, "fs.read", must(json.Marshal([]any{map[string]string{"path": file.path}, nil})))
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", file.path, err)
	case ending == ".json":
		file.json = string(text)
	case file.module:
		file.program, err = compileModule(file.path, string(text))
	default:
		file.program, err = compileFile(file.path, string(text))
	}
	file.loaded = err == nil
	vm.options.Packages.size += len(text)
	return err
}

func errNativeCode(path string) error {
	return errors.New(path + " is native code: only pure JavaScript packages can be imported")
}

// compileModule is compileFile for a package's ES module, whose imported names must follow later changes.
func compileModule(path, code string) (*Program, error) {
	converted := language.ConvertModule(path, code)
	if len(converted.Errors) > 0 {
		return nil, buildError(converted.Errors[0])
	}
	tree, err := parseMapped(Source{Code: string(converted.Code), Map: string(converted.Map)})
	if err != nil {
		return nil, err
	}
	language.ShareNamespaces(tree)
	return compileTree(tree, true)
}
