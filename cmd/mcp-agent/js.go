package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/nodejs"
	"mcp-agent/cmd/internal/app"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/console"
)

func scriptWorkerKinds() map[string]func() sandbox.Handler {
	return map[string]func() sandbox.Handler{nodejs.WorkerKind: nodejs.Worker}
}

func scriptCommands(files *config.Options) []*cobra.Command {
	var code string
	limits := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(nodejs.Settings).Declare(limits)
	command := &cobra.Command{
		Use:   "js [FILE]",
		Short: "Run a script as nodejs.run would; FILE may be - for standard input",
		Long: "Run a script as nodejs.run would, with that server's grants, and print what it prints.\n" +
			"FILE may be - for standard input. The flags add to the server's own.",
		Example: "  mcp-agent js --read=data report.js\n  mcp-agent js -e 'console.log(await tools.time.now())'",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			name := "script.js"
			if command.Flags().Changed("eval") == (len(args) == 1) {
				return usagef("give either a FILE or -e CODE")
			} else if len(args) == 1 {
				if name, code, err = readScript(args[0]); err != nil {
					return usageError{err}
				}
			}
			cfg, err := app.LoadConfig(*files, app.ToolSections...)
			if err != nil {
				return err
			}
			return runScript(command.Context(), cfg, givenFlags(limits), name, code)
		},
	}
	command.Flags().StringVarP(&code, "eval", "e", "", "the script itself")
	command.Flags().AddFlagSet(limits)
	return []*cobra.Command{command}
}

func readScript(path string) (name, code string, err error) {
	name, file := "script.js", os.Stdin
	if path != "-" {
		if file, err = os.Open(config.ExpandHome(path)); err != nil {
			return "", "", err
		}
		defer file.Close()
		name = filepath.Base(path)
	}
	// Even as UTF-16, this much is too long a script, which the server then says.
	code, err = config.DecodeText(name, io.LimitReader(file, 2*nodejs.MaxSource+4))
	return name, code, err
}

// givenFlags writes the flags that were set as arguments again.
func givenFlags(set *pflag.FlagSet) (args []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if _, list := flag.Value.(pflag.SliceValue); list {
			value = value[1 : len(value)-1] // it is written in brackets
		}
		if flag.Changed {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}

// runScript calls the first nodejs server through the gate, with further flags.
func runScript(ctx context.Context, cfg *config.Config, flags []string, name, code string) error {
	server, err := app.ExtendNodejs(cfg, flags)
	if err != nil {
		return usageError{err}
	}
	ctx = asOwner(ctx, "js")
	return withTools(ctx, cfg, app.ToolOptions{Approvals: askAtTerminal()}, func(a *app.Tools) error {
		// Most scripts call no tool, and should not wait for servers to start and stop.
		connect := sync.OnceFunc(func() { a.Connect(cfg.Servers) })
		return callScript(ctx, a.Hub, server, code, nodejs.Console{Name: name, BeforeTool: connect})
	})
}

func callScript(ctx context.Context, hub *tools.Hub, server, code string, output nodejs.Console) error {
	args, err := json.Marshal(map[string]string{"code": code})
	if err != nil {
		return err
	}
	if hub.Hooks().After == nil { // otherwise the hook must see the output first
		output.Print = printFromScript()
	}
	result, err := hub.Call(nodejs.WithConsole(ctx, output), server+".run", args)
	if err != nil {
		return err
	}
	if result.IsError {
		return errors.New(result.Text)
	}
	printText(result.Text)
	return nil
}

// printFromScript gives a pipe the output as it is, and a terminal no escape sequences.
func printFromScript() func(text string, stderr bool) {
	terminal := map[*os.File]bool{os.Stdout: isTerminal(os.Stdout), os.Stderr: isTerminal(os.Stderr)}
	return func(text string, stderr bool) {
		out := os.Stdout
		if stderr {
			out = os.Stderr
		}
		if terminal[out] {
			text = console.Inert(text)
		}
		fmt.Fprint(out, text)
	}
}
