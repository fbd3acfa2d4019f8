package main

import (
	"fmt"

	"mcp-agent/builtins/clock"
	"mcp-agent/builtins/command"
	"mcp-agent/builtins/fetch"
	"mcp-agent/builtins/filesystem"
	"mcp-agent/builtins/git"
	"mcp-agent/builtins/memory"
	"mcp-agent/builtins/skill"
	"mcp-agent/builtins/subagent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// startBuiltins publishes the config's built-in servers.
func (a *app) startBuiltins() error {
	for _, settings := range a.Config.Servers {
		if !settings.Enabled || settings.Kind != config.Builtin {
			continue
		}
		if err := a.startBuiltin(settings); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) startBuiltin(settings config.Server) error {
	server, err := a.newBuiltin(settings)
	if err != nil {
		return &config.Error{File: a.Config.File, Message: fmt.Sprintf("the server %s: %v", settings.Name, err)}
	}
	server.Name, server.Description = settings.Name, settings.Description
	server.Allowed, server.Denied = settings.AllowedTools, settings.DeniedTools
	if settings.Defer != nil {
		server.Defer = settings.Defer
	} else if server.Defer == nil && len(server.Tools) < 10 {
		server.Defer = new(false) // they are small, and nodejs is the way to the deferred ones
	}
	a.Hub.Set(server)
	return nil
}

// newBuiltin checks a server's arguments and starts nothing, so `check` calls it too, on an app with only a Config.
func (a *app) newBuiltin(settings config.Server) (tools.Server, error) {
	switch args := settings.Command[1:]; settings.Command[0] {
	case "filesystem":
		return filesystem.New(args, a.protected())
	case "fetch":
		return fetch.New(args, a.Hub, settings.Name)
	case "skill":
		return skill.New(args, a.Config.Dir, a.protected())
	case "command":
		return command.New(args)
	case "git":
		return git.New(args, a.protected())
	case "memory":
		return memory.New(args, a.Config, a.Store.SearchMessages)
	case "subagent":
		return subagent.New(args, a.Config, a.runSubagent)
	case "time":
		return clock.New(args, clock.Options{Zone: a.Config.Agent.Location, Store: a.Store, IsAutopilot: a.isAutopilot})
	case "nodejs":
		return a.newNodejs(args)
	case "policy":
		return a.newPolicyServer(args)
	case "qq", "feishu", "weixin":
		return a.newChannelServer(settings)
	}
	return tools.Server{}, fmt.Errorf("there is no built-in %q", settings.Command[0])
}
