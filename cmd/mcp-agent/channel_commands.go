package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/weixin"
)

func channelCommands(files *config.Options) []*cobra.Command {
	return []*cobra.Command{pairCommand(files), weixinCommand(files), emailCommand(files)}
}

func pairCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use: "pair CODE", Short: "Make the person who got this code in a chat the owner of that channel", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return withStorage(*files, func(a *app.Storage) error {
				pairing, err := channel.Pair(command.Context(), a.Store, args[0], i18n.Language(a.Config.Agent.Language))
				if err == nil {
					printText(fmt.Sprintf("%s is now the owner on %s.", pairing.Sender, outbox.TerminalOf(pairing.Chat)))
				}
				return err
			})
		},
	}
}

func weixinCommand(files *config.Options) *cobra.Command {
	var name, baseURL string
	login := &cobra.Command{
		Use: "login", Short: "Bind a WeChat account by QR code, and write its token into the config", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return weixinLogin(command.Context(), *files, name, baseURL)
		},
	}
	login.Flags().StringVar(&name, "name", "", "the channel to update, if the config has several")
	login.Flags().StringVar(&baseURL, "base-url", "", "where to log in (default: the config's base_url, else WeChat's)")
	command := &cobra.Command{Use: "weixin", Short: "Set up the WeChat channel"}
	command.AddCommand(login)
	return command
}

func weixinLogin(ctx context.Context, files config.Options, name, baseURL string) error {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return err
	}
	specs, err := app.Channels.Specs(cfg)
	if err != nil {
		return usageError{err}
	}
	spec, err := weixin.Choose(specs, name)
	if err != nil {
		return usageError{err}
	}
	settings := weixin.SettingsOf(spec.Keys)
	login := weixin.Login{Settings: settings, Version: version, In: os.Stdin, Say: logs.Say, Show: showQRCode}
	if baseURL != "" {
		login.Settings.BaseURL = baseURL
	}
	credentials, err := login.Run(ctx)
	if errors.Is(err, weixin.ErrAlreadyBound) && settings.BotToken != "" {
		printText("This WeChat account is bound already, so the config keeps its token.")
		return nil
	} else if err != nil {
		return err
	}
	logs.Hide([]string{credentials.Token})
	if err := weixin.SaveLogin(cfg, spec, credentials); err != nil {
		return err
	}
	next := "Start the agent again, then"
	if spec.Name != "" {
		next = "A running agent takes it over once the old one is refused. Now"
	}
	printText(fmt.Sprintf("Logged in, and saved the token in %s. %s write to the bot first: WeChat lets it only reply.", cfg.FileToEdit().Path, next))
	return nil
}

// showQRCode sets the colours in a terminal, since a scanner needs dark on light.
func showQRCode(picture string) {
	for line := range strings.Lines(picture) {
		if isTerminal(os.Stderr) {
			line = "\x1b[30;107m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
		}
		fmt.Fprint(os.Stderr, line)
	}
}
