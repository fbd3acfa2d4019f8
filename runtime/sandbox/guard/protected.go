package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/config"
)

// Protected names the agent's own files, which no grant opens. The paths need not exist.
type Protected struct {
	// Hidden are the config, its .env and the state folder: never read, listed, moved or written. The exception is a file
	// that Guarded names too, which can be replaced whole with approval.
	Hidden []string
	// Guarded lists files and folders whose change always asks, as does that of anything under .git and of any
	// mcp-agent.toml, which a later start might load. It may be nil.
	Guarded func() []string
	// Readable lists globs of files that do not count as secrets. It may be nil, and opens nothing that is Hidden.
	Readable func() []string
	// Dir is the agent folder, where a relative glob starts.
	Dir string
}

// rules applies Protected.
type rules struct {
	Protected
	hidden, agentFolders []string // folded

	mu       sync.Mutex
	secrets  []fs.FileInfo // the hidden files
	listedAt time.Time
}

func newRules(p Protected) *rules {
	if p.Guarded == nil {
		p.Guarded = func() []string { return nil }
	}
	return &rules{Protected: p, hidden: spellings(p.Hidden), agentFolders: spellings([]string{p.Dir, config.ExpandHome("~/.mcp-agent")})}
}

// spellings gives each path as written, as a link, and as that link's target.
func spellings(names []string) []string {
	var paths []string
	folders := map[string]string{} // every write asks for all of these, and most of them share a folder
	for _, name := range names {
		if name == "" {
			continue
		}
		path := absolute(name)
		folder := filepath.Dir(path)
		if folders[folder] == "" {
			folders[folder] = realPath(folder)
		}
		link := filepath.Join(folders[folder], filepath.Base(path))
		paths = append(paths, fold(path), fold(link))
		if _, err := os.Readlink(link); err == nil || runtime.GOOS == "windows" { // which also has short names
			paths = append(paths, fold(realPath(link)))
		}
	}
	return slices.Compact(paths)
}

// touches reports whether an access to a folded path reaches one of the protected paths.
func touches(protected []string, path string, access Access) bool {
	return slices.ContainsFunc(protected, func(p string) bool {
		return within(p, path) || access == Unlink && within(path, p)
	})
}

func (r *rules) hides(path string, access Access) bool {
	if name := filepath.Base(path); strings.HasPrefix(path, "/proc/") && (name == "environ" || name == "mem") {
		return true // the config's secrets are there too
	}
	return len(r.hidden) > 0 && touches(r.hidden, fold(path), access)
}

func (r *rules) replaceable(path string) bool {
	path = fold(path)
	return slices.Contains(r.hidden, path) && slices.Contains(spellings(r.Guarded()), path)
}

func (r *rules) guards(access Access, paths ...string) bool {
	guarded := spellings(r.Guarded())
	return slices.ContainsFunc(paths, func(path string) bool {
		path = fold(path)
		return touches(guarded, path, access) || filepath.Base(path) == "mcp-agent.toml" ||
			slices.Contains(strings.Split(path, string(filepath.Separator)), ".git")
	})
}

// hidesFile reports whether a file is a hard link to a hidden one.
func (r *rules) hidesFile(info fs.FileInfo) bool {
	if len(r.hidden) == 0 || !info.Mode().IsRegular() || !hasOtherNames(info) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Package managers make hard links by the thousand, so a search must not list the state folder for each.
	if time.Since(r.listedAt) > time.Second {
		r.secrets, r.listedAt = filesUnder(r.Hidden), time.Now()
	}
	return slices.ContainsFunc(r.secrets, func(secret fs.FileInfo) bool { return os.SameFile(secret, info) })
}

func filesUnder(paths []string) []fs.FileInfo {
	var files []fs.FileInfo
	for _, path := range paths {
		if path == "" {
			continue
		}
		_ = filepath.Walk(realPath(path), func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() {
				files = append(files, info)
			}
			return nil
		})
	}
	return files
}
