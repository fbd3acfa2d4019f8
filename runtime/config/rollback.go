package config

import (
	"errors"
	"io/fs"
	"os"
)

// EditOrRollBack has change edit the config's file, and returns the config that results. If change fails, or the result does
// not load, or check refuses it, the file gets its old text back. c itself does not change.
func (c *Config) EditOrRollBack(change func(File) error, check func(edited *Config) error) (*Config, error) {
	if _, err := c.Reload(); err != nil { // an edit of a missing or emptied file would bring back the defaults
		return nil, err
	}
	file := c.FileToEdit()
	before, err := os.ReadFile(file.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	existed, stamp := err == nil, c.Stamp()
	var edited *Config
	if err = change(file); err == nil {
		edited, err = c.Reload()
	}
	if err == nil {
		err = check(edited)
	}
	switch {
	case err == nil:
		return edited, nil
	case c.Stamp() == stamp:
		return nil, err
	case !existed:
		_ = os.Remove(file.Path) // it may not have been made
		return nil, err
	}
	return nil, errors.Join(err, WriteFile(file.Path, before))
}
