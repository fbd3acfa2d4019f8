package guard

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxLinks ends a loop of dangling links; the operation then fails on the loop itself.
const maxLinks = 40

func absolute(name string) string {
	if path, err := filepath.Abs(name); err == nil {
		return path
	}
	return filepath.Clean(name)
}

// realPath resolves the links in a path whose end need not exist.
func realPath(name string) string {
	path, rest := absolute(name), ""
	for links := 0; ; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, rest)
		}
		parent := filepath.Dir(path)
		if target, err := os.Readlink(path); err == nil && links < maxLinks {
			// A write through a dangling link creates its target, so that is the path to judge.
			if dir, err := filepath.EvalSymlinks(parent); err == nil && !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			path = filepath.Clean(target)
			links++
			continue
		}
		if parent == path {
			return filepath.Join(path, rest)
		}
		path, rest = parent, filepath.Join(filepath.Base(path), rest)
	}
}

// within reports whether path is dir or lies under it. Both are clean and absolute.
func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}

// fold gives every spelling that some file system takes for the same path one form. It applies on Linux too, which
// mounts such file systems.
func fold(path string) string {
	path = strings.ToLower(strings.ToUpper(norm.NFC.String(path)))
	if runtime.GOOS != "windows" {
		return path
	}
	volume := filepath.VolumeName(path)
	parts := strings.Split(path[len(volume):], `\`)
	for i, part := range parts {
		part, _, _ = strings.Cut(part, ":") // a data stream
		parts[i] = strings.TrimRight(part, ". ")
	}
	return volume + strings.Join(parts, `\`)
}
