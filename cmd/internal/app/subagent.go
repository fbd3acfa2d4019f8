package app

import (
	"context"

	"mcp-agent/builtins/subagent"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/terminals/chat"
)

// runSubagent gives a subagent with a config of its own its model and its servers, for the length of its task.
func (b *builtins) runSubagent(ctx context.Context, own *config.Config, turn agent.Turn) (agent.Outcome, error) {
	if own == nil {
		return b.Agent.Run(ctx, turn)
	}
	logs.Hide(own.Secrets())
	cfg, ownServers := subagent.Config(b.Config.Get(), own)
	hub := b.Hub
	if ownServers {
		hub = b.Hub.Sibling()
	}
	model := llm.New(cfg.LLM, cfg.Models)
	defer model.Close()
	fixed := config.NewLive(cfg)
	loop := b.Agent.Sibling(fixed, model, hub)
	if ownServers {
		clients := mcpclient.Start(hub, own.Servers, ClientOptions(cfg, b.version))
		defer clients.Close()
		service := &chat.Service{Config: fixed, Store: b.Store, Hub: hub, Agent: loop, Queue: b.Queue, Outbox: b.Outbox, Approvals: b.Approvals, Clients: clients}
		servers := &builtins{Service: service, policy: b.policy, version: b.version, documents: b.documents}
		defer servers.close()
		if err := servers.startAll(); err != nil {
			return agent.Outcome{}, err
		}
		hub.Wait(ctx)
	}
	turn.Caller = subagent.Narrow(turn.Caller, hub, b.Config.Get().Approval, own.Approval)
	return loop.Run(ctx, turn)
}
