package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
)

// watchedFolder is the agent folder without its protected files, for one scan. It is an fs.FS for globbing.
type watchedFolder struct {
	fs.StatFS
	protected guard.Protected
	// files has the folder as a writable root only to learn what is guarded. Nothing is written.
	files *guard.Files
	// granted is what each plugin may read.
	granted map[*run.Grants]*guard.Files
}

func newWatchedFolder(protected guard.Protected) *watchedFolder {
	return &watchedFolder{
		StatFS: os.DirFS(protected.Dir).(fs.StatFS), protected: protected, granted: map[*run.Grants]*guard.Files{},
		files: guard.NewFiles(guard.Roots{Write: []string{protected.Dir}}, protected).ForSearch(),
	}
}

// ReadDir gives nothing of a folder that is protected, or cannot be read.
func (f *watchedFolder) ReadDir(name string) ([]fs.DirEntry, error) {
	if !f.isOpen(name) {
		return nil, fs.ErrPermission
	}
	return f.files.ReadDir(name)
}

// isOpen goes by a path alone.
func (f *watchedFolder) isOpen(name string) bool {
	place, err := f.files.Locate(name, guard.Write)
	return err == nil && !place.Guarded && !f.files.HasSecretName(name)
}

// list returns the regular files that match a handler's glob. Wildcards pass over hidden names, such as a copy's
// temporary file, and do not follow a link to a folder. The handler may hear only of those for which mayTell holds.
func (f *watchedFolder) list(h *run.Handler) (versions []store.FileVersion, err error) {
	base, _ := doublestar.SplitPattern(h.Glob())
	if _, err := f.ReadDir(base); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: the folder %s is protected, cannot be read or leads out of the agent folder", h.ID, base)
	}
	err = doublestar.GlobWalk(f, h.Glob(), func(name string, _ fs.DirEntry) error {
		if info, err := f.Stat(name); err == nil && info.Mode().IsRegular() && utf8.ValidString(name) {
			versions = append(versions, store.FileVersion{Path: name, Size: info.Size(), Modified: store.At(info.ModTime())})
		}
		return nil
	}, doublestar.WithNoFollow(), doublestar.WithNoHidden())
	return versions, err
}

// mayTell reports whether a file is neither protected nor a secret, by any of its names or by its content, and is within
// a plugin's grants.
func (f *watchedFolder) mayTell(h *run.Handler, name string) bool {
	reader := f.files
	if grants := h.Source.Grants; grants != nil {
		if f.granted[grants] == nil {
			f.granted[grants] = guard.NewFiles(guard.Roots{Read: grants.Read}, f.protected).ForSearch()
		}
		reader = f.granted[grants]
	}
	file, _, err := reader.Open(f.files.Abs(name))
	return err == nil && file.Close() == nil && f.isOpen(name)
}

// lacks reports whether a file is certainly not there.
func (f *watchedFolder) lacks(name string) bool {
	_, err := os.Lstat(filepath.Join(f.protected.Dir, name))
	return errors.Is(err, fs.ErrNotExist)
}
