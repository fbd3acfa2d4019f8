package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/tools"
)

func toolsCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "tools", Short: "List the tools", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := app.LoadConfig(*files, app.ToolSections...)
			if err != nil {
				return err
			}
			return withTools(command.Context(), cfg, app.ToolOptions{Outside: cfg.Servers, Fresh: true}, func(a *app.Tools) error {
				return listTools(command.Context(), a, asJSON)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

func listTools(ctx context.Context, a *app.Tools, asJSON bool) error {
	a.Hub.Wait(ctx)
	out := newListing(asJSON)
	for _, tool := range a.Hub.Catalog().Tools {
		if !a.Hub.Denies(tool.FullName) {
			out.add(struct {
				Name        string          `json:"name"`
				Description string          `json:"description"`
				ReadOnly    bool            `json:"read_only"`
				InputSchema json.RawMessage `json:"input_schema"`
			}{tool.FullName, tool.Description, tool.ReadOnly, tool.Schema}, tool.FullName, tool.Summary())
		}
	}
	return out.flush()
}

func callCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use:     "call SERVER.TOOL [JSON]",
		Short:   "Call a tool and print its text; JSON may be - for standard input",
		Example: `  mcp-agent call filesystem.read_file '{"path": "README.md"}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			arguments, err := jsonArgument(args[1:], events.MaxAttachment)
			if err != nil {
				return err
			}
			if !json.Valid(arguments) || arguments[0] != '{' {
				return usagef(`the arguments must be a JSON object in single quotes, such as '{"path": "notes.md"}'`)
			}
			cfg, err := app.LoadConfig(*files, app.ToolSections...)
			if err != nil {
				return err
			}
			ctx := asOwner(command.Context(), "call")
			return withTools(ctx, cfg, optionsToCall(cfg, args[0]), func(a *app.Tools) error { return call(ctx, a, args[0], arguments) })
		},
	}
}

// jsonArgument returns the optional last argument of a command, reading no more of standard input than passes limit.
func jsonArgument(args []string, limit int64) ([]byte, error) {
	text := strings.Join(args, "")
	if text == "-" {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, limit+1))
		if int64(len(data)) > limit {
			return nil, usagef("standard input is over the limit of %d MiB", limit>>20)
		}
		if err == nil {
			text, err = toText(data)
		}
		if err != nil {
			return nil, usagef("standard input: %w", err)
		}
	}
	if text = strings.TrimSpace(text); text == "" {
		text = "{}"
	}
	return []byte(text), nil
}

// asOwner marks calls that the owner has typed. Only a hook can make them ask, and their results may be long.
func asOwner(ctx context.Context, terminal string) context.Context {
	return tools.WithResultLimit(tools.WithCaller(ctx, tools.Caller{Author: tools.Owner, Terminal: terminal}), tools.ScriptResultLimit)
}

// optionsToCall connects only the server of an outside tool. Any other tool may call them all.
func optionsToCall(cfg *config.Config, tool string) app.ToolOptions {
	for _, server := range cfg.Servers {
		if server.Kind != config.Builtin && strings.HasPrefix(tool, server.Name+".") {
			return app.ToolOptions{Approvals: askAtTerminal(), Outside: []config.Server{server}, Fresh: true}
		}
	}
	return app.ToolOptions{Approvals: askAtTerminal(), Outside: cfg.Servers}
}

func call(ctx context.Context, a *app.Tools, name string, arguments []byte) error {
	result, err := a.Hub.Call(ctx, name, arguments)
	if err != nil {
		return err
	}
	if result.IsError {
		return errors.New(result.Text)
	}
	if result.Text == "" {
		result.Text = string(result.Structured)
	}
	printText(result.Text)
	for _, image := range result.Images {
		logs.Say(fmt.Sprintf("[an image of %d bytes, %s, is not shown]", len(image.Data), image.MIME))
	}
	return nil
}
