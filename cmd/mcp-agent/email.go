package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools/mcpclient/oauth"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/email"
)

func emailCommand(files *config.Options) *cobra.Command {
	var name string
	var noBrowser bool
	login := &cobra.Command{
		Use: "login", Short: "Log in to the agent's mailbox with OAuth", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			user := oauth.User{Pasted: pastedLine(), Visit: func(address string) { showLoginPage(address, !noBrowser) }}
			return emailLogin(command.Context(), *files, name, user)
		},
	}
	login.Flags().StringVar(&name, "name", "", "the channel to log in, if the config has several")
	login.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	command := &cobra.Command{Use: "email", Short: "Set up the email channel"}
	command.AddCommand(login)
	return command
}

func emailLogin(ctx context.Context, files config.Options, name string, user oauth.User) error {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return err
	}
	specs, err := app.Channels.Specs(cfg)
	if err != nil {
		return usageError{err}
	}
	specs = slices.DeleteFunc(specs, func(s channel.Spec) bool {
		return s.Type != email.Type || s.Keys["oauth"] == "" || name != "" && s.Name != name
	})
	switch {
	case len(specs) == 0:
		return usagef("the config has no such email channel with the key oauth; one with a password needs no login")
	case len(specs) > 1:
		return usagef("several email channels have oauth; choose one, as in --name %s", specs[1].Name)
	}
	if err := cfg.EnsureStateDir(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTime, errors.New("it was not finished within 10 minutes"))
	defer cancel()
	if err := email.Login(ctx, specs[0].Keys, cfg.StateDir, user); err != nil {
		return err
	}
	printText("Logged in as " + specs[0].Keys["address"] + ". `mcp-agent doctor` tries the mailbox.")
	return nil
}
