package config

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFile replaces a file whole or not at all, through any link to it. The file keeps its mode; a new one, and
// the folders above it, are private.
func WriteFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }()
	if info, err := os.Stat(path); err == nil {
		_ = temporary.Chmod(info.Mode().Perm()) // where that fails, the file is only more private
	}
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
