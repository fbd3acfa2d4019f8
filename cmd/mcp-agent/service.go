package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/cmd/internal/service"
	"mcp-agent/runtime/config"
)

func serviceCommand(files *config.Options) *cobra.Command {
	var onlyPrint bool
	command := &cobra.Command{Use: "service", Short: "Keep the agent running, as your systemd unit, launchd agent or Windows task"}
	command.PersistentFlags().BoolVar(&onlyPrint, "print", false, "only show it, and change nothing")
	command.AddCommand(&cobra.Command{
		Use: "install", Short: "Start the agent now and at each login", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return installService(command.Context(), *files, onlyPrint)
		},
	}, &cobra.Command{
		Use: "uninstall", Short: "Stop the agent and remove its service", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return uninstallService(command.Context(), *files, onlyPrint)
		},
	})
	return command
}

func installService(ctx context.Context, files config.Options, onlyPrint bool) error {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return err
	}
	s, err := serviceOf(cfg)
	if err != nil {
		return err
	}
	unfit := checkFitForService(cfg)
	if onlyPrint {
		printText(s.Text)
		logs.Say(fmt.Sprintf("Without --print, that is written to %s, and these are run:\n%s", s.File, s.InstallCommands()))
		if unfit != nil {
			logs.Say("warning: " + unfit.Error())
		}
		return nil
	}
	if err := cmp.Or(unfit, cfg.EnsureStateDir()); err != nil {
		return err
	}
	if _, err := app.Check(ctx, cfg); err != nil { // the manager would report a start, and the agent then end unseen
		return usageError{err}
	}
	if err := s.Install(ctx); err != nil {
		return err
	}
	printText(fmt.Sprintf("Installed and started %s, in %s. See `mcp-agent status` and `mcp-agent logs`.\n%s", s.Name, s.File, s.Advice))
	return nil
}

// checkFitForService refuses a config that works in this shell, and would not without it.
func checkFitForService(cfg *config.Config) error {
	if !app.HasUnattendedTerminal(cfg) {
		return usagef("a service has no console, so add another terminal to %s, such as [[terminals]] with type = \"autopilot\"", cfg.FileToEdit().Path)
	}
	if names := cfg.EnvironmentOnly(); len(names) > 0 {
		return usagef("a service does not get this shell's variables, so put %s in %s", strings.Join(names, ", "), cfg.EnvFile())
	}
	return cfg.Require(config.Sections...)
}

func uninstallService(ctx context.Context, files config.Options, onlyPrint bool) error {
	cfg, err := config.Locate(files)
	if err != nil {
		return err
	}
	s, err := serviceOf(cfg)
	if err != nil {
		return err
	}
	if onlyPrint {
		printText(s.UninstallCommands())
		logs.Say("Without --print, those are run, and " + s.File + " is removed.")
		return nil
	}
	if err := s.Uninstall(ctx); err != nil {
		return err
	}
	printText("Stopped and removed " + s.Name + ". The agent folder is as it was.")
	return nil
}

func serviceOf(cfg *config.Config) (*service.Service, error) {
	program, err := programPath()
	if err != nil {
		return nil, err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	agent := service.Agent{
		Command: []string{program, "--no-console", "--config-file", cfg.FileToEdit().Path, "--state-dir", cfg.StateDir},
		Dir:     cfg.Dir, StateDir: cfg.StateDir, Path: os.Getenv("PATH"),
		Home: home, ConfigHome: cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), UID: os.Getuid(),
	}
	if account, err := user.Current(); err == nil { // only Windows needs it, and there it does not fail
		agent.User = account.Username
	}
	return service.For(runtime.GOOS, agent)
}

// programPath prefers the name on PATH, which may be a link that an upgrade points at the next version.
func programPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	onPath, _ := exec.LookPath("mcp-agent")
	found, _ := os.Stat(onPath)
	if running, _ := os.Stat(program); os.SameFile(found, running) {
		return onPath, nil
	}
	return program, nil
}
