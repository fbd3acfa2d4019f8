package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
)

// modelPatience allows for a local model that must first be loaded.
const modelPatience = 2 * time.Minute

const (
	healthy  = "ok"
	doubtful = "warning"
	failing  = "failed"
)

// finding is a line of doctor's report. The Detail of one that is not healthy says how to mend it.
type finding struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

func found(name, detail string, err error) []finding {
	if err != nil {
		return []finding{{name, failing, err.Error()}}
	}
	return []finding{{name, healthy, detail}}
}

type examination func(context.Context) []finding

func doctorCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "doctor", Short: "Try the models, each server and channel, and the sandbox, and say how to mend what fails", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := loadConfig(*files)
			if err != nil {
				return err
			}
			return report(command.Context(), examinations(cfg), asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

func examinations(cfg *config.Config) []examination {
	state := examineStateDir(cfg) // first, since servers keep their tokens there
	list := []examination{
		func(ctx context.Context) []finding { return append(examineFiles(ctx, cfg), state...) },
		examineSandbox,
	}
	if cfg.Require("llm", "models") == nil { // otherwise examineFiles names the variable
		list = append(list, examineModel("model", cfg.LLM))
		for _, alias := range slices.Sorted(maps.Keys(cfg.Models)) {
			list = append(list, examineModel("model "+alias, cfg.Models[alias]))
		}
	}
	for _, server := range cfg.Servers {
		if server.Enabled && server.Kind != config.Builtin && cfg.Require("mcp") == nil {
			list = append(list, examineServer(cfg, server))
		}
	}
	if cfg.Require("terminals", "mcp") == nil {
		list = append(list, examineChannels(cfg))
	}
	return list
}

// report runs the examinations side by side, and prints their findings in order.
func report(ctx context.Context, list []examination, asJSON bool) (err error) {
	results := make([]chan []finding, len(list))
	for i, examine := range list {
		results[i] = make(chan []finding, 1)
		go func() { results[i] <- examine(ctx) }()
	}
	for _, result := range results {
		for _, line := range <-result {
			line.Detail = logs.clean(line.Detail)
			if asJSON {
				out := newListing(true)
				out.add(line)
				_ = out.flush()
			} else {
				printText(fmt.Sprintf("%-8s %s: %s", line.Status, line.Name, strings.ReplaceAll(line.Detail, "\n", "\n           ")))
			}
			if line.Status == failing {
				err = errShown
			}
		}
	}
	return err
}

// examineFiles is the command check, which covers the built-in servers.
func examineFiles(ctx context.Context, cfg *config.Config) []finding {
	a := &app{}
	a.Config, a.Hub = cfg, tools.NewHub(tools.RulesOf(cfg.Approval), nil)
	defer a.close()
	err := cfg.Require(config.Sections...)
	if err == nil {
		err = a.check(ctx)
	}
	detail := cfg.File
	if detail == "" {
		detail = "none, so the defaults apply"
	}
	findings := found("config", detail, err)
	for _, server := range a.Hub.Catalog().Servers {
		findings = append(findings, found("server "+server.Name, "built in, "+countTools(a.Hub, server.Name), server.Err)...)
	}
	return findings
}

func examineStateDir(cfg *config.Config) []finding {
	err := cfg.EnsureStateDir()
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(cfg.StateDir, "doctor"); err != nil {
			err = fmt.Errorf("%w; make it writable, or choose another with --state-dir", err)
		}
		_ = os.Remove(probe)
	}
	return found("state folder", cfg.StateDir, err)
}

// examineModel asks for a tool call, since a model that makes none can only chat.
func examineModel(name string, model config.Model) examination {
	return func(ctx context.Context) []finding {
		ctx, cancel := context.WithTimeout(ctx, modelPatience)
		defer cancel()
		model.Fallback = nil
		client := llm.New(model, nil)
		defer client.Close()
		start := time.Now()
		reply, err := client.Chat(ctx, llm.Request{
			History: llm.NewHistory([]llm.Message{{Role: llm.RoleUser, Content: "Call the tool ping."}}),
			Tools:   llm.EncodeTools([]llm.ToolSpec{{Name: "ping", Description: "Tests the connection.", Schema: json.RawMessage(`{"type":"object"}`)}}),
			NoRetry: true,
		})
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("%s gave no answer within %s; check its server's log, or choose a smaller model", model.Model, modelPatience)
		}
		detail := fmt.Sprintf("%s answered in %s", model.Model, time.Since(start).Round(time.Millisecond))
		if err == nil && len(reply.Message.ToolCalls) == 0 {
			return []finding{{name, doubtful, detail + ", but did not call the tool that it was asked to; choose a model that can use tools"}}
		}
		return found(name, detail+" and can call tools", err)
	}
}

func examineServer(cfg *config.Config, server config.Server) examination {
	return func(ctx context.Context) []finding {
		hub := tools.NewHub(tools.Rules{}, nil)
		clients := mcpclient.Start(hub, []config.Server{server}, mcpclient.Options{StateDir: cfg.StateDir, Version: version, Fresh: true})
		defer clients.Close()
		name := "server " + server.Name
		if hub.Wait(ctx); ctx.Err() != nil {
			return found(name, "", context.Cause(ctx))
		}
		published := hub.Catalog().Servers[0]
		detail := fmt.Sprintf("%s, MCP %s, %s", server.Kind, clients.Protocol(server.Name), countTools(hub, server.Name))
		for _, glob := range slices.Concat(server.AllowedTools, server.DeniedTools) {
			matches := func(tool tools.Tool) bool {
				return tools.Match(glob, tool.Name) || tools.Match(glob, server.Name+"."+tool.Name)
			}
			if published.Err == nil && !slices.ContainsFunc(published.Tools, matches) {
				return []finding{{name, doubtful, fmt.Sprintf("%s; %q in its allowed_tools or denied_tools matches none", detail, glob)}}
			}
		}
		return found(name, detail, published.Err)
	}
}

func countTools(hub *tools.Hub, server string) string {
	count := 0
	for _, tool := range hub.Catalog().Tools {
		if tool.Server == server {
			count++
		}
	}
	if count == 1 {
		return "1 tool"
	}
	return fmt.Sprintf("%d tools", count)
}

func examineSandbox(ctx context.Context) []finding {
	layers, err := sandbox.Layers(ctx)
	if err != nil {
		return found("sandbox", "", fmt.Errorf("no script or plugin can run, since the agent must be able to start its own binary: %w", err))
	}
	var findings []finding
	for _, layer := range layers {
		line := finding{"sandbox " + layer.Name, healthy, "on"}
		if !layer.On {
			line.Status, line.Detail = doubtful, "off: "+layer.Remedy
		}
		findings = append(findings, line)
	}
	return findings
}

func examineChannels(cfg *config.Config) examination {
	return func(ctx context.Context) (findings []finding) {
		a := &app{}
		a.Config = cfg
		for _, probe := range a.probeChannels(ctx) {
			findings = append(findings, found("channel "+probe.Name, probe.Detail, probe.Err)...)
		}
		return findings
	}
}
