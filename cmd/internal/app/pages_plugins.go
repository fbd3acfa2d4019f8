package app

import (
	"context"
	"io"

	"mcp-agent/terminals/web"
	"mcp-agent/wasm"
)

// pagePlugins is web.Plugins.
type pagePlugins struct{ folder *wasm.Folder }

func (p pagePlugins) List() (plugins []web.Plugin) {
	for _, status := range p.folder.Plugins() {
		plugin := web.Plugin{Name: status.Name, Settings: status.Settings, Err: status.Err}
		if manifest := status.Manifest; manifest != nil {
			plugin.Kind, plugin.Handlers = string(manifest.Kind), handlerNames(manifest.Subscriptions)
		}
		plugins = append(plugins, plugin)
	}
	return plugins
}

func (p pagePlugins) Install(ctx context.Context, fileName string, module io.Reader) error {
	return p.folder.Install(ctx, fileName, module)
}
