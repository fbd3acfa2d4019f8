package app

import (
	"context"
	"maps"
	"reflect"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/terminals/web"
)

// pageServers is web.Servers.
type pageServers struct{ *reloader }

func (p pageServers) Add(ctx context.Context, form web.NewServer) error {
	keys := map[string]any{
		"name": strings.TrimSpace(form.Name), "endpoint": strings.TrimSpace(form.Endpoint), "description": form.Description,
		"env": form.Env, "headers": form.Headers,
	}
	maps.DeleteFunc(keys, func(_ string, value any) bool { return reflect.ValueOf(value).Len() == 0 })
	return p.save(ctx, func(file config.File) error {
		_, err := file.AddServers([]config.Entry{{Keys: keys}}, false)
		return err
	})
}

func (p pageServers) Import(ctx context.Context, text string) (report []config.Imported, err error) {
	err = p.save(ctx, func(file config.File) (err error) {
		report, err = p.Live.Get().Import(file, config.ImportSource{Name: "the text", Text: text})
		return err
	})
	return report, err
}

func (p pageServers) Enable(ctx context.Context, name string, on bool) error {
	return p.save(ctx, func(file config.File) error { return file.SetServerKeys(name, map[string]any{"enabled": on}) })
}

func (p pageServers) Remove(ctx context.Context, name string) error {
	return p.save(ctx, func(file config.File) error { return file.RemoveServer(name) })
}
