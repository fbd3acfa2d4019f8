package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
)

func serverCommands(files *config.Options) []*cobra.Command {
	group := &cobra.Command{
		Use: "mcp", Short: "Add, remove, list and log in to MCP servers", Args: cobra.NoArgs, RunE: showHelp,
	}
	group.AddCommand(mcpImportCommand(files), mcpAddCommand(files), mcpRemoveCommand(files), mcpListCommand(files), mcpLoginCommand(files))
	return []*cobra.Command{group, doctorCommand(files)}
}

func mcpAddCommand(files *config.Options) *cobra.Command {
	var description string
	var env, headers []string
	command := &cobra.Command{
		Use: "add [NAME] ENDPOINT", Short: "Add a server: a built-in, a command line or a URL", Args: cobra.MinimumNArgs(1),
		Example: `  mcp-agent mcp add memory
  mcp-agent mcp add browser -- npx -y @playwright/mcp@latest
  mcp-agent mcp add tickets https://tickets.example/mcp --header 'Authorization: Bearer ${TICKETS_TOKEN}'`,
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			keys := map[string]any{}
			if len(args) > 1 && command.ArgsLenAtDash() != 0 {
				keys["name"], args = args[0], args[1:]
			}
			keys["endpoint"] = args[0]
			if len(args) > 1 {
				keys["args"] = args[1:]
			}
			if _, err := os.Stat(args[0]); err == nil && strings.ContainsAny(args[0], `/\`) {
				keys["endpoint"] = cfg.QuoteProgram(args[0]) // a path with a space is not a command line
			}
			if description != "" {
				keys["description"] = description
			}
			if err := cmp.Or(setPairs(keys, "env", env, "="), setPairs(keys, "headers", headers, ":=")); err != nil {
				return err
			}
			return addServer(cfg, config.Entry{Keys: keys})
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put -- before a command line that has flags of its own", err)
	})
	command.Flags().StringVar(&description, "description", "", "what it is for, which the model is told")
	command.Flags().StringArrayVar(&env, "env", nil, "NAME=VALUE for a program; may be repeated")
	command.Flags().StringArrayVar(&headers, "header", nil, "'Name: value' for a remote server; may be repeated")
	return command
}

func setPairs(keys map[string]any, key string, pairs []string, separators string) error {
	table := map[string]any{}
	for _, pair := range pairs {
		end := strings.IndexAny(pair, separators)
		if end <= 0 {
			return usagef("each of its %s must be written NAME%cVALUE", key, separators[0])
		}
		table[pair[:end]] = strings.TrimSpace(pair[end+1:])
		keys[key] = table
	}
	return nil
}

func addServer(cfg *config.Config, entry config.Entry) error {
	added, err := cfg.FileToEdit().AddServers([]config.Entry{entry}, false)
	if err == nil {
		printAdded(cfg, added[0])
		warnOfUnset(cfg)
	}
	return err
}

func printAdded(cfg *config.Config, server config.Added) {
	format := "Added %s to %s."
	if server.Existed {
		format = "%s is in %s already."
	}
	printText(fmt.Sprintf(format, server.Name, cfg.FileToEdit().Path))
}

// warnOfUnset names a variable that the edited config's servers lack.
func warnOfUnset(cfg *config.Config) {
	if _, err := app.LoadConfig(config.Options{File: cfg.FileToEdit().Path, StateDir: cfg.StateDir}, "mcp"); err != nil {
		slog.Warn(err.Error())
	}
}

func mcpRemoveCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a server", Args: cobra.ExactArgs(1), ValidArgsFunction: completeServers(files),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := app.LoadConfig(*files)
			if err == nil {
				err = cfg.FileToEdit().RemoveServer(args[0])
			}
			if err == nil {
				printText(fmt.Sprintf("Removed %s from %s.", args[0], cfg.FileToEdit().Path))
			}
			return err
		},
	}
}

func completeServers(files *config.Options) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		if cfg, err := app.LoadConfig(*files); err == nil {
			for _, server := range cfg.Servers {
				names = append(names, server.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func mcpListCommand(files *config.Options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "list", Short: "List the configured servers, without starting them", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			out := newListing(asJSON)
			for _, server := range cfg.Servers {
				endpoint, state := shownEndpoint(server), map[bool]string{true: "enabled", false: "disabled"}[server.Enabled]
				out.add(struct {
					Name        string      `json:"name"`
					Transport   config.Kind `json:"transport"`
					Endpoint    string      `json:"endpoint"`
					Enabled     bool        `json:"enabled"`
					Description string      `json:"description"`
				}{server.Name, server.Kind, endpoint, server.Enabled, server.Description}, server.Name, server.Kind, state, endpoint)
			}
			return out.flush()
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "one JSON object a line")
	return command
}

// shownEndpoint leaves out the secrets, and the parts of a URL that tend to hold them.
func shownEndpoint(server config.Server) string {
	text := strings.Join(server.Command, " ")
	if address, err := url.Parse(server.URL); err == nil && server.Remote() {
		text = address.Scheme + "://" + address.Host + address.Path
	}
	return config.Redact(text, server.Secrets())
}
