package wasm

import (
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

// Install adds an uploaded module to the folder, in place of any of the same name, and loads it. It leaves the folder's
// plugins as they are if the module cannot be one, or has the name of one of the servers.
func (f *Folder) Install(ctx context.Context, fileName string, module io.Reader) error {
	name, isModule := strings.CutSuffix(fileName, ".wasm")
	if !isModule {
		return fmt.Errorf("%q is no plugin: that is a file named NAME.wasm", fileName)
	}
	if err := CheckName(name); err != nil {
		return err
	}
	if slices.ContainsFunc(f.config.Get().Servers, func(s config.Server) bool { return s.Name == name }) {
		return fmt.Errorf("there is already a server named %s: rename the file, such as to %[1]s-plugin.wasm", name)
	}
	if s, err := findSource(f.config.Get(), name); err == nil && isScript(s.module) {
		return fmt.Errorf("there is already a plugin %s: remove that, or rename this file", filepath.Base(s.module))
	}
	if err := tryAndMove(ctx, filepath.Join(f.dir, fileName), module, config.DefaultPlugin(), func(examined) error { return nil }); err != nil {
		return fmt.Errorf("%s was not added: %w", fileName, err)
	}
	f.Refresh()
	return nil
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
