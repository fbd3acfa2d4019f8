package app

import (
	"context"
	"errors"
	"io"

	"mcp-agent/runtime/config"
	"mcp-agent/terminals/web"
	"mcp-agent/wasm"
	"mcp-agent/wasm/download"
)

// pagePlugins is web.Plugins.
type pagePlugins struct{ tools *Tools }

func (p pagePlugins) List() (plugins []web.Plugin) {
	for _, status := range p.tools.plugins.Plugins() {
		plugin := web.Plugin{Name: status.Name, Settings: status.Settings, Err: status.Err}
		if manifest := status.Manifest; manifest != nil {
			plugin.Kind, plugin.Handlers = string(manifest.Kind), handlerNames(manifest.Subscriptions)
		}
		plugins = append(plugins, plugin)
	}
	return plugins
}

func (p pagePlugins) Upload(ctx context.Context, fileName string, content io.Reader, replace bool) error {
	err := p.tools.plugins.Install(ctx, fileName, content, replace, func(name, hash string) error {
		return p.tools.saveFromPage(ctx, func(file config.File) error {
			return file.SetKeys([]string{"plugins", name}, map[string]any{"sha256": hash})
		})
	})
	if errors.Is(err, wasm.ErrReplaces) {
		return web.ErrReplaces
	}
	return err
}

func (p pagePlugins) Install(ctx context.Context, from web.PluginSource) error {
	source := download.Source{Address: config.ExpandHome(from.Address), Trust: download.Trust{PublicKey: from.PublicKey, Signer: from.Signer, Issuer: from.Issuer}}
	if err := source.Check(); err != nil {
		return err
	}
	_, err := wasm.Add(ctx, p.tools.Live.Get(), from.Name, source)
	return p.applied(ctx, err)
}

func (p pagePlugins) Update(ctx context.Context, name string) (changed bool, err error) {
	plugin, err := wasm.Update(ctx, p.tools.Live.Get(), name, download.Source{})
	return err == nil && !plugin.Unchanged, p.applied(ctx, err)
}

func (p pagePlugins) Remove(ctx context.Context, name string) error {
	_, err := wasm.Remove(p.tools.Live.Get(), name, true) // the page has asked
	return p.applied(ctx, err)
}

func (p pagePlugins) Hash(ctx context.Context, name string) (string, error) {
	return wasm.Hash(ctx, p.tools.Live.Get(), name)
}

// applied puts in force what package wasm has written, unless that failed.
func (p pagePlugins) applied(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	defer p.tools.plugins.Refresh()
	return p.tools.saveFromPage(ctx, func(config.File) error { return nil })
}
