package app

import (
	"slices"

	"mcp-agent/builtins/fetch"
	"mcp-agent/builtins/filesystem"
	"mcp-agent/builtins/nodejs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

func (b *builtins) newNodejs(cfg *config.Config, args []string) (tools.Server, error) {
	options := nodejs.Options{Hub: b.Hub, Protected: b.protected(), Zone: cfg.Agent.Location}
	options.FetchServers = fetchServers(cfg)
	// A server with bad arguments is left out here, and reported when it is made itself.
	for _, server := range cfg.Servers {
		if isBuiltin(server, "filesystem") {
			if files, err := filesystem.Open(server.Command[1:], options.Protected); err == nil {
				options.FileServers = append(options.FileServers, system.FileServer{Name: server.Name, Files: files})
			}
		}
	}
	server, err := nodejs.New(args, options)
	if err != nil {
		return tools.Server{}, err
	}
	b.opened.add(server.Close)
	return server.Tools(), nil
}

// fetchServers lists those as which a script may fetch, and leaves out one with bad arguments.
func fetchServers(cfg *config.Config) (servers []system.FetchServer) {
	for _, server := range cfg.Servers {
		if !isBuiltin(server, "fetch") {
			continue
		}
		if network, err := fetch.Network(server.Command[1:]); err == nil {
			servers = append(servers, system.FetchServer{Name: server.Name, Network: network})
		}
	}
	return servers
}

func isBuiltin(server config.Server, name string) bool {
	return server.Enabled && server.Kind == config.Builtin && server.Command[0] == name
}

// ExtendNodejs adds flags to the first nodejs server of a config that is not yet in use, and returns that server's name.
// A config that has none gets one.
func ExtendNodejs(cfg *config.Config, flags []string) (name string, err error) {
	if _, err := nodejs.New(flags, nodejs.Options{}); err != nil {
		return "", err
	}
	index := slices.IndexFunc(cfg.Servers, func(s config.Server) bool { return isBuiltin(s, "nodejs") })
	if index < 0 {
		index = len(cfg.Servers)
		cfg.Servers = append(cfg.Servers, config.Server{Name: "nodejs", Kind: config.Builtin, Command: []string{"nodejs"}, Enabled: true})
	}
	server := &cfg.Servers[index]
	server.Command = append(server.Command, flags...)
	return server.Name, nil
}
