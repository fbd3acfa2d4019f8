package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/system"
)

// ServerName is the server that has the policy's tools.
const ServerName = "autopilot"

// maxToolNesting bounds the VMs that tools can hold by calling each other, or themselves.
const maxToolNesting = 8

// anywhere is the network of the owner's own code.
var anywhere = guard.Network{Private: true}

// toolServer runs a program's tools.
type toolServer struct {
	program *Program
	runs    *run.Runner
	// fetchServers, which may be nil, lists those that judge a read-only tool's requests.
	fetchServers func() []system.FetchServer
}

func (s toolServer) server() tools.Server {
	server := tools.Server{Name: ServerName}
	for _, tool := range s.program.Tools {
		server.Tools = append(server.Tools, tools.Tool{
			Name: tool.Name, Description: tool.Description, Schema: tool.Schema, ReadOnly: tool.ReadOnly, Risk: tools.Edits,
			Run: func(ctx context.Context, args json.RawMessage) (tools.Result, error) { return s.call(ctx, tool, args) },
		})
	}
	return server
}

type toolCallersKey struct{}

func (s toolServer) call(ctx context.Context, tool Tool, args json.RawMessage) (result tools.Result, err error) {
	callers, _ := ctx.Value(toolCallersKey{}).([]string)
	if len(callers) >= maxToolNesting {
		return result, fmt.Errorf("the policy's tools may call each other %d deep at most: %s", maxToolNesting, strings.Join(callers, " > "))
	}
	ctx = context.WithValue(ctx, toolCallersKey{}, append(slices.Clip(callers), tool.Name))
	limit := s.runs.Config.Get().Policy.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: the tool ran for over %s (timeout under [policy])", sandbox.ErrTimeLimit, config.FormatDuration(limit)))
	defer cancel()

	var network http.RoundTripper = anywhere
	if tool.ReadOnly && tools.CallerOf(ctx).Author == tools.Untrusted {
		network = s.judgedNetwork()
	}
	source := run.Source{Concurrent: true, Tool: true, ReadOnly: tool.ReadOnly}
	err = s.runs.Transact(ctx, source, func(ctx context.Context, job run.Job) (err error) {
		result.Text, err = s.program.callTool(ctx, job, tool.Name, args, network)
		return err
	})
	if err != nil { // process.env may be in it
		return tools.Result{Text: config.Redact(err.Error(), s.runs.Config.Secrets()), IsError: true, Cut: tools.IsCut(err) || ctx.Err() != nil}, nil
	}
	return result, nil
}

// judgedNetwork puts each request to the gate as a call of the fetch server, since nobody was asked about the tool.
func (s toolServer) judgedNetwork() http.RoundTripper {
	host := &system.Host{Hub: s.runs.Hub, Remedy: func(_, host string) string {
		return "a readOnly tool fetches as its caller would: drop readOnly, or have a fetch server with --allow-host=" + host
	}}
	if s.fetchServers != nil {
		host.FetchServers = s.fetchServers()
	}
	return host.Transport()
}

func (p *Program) callTool(ctx context.Context, job run.Job, name string, args json.RawMessage, network http.RoundTripper) (string, error) {
	job.Input = args
	// No handler has this index, so the VMs of the two are counted apart.
	text, err := p.work(ctx, job, "tool", header{Handler: -1, Label: name}, network)
	return string(text), err
}

// checkServerName refuses tools that would take the place of a server of the config.
func (p *Program) checkServerName(cfg *config.Config) error {
	if len(p.Tools) > 0 && slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Enabled && s.Name == ServerName }) {
		return fmt.Errorf("its tools belong to the server %s, and the config has a server of that name: rename that one", ServerName)
	}
	return nil
}

// publishTools puts a program's tools in place of the last one's. It needs the lock.
func (l *Live) publishTools(program *Program) {
	has := len(program.Tools) > 0
	if had := l.hasTools.Swap(has); has {
		l.Hub.Set(toolServer{program, l.Queue.Runs, l.FetchServers}.server())
	} else if had {
		l.Hub.Remove(ServerName)
	}
}

// Serves reports whether the policy in force has tools under this server's name.
func (l *Live) Serves(name string) bool { return name == ServerName && l.hasTools.Load() }

// Server lists the program's tools, which must not be called.
func (p *Program) Server() tools.Server { return toolServer{program: p}.server() }
