package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/wasm"
	"mcp-agent/wasm/download"
)

// sourceFlags adds the flags for a signature, and returns what makes a source of them and an address.
func sourceFlags(command *cobra.Command) func(address string) (download.Source, error) {
	var keyFile string
	var trust download.Trust
	flags := command.Flags()
	flags.StringVar(&keyFile, "key", "", "require a cosign signature by the public key in this `FILE`")
	flags.StringVar(&trust.Signer, "signer", "", "require a keyless cosign signature by this `ID`, in which * is any text")
	flags.StringVar(&trust.Issuer, "issuer", "", "the `URL` of the signer's issuer, unless that is a workflow of GitHub or GitLab")
	return func(address string) (from download.Source, err error) {
		if flags.Changed("key") {
			trust.PublicKey, err = config.ReadText(config.ExpandHome(keyFile))
		}
		switch {
		case err != nil:
			return from, usagef("--key: %w", err)
		case flags.Changed("key") && trust.PublicKey == "", flags.Changed("signer") && trust.Signer == "": // as from an unset variable
			return from, usagef("the key or the signer is empty, so no signature would be checked")
		}
		if err := trust.Check(); err != nil {
			return from, usageError{err}
		}
		return download.Source{Address: config.ExpandHome(address), Trust: trust}, nil
	}
}

func pluginInstallCommand(files *config.Options) *cobra.Command {
	command := &cobra.Command{
		Use: "install SOURCE", Short: "Add a plugin from oci://…, https://… or a path, pinned and with no grants", Args: cobra.ExactArgs(1),
		Example: "  mcp-agent plugin install oci://registry.example.com/tools/weather:1 --key cosign.pub",
	}
	name, sourceAt := command.Flags().String("name", "", "the plugin's `NAME`, in place of the source's"), sourceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		from, err := sourceAt(args[0])
		if err != nil {
			return err
		}
		cfg, err := app.LoadConfig(*files, "plugins")
		if err != nil {
			return err
		}
		plugin, err := wasm.Add(command.Context(), cfg, *name, from)
		if _, badName := errors.AsType[wasm.NameError](err); badName {
			return usagef("%w (--name gives it another name, and `mcp-agent plugin update` replaces a plugin)", err)
		} else if err != nil {
			return err
		}
		printText(describeInstalled("Installed", plugin) + fmt.Sprintf("It has no grants. `mcp-agent plugin grant %s` gives it some.", plugin.Name))
		return nil
	}
	return command
}

func pluginUpdateCommand(files *config.Options) *cobra.Command {
	command := &cobra.Command{
		Use: "update [NAME [SOURCE]]", Short: "Get a plugin, or all, from its source again, and move its pin", Args: cobra.MaximumNArgs(2),
	}
	sourceAt := sourceFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		change, err := sourceAt(strings.Join(args[min(len(args), 1):], ""))
		if err != nil {
			return err
		}
		cfg, err := app.LoadConfig(*files, "plugins")
		if err != nil {
			return err
		}
		if len(args) > 0 {
			return updatePlugin(command.Context(), cfg, pluginName(args[0]), change)
		}
		names := wasm.Updatable(cfg)
		switch {
		case change != download.Source{}:
			return usagef("name the plugin that the key or the signer is for")
		case len(names) == 0:
			printText("No plugin was added with `mcp-agent plugin install`.")
		}
		for _, name := range names {
			err = errors.Join(err, updatePlugin(command.Context(), cfg, name, change))
		}
		return err
	}
	return command
}

func updatePlugin(ctx context.Context, cfg *config.Config, name string, change download.Source) error {
	plugin, err := wasm.Update(ctx, cfg, name, change)
	switch {
	case err != nil:
		return err
	case plugin.Unchanged:
		printText(name + " is up to date.")
	default:
		grants := wasm.GrantsOf(cfg.Plugin(name))
		grants.SHA256 = plugin.Manifest.SHA256
		printText(describeInstalled("Updated", plugin) + fmt.Sprintf("%s: %s", name, grants))
	}
	return nil
}

func describeInstalled(done string, plugin *wasm.Installed) string {
	row := pluginRow{Manifest: plugin.Manifest, Imports: plugin.Imports}
	signed := "No signature was checked."
	if plugin.Source.PublicKey != "" {
		signed = "It is signed with the key."
	} else if plugin.Source.Signer != "" {
		signed = "It is signed by " + plugin.Source.Signer + "."
	}
	return fmt.Sprintf("%s%s %s from %s, and pinned it. %s\n", row.inspection(), done, plugin.Path, plugin.Source, signed)
}

func pluginRemoveCommand(files *config.Options) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "remove NAME", Short: "Delete a plugin's file, and its grants and settings", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := app.LoadConfig(*files)
			if err != nil {
				return err
			}
			deleted, err := wasm.Remove(cfg, pluginName(args[0]), force)
			if len(deleted) > 0 {
				printText("Deleted " + strings.Join(deleted, " and ") + ". Its state is kept.")
			}
			if errors.Is(err, wasm.ErrOnlyCopy) {
				return usagef("%w; --force deletes it all the same", err)
			}
			return err
		},
	}
	command.Flags().BoolVar(&force, "force", false, "delete a script even if it was written here")
	return command
}
