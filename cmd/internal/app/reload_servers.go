package app

import (
	"fmt"
	"reflect"
	"slices"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/wasm"
)

// serverChanges is what an edit does to the servers. One that it leaves as it was is in none of the lists.
type serverChanges struct {
	// removed and replaced name the running servers that go for good, and those that give way to one of the same name.
	removed, replaced []string
	builtin           []tools.Server
	outside           []config.Server
}

// prepareServers makes the built-in servers that an edit calls for, and publishes nothing.
func (t *Tools) prepareServers(running, edited *config.Config) (changes serverChanges, err error) {
	before, after := enabledServers(running), enabledServers(edited)
	for _, server := range after {
		old, existed := findServer(before, server.Name)
		same := existed && reflect.DeepEqual(old, server)
		if same && !readsOtherSettings(server, before, after) || !t.worksQueue && servesItself(edited, server) {
			continue
		}
		if !existed && t.hasPlugin(edited, server.Name) {
			return changes, &config.Error{File: edited.File, Message: fmt.Sprintf("there is already a plugin named %s: choose another name for the server", server.Name)}
		}
		if t.policy.Serves(server.Name) {
			return changes, &config.Error{File: edited.File, Message: fmt.Sprintf("the policy's tools have the name %s: choose another for the server", server.Name)}
		}
		if existed && !same {
			changes.replaced = append(changes.replaced, server.Name)
		}
		if server.Kind != config.Builtin {
			changes.outside = append(changes.outside, server)
			continue
		}
		made, err := t.builtins.build(edited, server)
		if err != nil {
			return changes, err
		}
		changes.builtin = append(changes.builtin, made)
	}
	for _, server := range before {
		if now, stays := findServer(after, server.Name); !stays || !t.worksQueue && servesItself(edited, now) {
			changes.removed = append(changes.removed, server.Name)
		}
	}
	return changes, nil
}

func enabledServers(cfg *config.Config) []config.Server {
	return slices.DeleteFunc(slices.Clone(cfg.Servers), func(server config.Server) bool { return !server.Enabled })
}

func findServer(servers []config.Server, name string) (config.Server, bool) {
	if i := slices.IndexFunc(servers, func(s config.Server) bool { return s.Name == name }); i >= 0 {
		return servers[i], true
	}
	return config.Server{}, false
}

// readsOtherSettings reports a built-in that must be made anew although its own entry is as it was.
func readsOtherSettings(server config.Server, before, after []config.Server) bool {
	if isBuiltin(server, "nodejs") { // it has a warm worker to lose, so only if its scripts' reach has changed
		unrelated := func(s config.Server) bool { return !isBuiltin(s, "filesystem") && !isBuiltin(s, "fetch") }
		return !reflect.DeepEqual(slices.DeleteFunc(slices.Clone(before), unrelated), slices.DeleteFunc(slices.Clone(after), unrelated))
	}
	isChannel := server.Kind == config.Builtin && Channels.Find(server.Command[0]) != nil // it may share a terminal's keys
	return isBuiltin(server, "subagent") || isBuiltin(server, "policy") || isChannel
}

func (t *Tools) hasPlugin(cfg *config.Config, name string) bool {
	return cfg.Plugin(name).Enabled && slices.ContainsFunc(t.plugins.Plugins(), func(plugin wasm.Status) bool { return plugin.Name == name })
}

// withdrawServers takes the old servers off the hub. Their calls in flight finish, and new ones wait for a replacement.
func (t *Tools) withdrawServers(changes serverChanges) {
	for _, name := range changes.removed {
		t.builtins.Clients.Retire(name)
		t.Hub.Remove(name)
	}
	for _, name := range changes.replaced {
		t.builtins.Clients.Retire(name)
		t.Hub.Expect(name)
	}
}

func (t *Tools) publishServers(changes serverChanges) {
	for _, server := range changes.builtin {
		t.Hub.Set(server)
	}
	t.Connect(changes.outside)
}
