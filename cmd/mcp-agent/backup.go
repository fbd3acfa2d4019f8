package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/backup"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

func backupCommand(files *config.Options) *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Save the whole agent folder in one private file, while the agent runs", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := config.Locate(*files)
			if err != nil {
				return err
			}
			file := config.ExpandHome(args[0])
			leftOut, err := backup.Write(command.Context(), cfg, file)
			if err != nil {
				return err
			}
			for _, what := range append(leftOut, filesElsewhere(*files)...) {
				logs.Say("warning: the backup does not hold " + what)
			}
			printText(fmt.Sprintf("Saved %s in %s. It holds your keys, tokens and conversations in the clear, so keep it private.", cfg.Dir, file))
			return nil
		},
	}
}

// filesElsewhere names the agent's own files that the config places outside its folder.
func filesElsewhere(files config.Options) (outside []string) {
	cfg, err := app.LoadConfig(files)
	if err != nil {
		return nil // a broken config is backed up as it is
	}
	for _, file := range []string{cfg.PolicyFile(), cfg.PromptFile()} {
		if relative, err := filepath.Rel(cfg.Dir, file); err != nil || !filepath.IsLocal(relative) {
			outside = append(outside, file+", which is outside the agent folder")
		}
	}
	return outside
}

func restoreCommand(files *config.Options) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "restore FILE [DIR]", Short: "Unpack a backup, and hold its unfinished work until `resume`", Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			options := backup.RestoreOptions{Dir: filepath.Dir(config.ExpandHome(files.File)), StateDir: files.StateDir, Overwrite: force}
			if len(args) > 1 {
				options.Dir = config.ExpandHome(args[1])
			}
			restored, err := backup.Restore(command.Context(), config.ExpandHome(args[0]), options)
			if err == nil {
				err = restored.Config.EnsureStateDir()
			}
			if err != nil {
				return err
			}
			backlog := restored.Backlog
			printText(fmt.Sprintf(`Restored the backup of %s into %s.
Its events (%d unfinished), outbox (%d unsent) and channels are held, since the original may have gone on.
Make sure that the original has stopped. Then, in that folder, run one of:
  mcp-agent resume          to take that work up
  mcp-agent resume --drop   to give it up`,
				restored.Time.Local().Format(time.DateTime), restored.Config.Dir, backlog.Pending+backlog.Running+backlog.Waiting+backlog.Sleeping, backlog.Unsent))
			if restored.Manifest.Config != config.FileName {
				logs.Say("Give every command --config-file " + restored.Config.File)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&force, "force", false, "overwrite the files and the store that are there")
	return command
}

func resumeCommand(files *config.Options) *cobra.Command {
	var drop bool
	command := &cobra.Command{
		Use: "resume", Short: "Release the events, outbox and channels that a restore holds", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withStorage(*files, func(a *app.Storage) error {
				switch held, err := a.Store.Resume(command.Context(), drop, store.Now()); {
				case err != nil:
					return err
				case !held:
					fmt.Fprintln(os.Stderr, "Nothing is held, so nothing has changed.")
				case drop:
					printText("Dropped the backup's unfinished work, and released the agent. `mcp-agent events retry ID` takes an event up again.")
				default:
					printText("Released the events, outbox and channels.")
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&drop, "drop", false, "first give up the backup's unfinished events and unsent messages")
	return command
}
