// Package subagent is the built-in server that hands a task to another agent, in a fresh context.
package subagent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const maxDepth = 2

// Run takes a turn to its end: on the main agent if own is nil, and otherwise on one that has that config.
type Run func(ctx context.Context, own *config.Config, turn agent.Turn) (agent.Outcome, error)

type server struct {
	*library
	run Run
}

type depthKey struct{}

// New returns the server for `subagent [DIR…]`, and logs a warning for each file that cannot be used.
// The folders are read again at each use.
func New(args []string, cfg *config.Config, run Run) (tools.Server, error) {
	folders, err := Folders(args, cfg.Dir)
	if err != nil {
		return tools.Server{}, err
	}
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil && len(args) > 0 {
			slog.Warn("a folder of the subagent server does not exist", "folder", folder)
		}
	}
	s := &server{&library{folders: folders, parent: cfg}, run}
	s.definitions()
	tool := tools.Define(mcp.NewTool("run", mcp.WithString("agent"), mcp.WithString("task", mcp.Required()),
		mcp.WithDescription("Hand a task to a subagent. It sees only the task, and you see only its answer. Several can run at once.")),
		tools.Harmless, s.delegate)
	tool.Parallel = true
	return tools.Server{Tools: []tools.Tool{tool}, Prompt: s.prompt}, nil
}

// Folders returns where a server with these arguments finds its agents. Writing there must always ask.
func Folders(args []string, agentDir string) ([]string, error) {
	folders, err := flags.Parse("subagent [DIR…]", args, nil)
	if len(folders) == 0 {
		folders = []string{"subagents", filepath.Join(agentDir, "subagents"), config.ExpandHome("~/.mcp-agent/subagents")}
	}
	return flags.Distinct(folders), err
}

func (s *server) prompt(ctx context.Context) string {
	if depth, _ := ctx.Value(depthKey{}).(int); depth >= maxDepth {
		return ""
	}
	lines := []string{"Subagents:"}
	for _, d := range s.definitions() {
		if d.err == nil {
			lines = append(lines, strings.TrimSuffix("- "+d.name+": "+d.description, ": "))
		}
	}
	return strings.Join(lines, "\n")
}

func (s *server) delegate(ctx context.Context, args struct{ Agent, Task string }) (tools.Result, error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= maxDepth {
		return tools.Result{}, fmt.Errorf("subagents go %d deep at most: do this task yourself", maxDepth)
	}
	if strings.TrimSpace(args.Task) == "" {
		return tools.Result{}, errors.New("task is empty")
	}
	d, err := s.find(args.Agent)
	if err != nil {
		return tools.Result{}, err
	}
	caller := tools.CallerOf(ctx)
	if d.tools != nil {
		caller = caller.Limited(d.tools)
	}
	turn := agent.Turn{Text: args.Task, System: d.prompt, Model: d.model, Caller: caller}
	ctx = guard.WithShare(context.WithValue(ctx, depthKey{}, depth+1), nil)
	outcome, err := s.run(ctx, d.config, turn)
	if err == nil && outcome.End != agent.Answered {
		err = fmt.Errorf("the subagent %s did not finish: %s", d.name, outcome.Text)
	}
	return tools.Result{Text: strings.Join(append([]string{outcome.Text}, outcome.Warnings...), "\n\n")}, err
}

func (s *server) find(name string) (*definition, error) {
	if name == "" {
		name = general
	}
	all := s.definitions()
	if i := slices.IndexFunc(all, func(d *definition) bool { return strings.EqualFold(d.name, name) }); i >= 0 {
		return all[i], all[i].err
	}
	names := make([]string, len(all))
	for i, d := range all {
		names[i] = d.name
	}
	return nil, fmt.Errorf("there is no subagent %q; there are: %s", name, strings.Join(names, ", "))
}
