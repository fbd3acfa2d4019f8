package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
)

// ErrReplaces is why Install leaves a plugin that the folder has already.
var ErrReplaces = errors.New("there is a plugin of that name already")

// Install adds an uploaded plugin to the folder, and loads it. It leaves the folder's plugins as they are if the file
// cannot be one, or has the name of one of the servers. With replace it takes the place of a plugin of its name, with
// that one's grants, and pin is called with its hash first if that one was pinned.
func (f *Folder) Install(ctx context.Context, fileName string, content io.Reader, replace bool, pin func(name, hash string) error) error {
	extension, cfg := filepath.Ext(fileName), f.config.Get()
	name, path := strings.TrimSuffix(fileName, extension), filepath.Join(f.dir, fileName)
	if !slices.Contains(Extensions, strings.ToLower(extension)) {
		return fmt.Errorf("%q is no plugin: that is a file whose name ends in %s", fileName, strings.Join(Extensions, ", "))
	}
	if err := CheckName(name); err != nil {
		return err
	}
	if slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Name == name }) {
		return fmt.Errorf("there is already a server named %s: rename the file, such as to %[1]s-plugin%s", name, extension)
	}
	old, err := replacedBy(f.dir, name)
	if err != nil {
		return err
	}
	settings := cfg.Plugin(name)
	if strings.EqualFold(old.module, path) {
		path = old.module // as it is spelled
	}
	err = tryAndMove(ctx, path, content, settings, func(found examined) error {
		unpinned := checkPin(name, settings, found.manifest.SHA256)
		switch {
		case old.module == "":
			return unpinned
		case !replace:
			return ErrReplaces
		case unpinned != nil:
			return pin(name, found.manifest.SHA256)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s was not added: %w", fileName, err)
	}
	defer f.Refresh()
	if old.module != "" && old.module != path {
		return os.Remove(old.module)
	}
	return nil
}

// replacedBy returns the plugin that a new file of this name would replace. It has no module if there is none.
func replacedBy(dir, name string) (source, error) {
	sources, err := listSources(dir)
	old := namesake(sources, name)
	if old.module != "" && old.name != name {
		return old, fmt.Errorf("there is already a plugin %s, whose name differs only in case: use that name, or another", old.name)
	}
	return old, cmp.Or(err, old.checkRival())
}

// tryAndMove saves a plugin's file at path, if it loads with those settings but no grants, and accept then returns nil.
func tryAndMove(ctx context.Context, path string, content io.Reader, settings config.Plugin, accept func(examined) error) error {
	dir, extension := filepath.Dir(path), filepath.Ext(path)
	name := strings.TrimSuffix(filepath.Base(path), extension)
	if err := os.Mkdir(dir, 0o700); err == nil {
		defer func() { _ = os.Remove(dir) }() // which fails once the file is in it
	}
	// It is tried beside its place, where its imports are found, under a name that the folder's watcher passes over.
	trial, err := os.CreateTemp(dir, "."+name+"-*"+extension)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(trial.Name()) }()
	size, err := io.Copy(trial, io.LimitReader(content, MaxFileSize+1))
	if err = errors.Join(err, trial.Sync(), trial.Close()); err != nil {
		return err
	}
	if size > MaxFileSize {
		return fmt.Errorf("it is over the limit of %d MiB", MaxFileSize>>20)
	}
	found, err := inspect(ctx, sourceAt(name, trial.Name()), settings.WithoutGrants())
	if err != nil { // under the name that the user knows
		return errors.New(strings.ReplaceAll(err.Error(), filepath.Base(trial.Name()), filepath.Base(path)))
	}
	if err := accept(found); err != nil {
		return err
	}
	return os.Rename(trial.Name(), path)
}
