package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
)

func toolsCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "tools", Short: "List the tools", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withApp(*files, toolSections, func(a *app) error { return a.listTools(command.Context(), asJSON) })
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

func (a *app) listTools(ctx context.Context, asJSON bool) error {
	if err := a.startTools(ctx, a.Config.Servers, mcpclient.Options{Fresh: true}); err != nil {
		return err
	}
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
			arguments, err := jsonArgument(args[1:], inbox.MaxAttachment)
			if err != nil {
				return err
			}
			if !json.Valid(arguments) || arguments[0] != '{' {
				return usagef(`the arguments must be a JSON object in single quotes, such as '{"path": "notes.md"}'`)
			}
			return withApp(*files, toolSections, func(a *app) error { return a.call(command.Context(), args[0], arguments) })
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

// asOwner readies the app for calls that the owner has typed. Only a hook can make them ask.
func (a *app) asOwner(ctx context.Context, terminal string) context.Context {
	a.useApprover(&approval.Direct{Store: a.Store, Prompt: askAtTerminal()})
	return tools.WithCaller(ctx, tools.Caller{Author: tools.Owner, Terminal: terminal})
}

func (a *app) call(ctx context.Context, name string, arguments []byte) error {
	ctx = tools.WithResultLimit(a.asOwner(ctx, "call"), tools.ScriptResultLimit)
	// An outside server's tool needs no other server. Any other tool may call them all.
	outside, options := a.Config.Servers, mcpclient.Options{}
	if index := slices.IndexFunc(outside, func(s config.Server) bool {
		return s.Kind != config.Builtin && strings.HasPrefix(name, s.Name+".")
	}); index >= 0 {
		outside, options.Fresh = outside[index:index+1], true
	}
	if err := a.startTools(ctx, outside, options); err != nil {
		return err
	}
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
		logs.say(fmt.Sprintf("[an image of %d bytes, %s, is not shown]", len(image.Data), image.MIME))
	}
	return nil
}
