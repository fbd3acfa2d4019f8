package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// FileToEdit is the config's file, or the place for the first one.
func (c *Config) FileToEdit() string { return cmp.Or(c.File, filepath.Join(c.Dir, FileName)) }

// EditOrRollBack has change edit the config's file, and returns the config that results. If that does not load, or check
// refuses it, the file gets its old text back. c itself does not change.
func (c *Config) EditOrRollBack(change func(file string) error, check func(edited *Config) error) (*Config, error) {
	file := c.FileToEdit()
	before, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := change(file); err != nil {
		return nil, err
	}
	edited, err := Load(Options{File: file, StateDir: c.StateDir})
	if err == nil {
		err = check(edited)
	}
	if err != nil {
		return nil, errors.Join(err, WriteFile(file, before))
	}
	return edited, nil
}
