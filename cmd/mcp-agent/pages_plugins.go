package main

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
	"mcp-agent/terminals/web"
	"mcp-agent/wasm"
)

// pagePlugins is web.Plugins.
type pagePlugins struct{ app *app }

func (p pagePlugins) List() (plugins []web.Plugin) {
	for _, status := range p.app.plugins.Plugins() {
		plugin := web.Plugin{Name: status.Name, Settings: status.Settings, Err: status.Err}
		if manifest := status.Manifest; manifest != nil {
			plugin.Kind, plugin.Handlers = string(manifest.Kind), handlerNames(manifest.Subscriptions)
		}
		plugins = append(plugins, plugin)
	}
	return plugins
}

func (p pagePlugins) Install(ctx context.Context, fileName string, module io.Reader) error {
	name, isModule := strings.CutSuffix(fileName, ".wasm")
	if !isModule {
		return fmt.Errorf("%q is no plugin: that is a file named NAME.wasm", fileName)
	}
	if err := wasm.CheckName(name); err != nil {
		return err
	}
	if slices.ContainsFunc(p.app.servers.Configured(), func(s config.Server) bool { return s.Name == name }) {
		return fmt.Errorf("there is already a server named %s: rename the file, such as to %[1]s-plugin.wasm", name)
	}
	// It is tried beside its place, under a name that the folder's watcher passes over.
	dir := wasm.Dir(p.app.Config)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	upload, err := os.CreateTemp(dir, "."+name+"-*.upload")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(upload.Name()) }()
	size, err := io.Copy(upload, io.LimitReader(module, wasm.MaxFileSize+1))
	if err = errors.Join(err, upload.Sync(), upload.Close()); err != nil {
		return err
	}
	if size > wasm.MaxFileSize {
		return fmt.Errorf("%s is over the limit of 128 MiB", fileName)
	}
	if _, _, err := wasm.Inspect(ctx, upload.Name()); err != nil {
		return fmt.Errorf("%s was not added: %w", fileName, err)
	}
	if err := os.Rename(upload.Name(), filepath.Join(dir, fileName)); err != nil {
		return err
	}
	p.app.plugins.Refresh()
	return nil
}
