package system

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/sandbox/guard"
)

// maxNamed bounds the packages that a description or an error lists.
const maxNamed = 60

// Packages is the agent folder's node_modules, which every script may read. The folder need not exist.
type Packages struct {
	folder    string
	protected guard.Protected

	mu    sync.Mutex
	stamp string // of the folder, when files was made
	files *guard.Files
}

// NewPackages reads nothing yet. With no agent folder there are no packages.
func NewPackages(protected guard.Protected) *Packages {
	if protected.Dir == "" {
		return &Packages{}
	}
	return &Packages{folder: filepath.Join(protected.Dir, "node_modules"), protected: protected}
}

// installed lists the folder, with the packages of each scope.
func (p *Packages) installed() (names []string) {
	entries, _ := os.ReadDir(p.folder) // without the folder there are none
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "@") {
			scoped, _ := os.ReadDir(filepath.Join(p.folder, name))
			for _, member := range scoped {
				names = append(names, name+"/"+member.Name())
			}
		} else if !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	return names
}

// Summary names the packages for the model, or is empty. It leaves out those that were installed only for the sake of
// others, if a package.json tells them apart.
func (p *Packages) Summary() string {
	names := slices.DeleteFunc(p.installed(), func(name string) bool { return strings.HasPrefix(name, "@types/") })
	if len(names) == 0 {
		return ""
	}
	manifest, _ := os.ReadFile(filepath.Join(p.protected.Dir, "package.json"))
	wanted := gjson.GetBytes(manifest, "[dependencies,devDependencies,optionalDependencies].@join").Map()
	if len(wanted) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !wanted[name].Exists() })
	}
	if more := len(names) - maxNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}

// grant opens the folder, and the packages elsewhere that it links to. It is nil if there is no folder.
func (p *Packages) grant() *guard.Files {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stamp := stampOf(p.folder); stamp == "" {
		p.stamp, p.files = "", nil
	} else if stamp != p.stamp {
		p.stamp, p.files = stamp, guard.NewFiles(guard.Roots{Read: append([]string{p.folder}, p.linked()...)}, p.protected)
	}
	return p.files
}

// linked leaves out a link to the agent folder or above it, as npm makes for a workspace: that would open much more
// than a package.
func (p *Packages) linked() (folders []string) {
	agent, _ := filepath.EvalSymlinks(p.protected.Dir)
	for _, name := range p.installed() {
		link := filepath.Join(p.folder, name)
		if _, err := os.Readlink(link); err != nil {
			continue
		}
		target, err := filepath.EvalSymlinks(link)
		if err == nil && !isWithin(agent, target) && stampOf(filepath.Join(target, "package.json")) != "" {
			folders = append(folders, target)
		}
	}
	return folders
}

func isWithin(inner, outer string) bool {
	path, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(path)
}

// stampOf changes when the file or folder does. It is empty if there is none.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

// holding returns the grant if the path is in a package, else nil. A linked package is the owner's own work, and so private.
func (p *Packages) holding(path string) (files *guard.Files, private bool) {
	if files = p.grant(); files == nil {
		return nil, false
	}
	place, err := files.Locate(path, guard.Read)
	if err != nil {
		return nil, false
	}
	return files, !slices.Contains(strings.Split(place.Path, string(filepath.Separator)), "node_modules")
}

// answer serves the host calls of engine.PackageCache.
func (p *Packages) answer(operation string, args []byte) ([]byte, error) {
	if operation == "changed" {
		var stamps map[string]string
		if err := json.Unmarshal(args, &stamps); err != nil {
			return nil, err
		}
		return json.Marshal(p.changed(stamps))
	}
	var folder, specifier string
	r := resolver{files: p.grant(), top: p.folder, stamps: map[string]string{p.folder: stampOf(p.folder)}}
	if err := json.Unmarshal(args, &[]any{&folder, &specifier, &r.importing}); err != nil {
		return nil, err
	}
	found, err := r.find(folder, specifier)
	if errors.Is(err, errNoModule) {
		err = p.notFound(folder, specifier)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(found)
}

func (p *Packages) changed(stamps map[string]string) bool {
	roots := []string{p.folder}
	if files := p.grant(); files != nil {
		roots = append(roots, files.Roots()...)
	}
	for path, stamp := range stamps {
		if !slices.ContainsFunc(roots, func(root string) bool { return isWithin(path, root) }) || stampOf(path) != stamp {
			return true
		}
	}
	return false
}

func (p *Packages) notFound(folder, specifier string) error {
	advice := "there are no npm packages here. Use plain JavaScript, Node's modules, fetch or tools"
	if folder != "" {
		advice = "it is needed by " + folder
	} else if names := p.Summary(); names != "" {
		advice = "the npm packages here are " + names
	}
	return fmt.Errorf("Cannot find module '%s': %s. The owner adds a package with npm install in %s", specifier, advice, cmp.Or(p.protected.Dir, "the agent folder")) //nolint:staticcheck // Node's words
}
