package main

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"mcp-agent/builtins/subagent"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
)

// runSubagent gives a subagent with a config of its own its model and its servers, for the length of its task.
func (a *app) runSubagent(ctx context.Context, own *config.Config, turn agent.Turn) (agent.Outcome, error) {
	if own == nil {
		return a.Agent.Run(ctx, turn)
	}
	// The folders, the budget and the gate stay the main agent's.
	cfg := *a.Config
	cfg.LLM, cfg.Models = own.LLM, own.Models
	logs.hide(own.Secrets())
	child := *a
	child.Config, child.closers = &cfg, nil
	defer child.close()
	ownServers := !reflect.DeepEqual(own.Servers, a.Config.Servers)
	if ownServers {
		child.Hub = a.Hub.Sibling()
	}
	child.Agent = agent.New(&cfg, a.Store, child.Hub)
	child.onClose(child.Agent.Close)
	if ownServers {
		if err := child.replaceServers(ctx, own.Servers); err != nil {
			return agent.Outcome{}, err
		}
	}
	turn.Caller = narrowed(turn.Caller, child.Hub, a.Config.Approval, own.Approval)
	return child.Agent.Run(ctx, turn)
}

// replaceServers starts a subagent's servers. The main agent's stay in its config, switched off, so that their
// subagent folders are still protected.
func (a *app) replaceServers(ctx context.Context, servers []config.Server) error {
	inherited := slices.Clone(a.Config.Servers)
	for i := range inherited {
		inherited[i].Enabled = false
	}
	a.Config.Servers = slices.Concat(servers, inherited)
	clients := mcpclient.Start(a.Hub, servers, mcpclient.Options{StateDir: a.Config.StateDir, Version: version})
	a.onClose(clients.Close)
	err := a.startBuiltins()
	a.Hub.Wait(ctx)
	return err
}

// narrowed applies what is stricter in a subagent's [approval]. What is wider there counts for nothing.
func narrowed(caller tools.Caller, hub *tools.Hub, main, own config.Approval) tools.Caller {
	if own.Mode != main.Mode && slices.Index(config.ApprovalModes, own.Mode) < slices.Index(config.ApprovalModes, cmp.Or(caller.Mode, main.Mode)) {
		caller.Mode = own.Mode
	}
	if slices.Equal(own.Deny, main.Deny) && slices.Equal(own.Ask, main.Ask) {
		return caller
	}
	var kept []string
	for _, tool := range hub.Catalog().Tools {
		name := tool.FullName
		if !tools.MatchAny(own.Deny, name) && (!tools.MatchAny(own.Ask, name) || tools.MatchAny(main.Ask, name)) {
			kept = append(kept, name)
		}
	}
	return caller.Limited(kept)
}

// subagentFolders lists where a subagent could come from, now or once such a server is switched on.
func subagentFolders(cfg *config.Config) []string {
	folders, _ := subagent.Folders(nil, cfg.Dir)
	for _, server := range cfg.Servers {
		if server.Kind == config.Builtin && server.Command[0] == "subagent" {
			named, _ := subagent.Folders(server.Command[1:], cfg.Dir) // startBuiltins reports bad arguments
			folders = append(folders, named...)
		}
	}
	return folders
}
