package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

const loginTime = 10 * time.Minute

func mcpLoginCommand(files *config.Options) *cobra.Command {
	var noBrowser bool
	var port int
	command := &cobra.Command{
		Use: "login NAME", Short: "Log in to a remote server with OAuth", Args: cobra.ExactArgs(1), ValidArgsFunction: completeServers(files),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := app.LoadConfig(*files, "mcp")
			if err != nil {
				return err
			}
			index, err := config.FindServer(cfg.Servers, args[0])
			if err != nil {
				return err
			}
			if !cfg.Servers[index].Remote() {
				return usagef("%s is not a remote server, so it has no login", args[0])
			}
			if err := cfg.EnsureStateDir(); err != nil {
				return err
			}
			ctx, cancel := context.WithTimeoutCause(command.Context(), loginTime, errors.New("it was not finished within 10 minutes"))
			defer cancel()
			user := oauth.User{Port: port, Pasted: pastedLine(), Visit: func(address string) { showLoginPage(address, !noBrowser) }}
			if err := mcpclient.Login(ctx, cfg.Servers[index], app.ClientOptions(cfg, version), user); err != nil {
				return err
			}
			printText("Logged in to " + args[0] + ".")
			return nil
		},
	}
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address to open")
	command.Flags().IntVar(&port, "port", oauth.UsualPort, "the port of the redirect address, http://127.0.0.1:PORT/callback")
	return command
}

// pastedLine delivers the first line of standard input that is not blank.
func pastedLine() <-chan string {
	pasted := make(chan string, 1)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if strings.TrimSpace(lines.Text()) != "" {
				pasted <- lines.Text()
				return
			}
		}
	}()
	return pasted
}

func showLoginPage(address string, inBrowser bool) {
	logs.Say("Open this address to log in:\n\n" + address + "\n\n" +
		"A browser on another machine ends on a page that does not load. Paste that page's address here.")
	if !inBrowser {
		return
	}
	var open *exec.Cmd
	switch {
	case runtime.GOOS == "windows":
		open = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case runtime.GOOS == "darwin":
		open = exec.Command("open", address)
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		open = exec.Command("xdg-open", address)
	default:
		return
	}
	open.Env = config.BaseEnv()
	go func() { _ = open.Run() }() // the address is on the screen either way
}
