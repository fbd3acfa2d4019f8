package web

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// Servers edits the config's servers. Each change is saved, and takes effect at once.
type Servers interface {
	Add(context.Context, NewServer) error
	// Import takes mcpServers JSON.
	Import(ctx context.Context, text string) ([]config.Imported, error)
	Enable(ctx context.Context, name string, on bool) error
	Remove(ctx context.Context, name string) error
}

// NewServer is the form for adding a server.
type NewServer struct {
	Name, Endpoint, Description string
	Env, Headers                map[string]string
}

// Plugins is the plugins folder.
type Plugins interface {
	List() []Plugin
	// Install leaves the folder as it is unless the module can be a plugin.
	Install(ctx context.Context, fileName string, module io.Reader) error
}

// Plugin is a file of the plugins folder.
type Plugin struct {
	Name, Kind string
	Handlers   []string
	Settings   config.Plugin
	Err        error
}

// serverCard shows a server or a plugin.
type serverCard struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Description string `json:"description"`
	// Endpoint leaves out a program's arguments and all of a URL but its host, since any of that may be a secret.
	Endpoint string `json:"endpoint,omitempty"`
	// Health is off, starting, ready or failed.
	Health   string              `json:"health"`
	Error    string              `json:"error,omitempty"`
	Tools    []toolCard          `json:"tools"`
	Handlers []string            `json:"handlers,omitempty"`
	Grants   map[string][]string `json:"grants,omitempty"`
}

type toolCard struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Schema      string `json:"schema"`
	ReadOnly    bool   `json:"read_only"`
	Asks        bool   `json:"asks"`
	Denied      bool   `json:"denied"`
}

func (s *Server) readTools() (any, error) {
	servers, plugins := []serverCard{}, []serverCard{}
	for _, settings := range s.service.Config.Get().Servers {
		card := s.card(settings.Name, settings.Enabled)
		card.Kind, card.Description = string(settings.Kind), cmp.Or(settings.Description, card.Description)
		if address, err := url.Parse(settings.URL); err == nil && address.Host != "" {
			card.Endpoint = address.Host
		} else if settings.Kind == config.Stdio {
			card.Endpoint = settings.Command[0]
		}
		servers = append(servers, card)
	}
	for _, plugin := range s.Plugins.List() {
		card := s.card(plugin.Name, plugin.Settings.Enabled)
		card.Kind, card.Handlers, card.Grants = plugin.Kind, plugin.Handlers, grantsOf(plugin.Settings)
		if plugin.Kind != "" && card.Health == "starting" { // it has only handlers
			card.Health = "ready"
		}
		if plugin.Err != nil {
			card.Health, card.Error = "failed", plugin.Err.Error()
		}
		plugins = append(plugins, card)
	}
	return map[string]any{"servers": servers, "plugins": plugins}, nil
}

func (s *Server) card(name string, enabled bool) serverCard {
	hub := s.service.Hub
	catalog := hub.Catalog()
	card := serverCard{Name: name, Health: "starting", Tools: []toolCard{}}
	index := slices.IndexFunc(catalog.Servers, func(server tools.Server) bool { return server.Name == name })
	if !enabled {
		card.Health = "off"
	}
	if !enabled || index < 0 {
		return card
	}
	card.Health, card.Description = "ready", catalog.Servers[index].Description
	if err := catalog.Servers[index].Err; err != nil {
		card.Health, card.Error = "failed", err.Error()
	}
	for _, tool := range catalog.Tools {
		if tool.Server == name {
			card.Tools = append(card.Tools, toolCard{tool.Name, tool.Description, string(tool.Schema), tool.ReadOnly, hub.Asks(tool), hub.Denies(tool.FullName)})
		}
	}
	return card
}

func grantsOf(settings config.Plugin) map[string][]string {
	grants := map[string][]string{}
	lists := map[string][]string{"hosts": settings.Hosts, "read": settings.Read, "write": settings.Write, "tools": settings.Tools, "events": settings.Events}
	for name, list := range lists {
		if len(list) > 0 {
			grants[name] = list
		}
	}
	for name, granted := range map[string]bool{"send": settings.Send, "model": settings.Model} {
		if granted {
			grants[name] = []string{}
		}
	}
	return grants
}

func (s *Server) addServer(ctx context.Context, form NewServer) (any, error) {
	return nil, s.Servers.Add(ctx, form)
}

func (s *Server) importServers(ctx context.Context, body struct{ Text string }) (any, error) {
	report, err := s.Servers.Import(ctx, body.Text)
	warnings := []string{}
	for _, server := range report {
		warnings = append(warnings, server.Warnings()...)
	}
	return map[string]any{"servers": report, "warnings": warnings}, err
}

func (s *Server) enableServer(ctx context.Context, body struct {
	Name string
	On   bool
}) (any, error) {
	return nil, s.Servers.Enable(ctx, body.Name, body.On)
}

func (s *Server) removeServer(ctx context.Context, body struct{ Name string }) (any, error) {
	return nil, s.Servers.Remove(ctx, body.Name)
}

func (s *Server) installPlugin(r *http.Request) (any, error) {
	return nil, s.Plugins.Install(r.Context(), r.URL.Query().Get("name"), r.Body)
}

// tryTool is the owner acting, as with the command `call`.
func (s *Server) tryTool(ctx context.Context, body struct{ Name, Args string }) (any, error) {
	ctx = tools.WithCaller(ctx, tools.Caller{Author: tools.Owner, Terminal: s.Name, Chat: s.Name})
	result, err := s.service.Hub.Call(tools.WithResultLimit(ctx, tools.ModelResultLimit), body.Name, json.RawMessage(cmp.Or(strings.TrimSpace(body.Args), "{}")))
	result.Text, result.Structured = agent.Abridge(s.redact(cmp.Or(result.Text, string(result.Structured))), shownBytes), nil
	result.Images = slices.DeleteFunc(result.Images, func(image tools.Image) bool { return !channel.File{Data: image.Data}.IsImage() })
	return result, err
}
