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
	// It is tried beside its place, under a name that the folder's watcher passes over.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	upload, err := os.CreateTemp(f.dir, "."+name+"-*.upload")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(upload.Name()) }()
	size, err := io.Copy(upload, io.LimitReader(module, MaxFileSize+1))
	if err = errors.Join(err, upload.Sync(), upload.Close()); err != nil {
		return err
	}
	if size > MaxFileSize {
		return fmt.Errorf("%s is over the limit of 128 MiB", fileName)
	}
	if _, _, err := Inspect(ctx, upload.Name()); err != nil {
		return fmt.Errorf("%s was not added: %w", fileName, err)
	}
	if err := os.Rename(upload.Name(), filepath.Join(f.dir, fileName)); err != nil {
		return err
	}
	f.Refresh()
	return nil
}
