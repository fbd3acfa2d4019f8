package web

import (
	"context"
	"io"
	"net/http"

	"mcp-agent/runtime/config"
)

// Plugins is the plugins folder. Each change is in force when it returns.
type Plugins interface {
	List() []Plugin
	// Upload leaves the folder as it is unless the file can be a plugin. Without replace, one that would take another's
	// place gives ErrReplaces.
	Upload(ctx context.Context, fileName string, content io.Reader, replace bool) error
	Install(context.Context, PluginSource) error
	Update(ctx context.Context, name string) (changed bool, err error)
	Remove(ctx context.Context, name string) error
	// Hash returns what would pin the plugin as it is now.
	Hash(ctx context.Context, name string) (string, error)
}

// ErrReplaces is the answer to an upload that has to be confirmed.
var ErrReplaces error = refusal{http.StatusConflict, "there is a plugin of that name already: send it again with &replace"}

// Plugin is a file of the plugins folder.
type Plugin struct {
	Name, Kind string
	Handlers   []string
	Settings   config.Plugin
	Err        error
}

// PluginSource is the form for `plugin install`. Only Address is needed.
type PluginSource struct {
	Address, Name, Signer, Issuer string
	PublicKey                     string `json:"public_key"`
}

var pluginFields = fields{
	"hosts": listField, "read": listField, "write": listField, "tools": listField, "events": listField,
	"send": switchField, "model": switchField, "config": tableField,
}

func (s *Server) uploadPlugin(r *http.Request) (any, error) {
	query := r.URL.Query()
	return nil, s.Plugins.Upload(r.Context(), query.Get("name"), r.Body, query.Has("replace"))
}

func (s *Server) installPlugin(ctx context.Context, from PluginSource) (any, error) {
	return nil, s.Plugins.Install(ctx, from)
}

func (s *Server) updatePlugin(ctx context.Context, body named) (any, error) {
	return s.Plugins.Update(ctx, body.Name)
}

func (s *Server) removePlugin(ctx context.Context, body named) (any, error) {
	return nil, s.Plugins.Remove(ctx, body.Name)
}

func (s *Server) enablePlugin(ctx context.Context, body switched) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error {
		return file.SetKeys([]string{"plugins", body.Name}, map[string]any{"enabled": body.On})
	})
}

// openPlugin needs no file of that name, since a plugin may not load until it has its config.
func (s *Server) openPlugin(_ context.Context, body named) (any, error) {
	written, err := s.service.Config.Get().FileToEdit().Written()
	entry := written.Table("plugins", body.Name)
	form := s.openEntry(body.Name, entry, pluginFields)
	if entry["sha256"] != nil {
		form.Values["pin"] = "on"
	}
	return form, err
}

// editPlugin never moves a pin, which would trust a changed file unasked.
func (s *Server) editPlugin(ctx context.Context, form entryForm) (any, error) {
	return nil, s.Save(ctx, func(file config.File) error {
		written, err := file.Written()
		if err != nil {
			return err
		}
		entry := written.Table("plugins", form.Name)
		changes, err := s.changes(form, entry, pluginFields)
		if pin, given := form.Values["pin"]; err == nil && given && pin == "" {
			changes["sha256"] = nil
		} else if err == nil && given && entry["sha256"] == nil {
			changes["sha256"], err = s.Plugins.Hash(ctx, form.Name)
		}
		if err != nil {
			return err
		}
		return file.SetKeys([]string{"plugins", form.Name}, changes)
	})
}
