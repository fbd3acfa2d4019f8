package app

import (
	"path/filepath"
	"slices"

	"mcp-agent/builtins/subagent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm"
)

// protectedFiles names the agent's own files, and follows edits of the config. live is nil if no policy is in force.
func protectedFiles(inForce *config.Live, live *policy.Live) guard.Protected {
	cfg := inForce.Get() // for the places that no edit moves
	return guard.Protected{
		Hidden:   []string{cfg.FileToEdit().Path, cfg.EnvFile(), cfg.StateDir},
		Dir:      cfg.Dir,
		Readable: func() []string { return inForce.Get().Approval.Readable },
		Guarded: func() []string {
			if live == nil {
				return guardedFiles(inForce.Get())
			}
			return slices.Concat(guardedFiles(inForce.Get()), live.Files(), live.Runner.TestFiles())
		},
	}
}

// guardedFiles are those that decide what the agent does under a config.
func guardedFiles(cfg *config.Config) []string {
	policyFile := cfg.PolicyFile()
	return append(subagent.ProtectedFolders(cfg),
		cfg.FileToEdit().Path, cfg.EnvFile(), cfg.PromptFile(), policyFile, wasm.Dir(cfg),
		filepath.Join(cfg.Dir, "autopilot.js"), filepath.Join(cfg.Dir, "autopilot.ts"),
		filepath.Join(cfg.Dir, "node_modules"), filepath.Join(filepath.Dir(policyFile), "node_modules"),
	)
}
