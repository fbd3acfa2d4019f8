package guard

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// ErrTooLarge is for a file or a response body past its limit.
var ErrTooLarge = errors.New("too large")

var errSpecial error = refusal("not a regular file or a folder")

// Open opens a regular file or a folder for reading. List a folder with ReadDir, which leaves out hidden entries.
func (f *Files) Open(name string) (*os.File, fs.FileInfo, error) {
	path := f.Abs(name)
	if _, err := f.judge(path, path, Read); err == nil && !f.isSecretPath(path) && !f.linksToHidden(os.Lstat(path)) {
		if file := openLinkless(path); file != nil {
			return f.vet(name, file)
		}
	}
	return f.open(name, Read, os.O_RDONLY, 0)
}

// OpenFile is os.OpenFile. Its writes are not atomic, unlike WriteFile's.
func (f *Files) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	access := Read
	if flag&(os.O_WRONLY|os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_TRUNC) != 0 {
		access = Write
	}
	// Truncating waits until the file is known not to be a hidden one under another name.
	file, _, err := f.open(name, access, flag&^os.O_TRUNC, perm&fs.ModePerm)
	if err == nil && flag&os.O_TRUNC != 0 {
		if err = file.Truncate(0); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return file, err
}

func (f *Files) open(name string, access Access, flag int, perm fs.FileMode) (*os.File, fs.FileInfo, error) {
	var file *os.File
	err := f.at(name, access, func(dir *os.Root, rel string) (err error) {
		if f.linksToHidden(dir.Stat(rel)) {
			return &fs.PathError{Op: "access", Path: name, Err: ErrHidden}
		}
		file, err = dir.OpenFile(rel, flag|syscall.O_NONBLOCK, perm) // a named pipe must not block
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return f.vet(name, file)
}

// linksToHidden is asked before a file is opened, since closing any descriptor of the store's files would release
// SQLite's locks on them.
func (f *Files) linksToHidden(info fs.FileInfo, err error) bool {
	return err == nil && f.rules.hidesFile(info)
}

// vet refuses what only an open file shows.
func (f *Files) vet(name string, file *os.File) (*os.File, fs.FileInfo, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular() && !info.IsDir():
		err = errSpecial
	case f.rules.hidesFile(info):
		err = ErrHidden
	case !f.approved && !info.IsDir() && hasSecretContent(file, info.Size()) && !f.rules.readable(realPath(f.Abs(name))):
		err = ErrSecret
	default:
		return file, info, nil
	}
	_ = file.Close()
	return nil, nil, &fs.PathError{Op: "access", Path: name, Err: err}
}

// ReadFile returns a whole file, or ErrTooLarge if it has more than limit bytes.
func (f *Files) ReadFile(name string, limit int64) ([]byte, error) {
	file, info, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() <= limit {
		data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		if n, err := data.ReadFrom(io.LimitReader(file, limit+1)); err != nil || n <= limit {
			return data.Bytes(), named(name, err)
		}
	}
	return nil, fmt.Errorf("%s is %w: the limit is %d MiB", name, ErrTooLarge, limit>>20)
}

// ReadDir lists a folder in order of name, without the hidden entries.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	place, err := f.Locate(name, Read)
	if err != nil {
		return nil, err
	}
	dir, _, err := f.Open(place.Path)
	if err != nil {
		return nil, named(name, err)
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	if f.rules.hides(place.Path, Unlink) { // something hidden lies below
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
			return f.rules.hides(filepath.Join(place.Path, entry.Name()), Read)
		})
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, named(name, err)
}

// Stat describes what a path leads to.
func (f *Files) Stat(name string) (fs.FileInfo, error) { return f.stat(name, Read) }

// Lstat describes the entry itself, even if it is a link.
func (f *Files) Lstat(name string) (fs.FileInfo, error) { return f.stat(name, Inspect) }

func (f *Files) stat(name string, access Access) (info fs.FileInfo, err error) {
	err = f.Approved().at(name, access, func(dir *os.Root, rel string) (err error) {
		info, err = dir.Lstat(rel)
		return err
	})
	return info, err
}

// Readlink returns the target of a link, as it is written.
func (f *Files) Readlink(name string) (target string, err error) {
	err = f.Approved().at(name, Inspect, func(dir *os.Root, rel string) (err error) {
		target, err = dir.Readlink(rel)
		return err
	})
	return target, err
}
