package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient/oauth"
	"mcp-agent/terminals/channel"
)

// setupActions are those of the Tools and Settings pages.
func (s *Server) setupActions() map[string]action {
	return map[string]action{
		"POST /api/tools/call":      withBody(s.tryTool),
		"POST /api/servers/add":     withBody(s.addServer),
		"POST /api/servers/open":    withBody(s.openServer),
		"POST /api/servers/edit":    withBody(s.editServer),
		"POST /api/servers/import":  withBody(s.importServers),
		"POST /api/servers/enable":  withBody(s.enableServer),
		"POST /api/servers/retry":   withBody(s.retryServer),
		"POST /api/servers/login":   withBody(s.loginToServer),
		"POST /api/servers/remove":  withBody(s.removeServer),
		"POST /api/plugins":         s.uploadPlugin,
		"POST /api/plugins/install": withBody(s.installPlugin),
		"POST /api/plugins/update":  withBody(s.updatePlugin),
		"POST /api/plugins/open":    withBody(s.openPlugin),
		"POST /api/plugins/edit":    withBody(s.editPlugin),
		"POST /api/plugins/enable":  withBody(s.enablePlugin),
		"POST /api/plugins/remove":  withBody(s.removePlugin),
		"POST /api/models/list":     withBody(s.listModels),
		"POST /api/models/connect":  withBody(s.connectModel),
		"POST /api/models/remove":   withBody(s.removeModel),
		"POST /api/channels/open":   withBody(s.openChannel),
		"POST /api/channels/save":   withBody(s.saveChannel),
		"POST /api/channels/retry":  withBody(s.retryChannel),
		"POST /api/channels/login":  withBody(s.loginToChannel),
		"POST /api/channels/pair":   withBody(s.pairChannel),
		"POST /api/channels/remove": withBody(s.removeChannel),
		"POST /api/logins/state":    withBody(s.loginState),
		"POST /api/logins/answer":   withBody(s.answerLogin),
		"POST /api/logins/cancel":   withBody(s.cancelLogin),
	}
}

// named is the body of a request about a server, a plugin, a model or a channel.
type named struct{ Name string }

// switched is the body of a request that switches one on or off.
type switched struct {
	Name string
	On   bool
}

// serverCard shows a server or a plugin.
type serverCard struct {
	Name        string `json:"name"`
	Kind        string `json:"kind"`
	Description string `json:"description"`
	// Endpoint leaves out a program's arguments and all of a URL but its host, since any of that may be a secret.
	Endpoint string `json:"endpoint,omitempty"`
	// Health is off, starting, ready, silent, login or failed.
	Health string     `json:"health"`
	Error  string     `json:"error,omitempty"`
	Tools  []toolCard `json:"tools"`
	Remote bool       `json:"remote,omitempty"`
	// Limits are a server's allowed_tools and denied_tools.
	Limits   map[string][]string `json:"limits,omitempty"`
	Handlers []string            `json:"handlers,omitempty"`
	Grants   map[string][]string `json:"grants,omitempty"`
	Pinned   bool                `json:"pinned,omitempty"`
	// Installed is set for a plugin that has a source to be updated from.
	Installed bool `json:"installed,omitempty"`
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
		card.Remote, card.Limits = settings.Remote(), filled(map[string][]string{"allowed_tools": settings.AllowedTools, "denied_tools": settings.DeniedTools})
		// The hub keeps a server's known tools on offer while it starts or hangs, and gives up waiting for a slow one.
		switch health := s.service.Clients.Health(settings.Name); {
		case health.Starting:
			card.Health, card.Error = "starting", ""
		case health.Silent && card.Health == "ready":
			card.Health = "silent"
		}
		servers = append(servers, card)
	}
	for _, plugin := range s.Plugins.List() {
		card := s.card(plugin.Name, plugin.Settings.Enabled)
		card.Kind, card.Handlers, card.Grants = plugin.Kind, plugin.Handlers, grantsOf(plugin.Settings)
		card.Pinned, card.Installed = plugin.Settings.SHA256 != "", plugin.Settings.Source != ""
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
		if required, ok := errors.AsType[*oauth.LoginRequired](err); ok && required.Renewal == nil {
			card.Health, card.Error = "login", ""
		}
	}
	for _, tool := range catalog.Tools {
		if tool.Server == name {
			card.Tools = append(card.Tools, toolCard{tool.Name, tool.Description, string(tool.Schema), tool.ReadOnly, hub.Asks(tool), hub.Denies(tool.FullName)})
		}
	}
	return card
}

func grantsOf(settings config.Plugin) map[string][]string {
	grants := filled(map[string][]string{"hosts": settings.Hosts, "read": settings.Read, "write": settings.Write, "tools": settings.Tools, "events": settings.Events})
	for name, granted := range map[string]bool{"send": settings.Send, "model": settings.Model} {
		if granted {
			grants[name] = []string{}
		}
	}
	return grants
}

// filled drops the empty lists.
func filled(lists map[string][]string) map[string][]string {
	maps.DeleteFunc(lists, func(_ string, list []string) bool { return len(list) == 0 })
	return lists
}

// tryTool is the owner acting, as with the command `call`.
func (s *Server) tryTool(ctx context.Context, body struct{ Name, Args string }) (any, error) {
	ctx = tools.WithCaller(ctx, tools.Caller{Author: tools.Owner, Terminal: s.Name, Chat: s.Name})
	result, err := s.service.Hub.Call(tools.WithResultLimit(ctx, tools.ModelResultLimit), body.Name, json.RawMessage(cmp.Or(strings.TrimSpace(body.Args), "{}")))
	result.Text, result.Structured = agent.Abridge(s.redact(cmp.Or(result.Text, string(result.Structured))), shownBytes), nil
	result.Images = slices.DeleteFunc(result.Images, func(image tools.Image) bool { return !channel.File{Data: image.Data}.IsImage() })
	return result, err
}
