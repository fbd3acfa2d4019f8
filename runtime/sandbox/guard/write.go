package guard

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// WriteFile replaces or creates a file atomically: a crash leaves the old content or the new. It keeps the file's
// permissions, and writes through a link to its target. The folder must exist.
func (f *Files) WriteFile(name string, data []byte) error {
	return f.at(name, Replace, func(dir *os.Root, rel string) error {
		old, err := dir.Lstat(rel)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case old.IsDir():
			return &fs.PathError{Err: syscall.EISDIR}
		case !old.Mode().IsRegular():
			return &fs.PathError{Err: errSpecial}
		case old.Mode()&0o200 == 0:
			return &fs.PathError{Err: syscall.EACCES} // a rename would replace a read-only file
		}
		temp := filepath.Join(filepath.Dir(rel), "."+rand.Text()+".tmp")
		if err = create(dir, temp, data, old); err == nil {
			err = dir.Rename(temp, rel)
		}
		if err != nil {
			_ = dir.Remove(temp)
		}
		return err
	})
}

// create writes a new file through to the disk, with the permissions of the old one, if there is one.
func create(dir *os.Root, name string, data []byte, old fs.FileInfo) error {
	perm := fs.FileMode(0o666)
	if old != nil {
		perm = old.Mode().Perm()
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if old != nil {
		// Some file systems have no owners or modes to keep.
		keepOwner(file, old)
		_ = file.Chmod(perm)
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// WriteInPlace opens a file for writing with further flags, such as os.O_APPEND, and writes data. It is not atomic.
func (f *Files) WriteInPlace(name string, flag int, data []byte) error {
	file, err := f.OpenFile(name, os.O_WRONLY|flag, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Mkdir makes one folder.
func (f *Files) Mkdir(name string) error {
	return f.at(name, Write, func(dir *os.Root, rel string) error { return dir.Mkdir(rel, 0o777) })
}

// MkdirAll makes a folder and those above it, and does nothing if it exists.
func (f *Files) MkdirAll(name string) error {
	if info, err := f.Stat(name); err == nil && info.IsDir() {
		return nil
	}
	return f.at(name, Write, func(dir *os.Root, rel string) error { return dir.MkdirAll(rel, 0o777) })
}

// Chmod sets the permission bits.
func (f *Files) Chmod(name string, mode fs.FileMode) error {
	return f.at(name, Write, func(dir *os.Root, rel string) error { return dir.Chmod(rel, mode&fs.ModePerm) })
}

// Chtimes sets the times of access and modification.
func (f *Files) Chtimes(name string, accessed, modified time.Time) error {
	return f.at(name, Write, func(dir *os.Root, rel string) error { return dir.Chtimes(rel, accessed, modified) })
}

// Remove removes a file, a link or an empty folder.
func (f *Files) Remove(name string) error { return f.at(name, Unlink, (*os.Root).Remove) }

// RemoveAll removes a folder with all that it holds. A repository inside makes that a guarded write.
func (f *Files) RemoveAll(name string) error {
	return f.at(name, Unlink, func(dir *os.Root, rel string) error {
		if !f.approved && HoldsRepository(filepath.Join(dir.Name(), rel)) {
			return &fs.PathError{Err: ErrGuarded}
		}
		return dir.RemoveAll(rel)
	})
}

// HoldsRepository reports whether removing a real path with all below it would remove a .git.
func HoldsRepository(path string) bool {
	return errors.Is(filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && strings.EqualFold(entry.Name(), ".git") {
			return ErrGuarded
		}
		return nil
	}), ErrGuarded)
}

// Rename is os.Rename: it replaces a file at the destination, and fails between file systems with syscall.EXDEV.
func (f *Files) Rename(from, to string) error {
	moving.Lock()
	defer moving.Unlock()
	source, err := f.admit(from, Unlink)
	if err != nil {
		return err
	}
	target, err := f.admit(to, Unlink)
	if err != nil {
		return err
	}
	if source.Root != target.Root {
		return os.Rename(source.Path, target.Path)
	}
	return source.use(func(dir *os.Root, rel string) error {
		relTarget, err := filepath.Rel(dir.Name(), target.Path)
		if err != nil {
			return err
		}
		return dir.Rename(rel, relTarget)
	})
}
