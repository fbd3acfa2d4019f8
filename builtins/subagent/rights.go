package subagent

import (
	"cmp"
	"reflect"
	"slices"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// Config returns the config that a subagent runs on, given the main agent's and its own. Only the models and the servers
// are its own: the folders, the budget and the gate stay the main agent's. ownServers reports that its servers differ.
func Config(main, own *config.Config) (cfg *config.Config, ownServers bool) {
	cfg = new(*main)
	cfg.LLM, cfg.Models = own.LLM, own.Models
	if reflect.DeepEqual(own.Servers, main.Servers) {
		return cfg, false
	}
	// The main agent's servers stay, switched off, so that their subagent folders are still protected.
	inherited := slices.Clone(main.Servers)
	for i := range inherited {
		inherited[i].Enabled = false
	}
	cfg.Servers = slices.Concat(own.Servers, inherited)
	return cfg, true
}

// Narrow applies what is stricter in a subagent's [approval]. What is wider there counts for nothing.
func Narrow(caller tools.Caller, hub *tools.Hub, main, own config.Approval) tools.Caller {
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

// ProtectedFolders lists where a subagent could come from, now or once such a server is switched on.
func ProtectedFolders(cfg *config.Config) []string {
	folders, _ := Folders(nil, cfg.Dir)
	for _, server := range cfg.Servers {
		if server.Kind == config.Builtin && server.Command[0] == "subagent" {
			named, _ := Folders(server.Command[1:], cfg.Dir) // New reports bad arguments
			folders = append(folders, named...)
		}
	}
	return folders
}
