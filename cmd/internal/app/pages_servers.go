package app

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/web"
	"mcp-agent/wasm"
)

// pageServers is web.Servers. It keeps the running servers in step with its edits of the config.
type pageServers struct {
	tools *Tools

	editing sync.Mutex
	mu      sync.Mutex
	running []config.Server
}

func (p *pageServers) Configured() []config.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running
}

func (p *pageServers) Add(form web.NewServer) error {
	keys := map[string]any{
		"name": strings.TrimSpace(form.Name), "endpoint": strings.TrimSpace(form.Endpoint), "description": form.Description,
		"env": form.Env, "headers": form.Headers,
	}
	maps.DeleteFunc(keys, func(_ string, value any) bool { return reflect.ValueOf(value).Len() == 0 })
	return p.edit(func(file config.File) error {
		_, err := file.AddServers([]config.Entry{{Keys: keys}}, false)
		return err
	})
}

func (p *pageServers) Import(text string) error {
	entries, err := p.tools.Config.ParseImport("the JSON", text)
	if err != nil {
		return err
	}
	return p.edit(func(file config.File) error {
		_, err := file.AddServers(entries, true)
		return err
	})
}

func (p *pageServers) Enable(name string, on bool) error {
	return p.edit(func(file config.File) error { return file.SetServerKeys(name, map[string]any{"enabled": on}) })
}

func (p *pageServers) Remove(name string) error {
	return p.edit(func(file config.File) error { return file.RemoveServer(name) })
}

// edit changes the config and then the running servers. It takes back a change with which the agent would not start again.
func (p *pageServers) edit(change func(file config.File) error) error {
	p.editing.Lock()
	defer p.editing.Unlock()
	edited, err := p.tools.Config.EditOrRollBack(change, p.check)
	if err != nil {
		return err
	}
	return p.apply(edited.Servers)
}

// changed returns those of the servers that are not among the others as they are.
func changed(servers, others []config.Server) []config.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(server config.Server) bool {
		return slices.ContainsFunc(others, func(other config.Server) bool { return reflect.DeepEqual(server, other) })
	})
}

func (p *pageServers) check(edited *config.Config) error {
	logs.Hide(edited.Secrets())
	if err := edited.Require("mcp"); err != nil {
		return err
	}
	trial := trialBuiltins(edited, p.tools.builtins.version)
	defer trial.close()
	for _, server := range changed(edited.Servers, p.Configured()) {
		if server.Enabled && slices.ContainsFunc(p.tools.plugins.Plugins(), func(plugin wasm.Status) bool { return plugin.Name == server.Name }) {
			return fmt.Errorf("there is already a plugin named %s: choose another name", server.Name)
		}
		if server.Enabled && server.Kind == config.Builtin {
			if _, err := trial.newServer(server); err != nil {
				return fmt.Errorf("the server %s: %w", server.Name, err)
			}
		}
	}
	return nil
}

func (p *pageServers) apply(servers []config.Server) (err error) {
	b, old := p.tools.builtins, p.Configured()
	p.mu.Lock()
	p.running = servers
	p.mu.Unlock()
	for _, gone := range changed(old, servers) {
		if b.Clients.Remove(gone.Name); gone.Enabled {
			b.Hub.Remove(gone.Name)
		}
	}
	for _, server := range changed(servers, old) {
		switch {
		case !server.Enabled:
		case server.Kind != config.Builtin:
			b.Clients.Add(server)
		case Channels.Find(server.Command[0]) != nil:
			b.Hub.Set(tools.Server{Name: server.Name, Err: errors.New("a chat channel connects when the agent starts: restart it")})
		default:
			err = errors.Join(err, b.start(server))
		}
	}
	return err
}
