// Package service has the user's service manager keep an agent running: systemd, launchd or Windows' Task Scheduler.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mcp-agent/runtime/config"
)

// Agent is what a service runs, and for whom.
type Agent struct {
	// Command is the program's absolute path, and its arguments.
	Command       []string
	Dir, StateDir string
	// Path is the PATH on which its servers are found.
	Path string
	// Home, ConfigHome, User and UID are the user's.
	Home, ConfigHome, User string
	UID                    int
}

// Service is a definition for one manager, with the commands that put it into force and take it out.
type Service struct {
	Name string
	// File is where the manager reads Text.
	File, Text string
	// Advice is what the owner should know once it is installed.
	Advice string

	encode func(string) []byte
	// start follows the writing of File. stop comes before its removal, and forget after.
	start, stop, forget []step
}

type step struct {
	command []string
	// mayFail is for stopping what may not be running.
	mayFail bool
}

func must(command ...string) step { return step{command: command} }
func try(command ...string) step  { return step{command: command, mayFail: true} }

// For returns the agent's service on an operating system, named as in runtime.GOOS.
func For(system string, agent Agent) (*Service, error) {
	for _, word := range slices.Concat(agent.Command, []string{agent.Dir, agent.StateDir, agent.Path}) {
		if strings.ContainsFunc(word, unicode.IsControl) {
			return nil, fmt.Errorf("a service cannot name %q, which holds a control character: rename it", word)
		}
	}
	define := map[string]func(string, Agent) *Service{"linux": systemd, "darwin": launchd, "windows": scheduledTask}[system]
	if define == nil {
		return nil, fmt.Errorf("there is no service for %s: have your service manager run `mcp-agent --no-console` in %s", system, agent.Dir)
	}
	return define(nameOf(agent), agent), nil
}

// nameOf gives each state folder its own name, since each can have one running agent.
func nameOf(agent Agent) string {
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(agent.Dir)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	hash := sha256.Sum256([]byte(agent.StateDir))
	return strings.Join(slices.Concat([]string{"mcp-agent"}, words, []string{fmt.Sprintf("%x", hash[:3])}), "-")
}

// Install writes the definition, and starts the agent, or starts it anew. If a first install fails, no file is left.
func (s *Service) Install(ctx context.Context) error {
	_, absent := os.Stat(s.File)
	data := []byte(s.Text)
	if s.encode != nil {
		data = s.encode(s.Text)
	}
	if err := config.WriteFile(s.File, data); err != nil {
		return err
	}
	err := run(ctx, s.start)
	if err != nil && absent != nil {
		_ = run(ctx, s.stop) // it may have come as far as being enabled
		_ = os.Remove(s.File)
	}
	return err
}

// Uninstall stops the agent and removes the definition. It leaves the agent's own files.
func (s *Service) Uninstall(ctx context.Context) error {
	if _, err := os.Stat(s.File); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("this agent has no service: there is no %s", s.File)
	}
	if err := run(ctx, s.stop); err != nil {
		return err
	}
	if err := os.Remove(s.File); err != nil {
		return err
	}
	return run(ctx, s.forget)
}

// InstallCommands returns what Install runs, a command a line.
func (s *Service) InstallCommands() string { return describe(s.start) }

// UninstallCommands returns what Uninstall runs, a command a line.
func (s *Service) UninstallCommands() string { return describe(slices.Concat(s.stop, s.forget)) }

func describe(steps []step) (text string) {
	for _, step := range steps {
		text += strings.Join(step.command, " ") + "\n"
	}
	return text
}

func run(ctx context.Context, steps []step) error {
	for _, step := range steps {
		output, err := exec.CommandContext(ctx, step.command[0], step.command[1:]...).CombinedOutput()
		if errors.Is(err, exec.ErrNotFound) {
			return fmt.Errorf("this system has no %s: have its own service manager run `mcp-agent --no-console` in the agent folder", step.command[0])
		}
		if err != nil && !step.mayFail {
			return fmt.Errorf("`%s` failed (%w): %s", strings.Join(step.command, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}
