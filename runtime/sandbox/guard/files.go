// Package guard is how models, scripts and plugins reach files and the network: only what was granted, and never the
// agent's own secrets.
package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Refusals come inside an *fs.PathError, and all match fs.ErrPermission too.
var (
	// ErrOutside is for a path that no root holds, once its links are followed.
	ErrOutside error = refusal("outside the allowed folders")
	// ErrReadOnly is for a write to a root that was granted for reading.
	ErrReadOnly error = refusal("in a read-only folder")
	// ErrHidden is for the config and the state folder.
	ErrHidden error = refusal("protected: the agent's config, its .env and the state folder are closed to tools and scripts")
	// ErrGuarded is for a write that the owner must approve; see Files.Approved.
	ErrGuarded error = refusal("protected: changing it needs the owner's approval")
	// ErrSecret is for any access to a secret but a look at its size and time; see Files.Approved.
	ErrSecret error = refusal("protected: it may hold secrets, so it needs the owner's approval, or a glob in readable under [approval]")
)

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == fs.ErrPermission }

// Roots are the folders or single files that may be reached. Write implies read.
type Roots struct{ Read, Write []string }

type root struct {
	path     string
	writable bool
}

// Files reaches the files under its roots. It holds nothing open, and is safe for concurrent use. A relative path
// starts at the first root that exists, writable ones first.
type Files struct {
	roots    []root
	missing  []string
	base     string
	rules    *rules
	approved bool
	// secretFolders maps a folder to whether it is secret. Only a search has it.
	secretFolders *sync.Map
}

// moving keeps a move from swapping a link into a path between its check and its use.
var moving sync.RWMutex

// NewFiles grants the roots. One that does not exist is listed by Missing, and works once it appears.
func NewFiles(roots Roots, protected Protected) *Files {
	f := &Files{rules: newRules(protected)}
	for i, name := range slices.Concat(roots.Write, roots.Read) {
		path := realPath(name)
		f.roots = append(f.roots, root{path, i < len(roots.Write)})
		if info, err := os.Stat(path); err != nil {
			f.missing = append(f.missing, name)
		} else if f.base == "" && info.IsDir() {
			f.base = path
		}
	}
	return f
}

// Approved returns a view that also writes guarded paths and opens secrets. Use it only for a call that the owner has approved.
func (f *Files) Approved() *Files {
	view := *f
	view.approved = true
	return &view
}

// Missing lists the roots that did not exist at the start, as they were given.
func (f *Files) Missing() []string { return f.missing }

// Roots lists the real, absolute paths of the roots.
func (f *Files) Roots() []string {
	paths := make([]string, len(f.roots))
	for i, r := range f.roots {
		paths[i] = r.path
	}
	return paths
}

// Abs makes a path absolute and clean, without looking at the disk.
func (f *Files) Abs(name string) string {
	if !filepath.IsAbs(name) && f.base != "" {
		return filepath.Join(f.base, name)
	}
	return absolute(name)
}

// Access is what a caller means to do with a path.
type Access int

const (
	// Read follows links.
	Read Access = iota
	// Write changes or creates a file, following links.
	Write
	// Replace overwrites a file whole, and learns nothing of what it held.
	Replace
	// Unlink removes, moves or moves onto the entry itself, with all that is under it.
	Unlink
	// Inspect reads the entry itself, even if it is a link.
	Inspect
)

func (a Access) writes() bool { return a != Read && a != Inspect }

// Place is where a path really leads.
type Place struct {
	Path    string // absolute, with links resolved
	Root    string // the root that grants it
	Guarded bool   // the write needs the owner's approval
	Hidden  bool   // it may be replaced, but not read
}

// Locate checks an access without making it. A guarded path or a secret is not an error here.
func (f *Files) Locate(name string, access Access) (Place, error) {
	given := f.Abs(name)
	var path string
	if access == Unlink || access == Inspect {
		path = filepath.Join(realPath(filepath.Dir(given)), filepath.Base(given))
	} else {
		path = realPath(given)
	}
	place, err := f.judge(given, path, access)
	if err != nil {
		return Place{}, &fs.PathError{Op: "access", Path: name, Err: err}
	}
	return place, nil
}

func (f *Files) judge(given, path string, access Access) (Place, error) {
	granted, err := f.rootOf(path, access.writes())
	if err != nil {
		return Place{}, err
	}
	place := Place{Path: path, Root: granted}
	place.Hidden = f.rules.hides(path, access) || given != path && f.rules.hides(given, access)
	if place.Hidden && (access != Replace || !f.rules.replaceable(path)) {
		return Place{}, ErrHidden
	}
	if access == Unlink && path == granted {
		return Place{}, refusal("an allowed folder itself cannot be moved or removed")
	}
	place.Guarded = access.writes() && f.rules.guards(access, given, path)
	return place, nil
}

func (f *Files) rootOf(path string, write bool) (string, error) {
	var readable bool
	for _, r := range f.roots {
		if within(r.path, path) {
			if r.writable || !write {
				return r.path, nil
			}
			readable = true
		}
	}
	if readable {
		return "", ErrReadOnly
	}
	if len(f.roots) == 0 {
		return "", ErrOutside
	}
	return "", fmt.Errorf("%w (%s)", ErrOutside, strings.Join(f.Roots(), ", "))
}

// admit is Locate for an access that is about to be made.
func (f *Files) admit(name string, access Access) (Place, error) {
	place, err := f.Locate(name, access)
	switch {
	case err != nil || f.approved:
	case place.Guarded:
		err = &fs.PathError{Op: "access", Path: name, Err: ErrGuarded}
	case f.isSecretPlace(f.Abs(name), place.Path, access):
		err = &fs.PathError{Op: "access", Path: name, Err: ErrSecret}
	}
	return place, err
}

// at runs op on an admitted path, through an os.Root, so that no link made meanwhile leads out.
func (f *Files) at(name string, access Access, op func(dir *os.Root, rel string) error) error {
	moving.RLock()
	defer moving.RUnlock()
	place, err := f.admit(name, access)
	if err != nil {
		return err
	}
	return named(name, place.use(op))
}

func (p Place) use(op func(dir *os.Root, rel string) error) error {
	top := p.Root
	if p.Path == top {
		top = filepath.Dir(top) // the root may be a file, or not be there yet
	}
	dir, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer dir.Close()
	rel, err := filepath.Rel(top, p.Path)
	if err != nil {
		return err
	}
	return op(dir, rel)
}

// named makes an error speak of the path as the caller spelled it.
func named(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "access", Path: name, Err: cause.Err}
	}
	return err
}
