package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

type askOptions struct {
	session, model, mode string
	attach               []string
	json, noStdin        bool
}

func askCommand(files *config.Options) *cobra.Command {
	var options askOptions
	command := &cobra.Command{
		Use:     "ask TEXT",
		Short:   "Ask one question and print the answer",
		Example: "  mcp-agent ask 'What is in this folder?'\n  git diff | mcp-agent ask 'Write a commit message.'",
		RunE: func(command *cobra.Command, args []string) error {
			turn, err := options.turn(strings.Join(args, " "))
			if err != nil {
				return err
			}
			cfg, err := app.LoadConfig(*files, append([]string{"llm", "models", "prompt"}, app.ToolSections...)...)
			if err != nil {
				return err
			}
			return withTools(command.Context(), cfg, app.ToolOptions{Approvals: askAtTerminal(), Outside: cfg.Servers}, func(a *app.Tools) error {
				return ask(command.Context(), a, turn, options.json)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.session, "session", "", "go on with the conversation of this `NAME`")
	flags.StringVar(&options.model, "model", "", "an alias from [models], or a model's `NAME`")
	flags.StringVar(&options.mode, "approval", "", "the approval `MODE`: "+strings.Join(tools.Modes, ", "))
	flags.StringArrayVar(&options.attach, "attach", nil, "add an image or a text `FILE`; may be repeated")
	flags.BoolVar(&options.json, "json", false, "print the answer, session and tokens as JSON")
	flags.BoolVar(&options.noStdin, "no-stdin", false, "do not append piped input")
	return command
}

func (o askOptions) turn(question string) (agent.Turn, error) {
	turn := agent.Turn{
		Session: "ask", Fresh: true, Standard: true, Text: question, Model: o.model,
		Caller: tools.Caller{Terminal: "ask", Mode: o.mode, Said: question},
	}
	if o.session != "" {
		turn.Session, turn.Fresh = "ask/"+o.session, false
	}
	if err := checkMode(o.mode); err != nil {
		return turn, err
	}
	if input, err := os.Stdin.Stat(); !o.noStdin && err == nil && input.Mode()&os.ModeCharDevice == 0 {
		if err := attach(&turn, "", os.Stdin); err != nil {
			return turn, err
		}
	}
	for _, path := range o.attach {
		file, err := os.Open(config.ExpandHome(path))
		if err == nil {
			err = errors.Join(attach(&turn, filepath.Base(path), file), file.Close())
		}
		if err != nil {
			return turn, usagef("--attach: %w", err)
		}
	}
	if turn.Text = strings.TrimSpace(turn.Text); turn.Text == "" {
		return turn, usagef("ask needs a question, as in: mcp-agent ask 'What time is it?'")
	}
	return turn, nil
}

func checkMode(mode string) error {
	if mode != "" && !slices.Contains(tools.Modes, mode) {
		return usagef("--approval %s is no mode; there are %s", mode, strings.Join(tools.Modes, ", "))
	}
	return nil
}

// attach adds an image or a text to the turn. Standard input has no name.
func attach(turn *agent.Turn, name string, file io.Reader) error {
	shown := cmp.Or(name, "standard input")
	data, err := io.ReadAll(io.LimitReader(file, events.MaxAttachment+1))
	if err != nil {
		return err
	}
	if len(data) > events.MaxAttachment {
		return usagef("%s is over the limit of 32 MiB; name its path in the question, and the agent will read it in pages", shown)
	}
	switch kind := http.DetectContentType(data); {
	case strings.HasPrefix(kind, "image/") && kind != "image/bmp": // any text that begins with BM passes for that
		turn.Images = append(turn.Images, llm.Image{MIME: kind, Data: data})
		return nil
	case name != "":
		turn.Text += "\n\n" + name + ":"
	}
	text, err := toText(data)
	if err != nil {
		return usagef("%s is neither an image nor UTF-8 text; convert it first", shown)
	}
	turn.Text += "\n\n" + text
	return nil
}

// toText reads UTF-8, or what a byte order mark says, as from PowerShell.
func toText(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	return string(text), err
}

func ask(ctx context.Context, a *app.Tools, turn agent.Turn, asJSON bool) error {
	defer a.Agent.Watch(func(update agent.Update) {
		if update.Kind == agent.Notice {
			logs.Say(update.Text)
		}
	})()
	outcome, err := a.Agent.Run(ctx, turn)
	for _, warning := range outcome.Warnings {
		logs.Say(warning)
	}
	if err != nil {
		return err
	}
	var failures []error
	if outcome.End != agent.Answered && outcome.End != agent.Skipped {
		failures, outcome.Text = append(failures, errors.New(outcome.Text)), ""
	}
	if len(outcome.Refusals) > 0 {
		first := outcome.Refusals[0]
		if refusal, ok := errors.AsType[*tools.Refusal](first); ok && refusal.ByMode {
			first = fmt.Errorf("%w (for one question: --approval accept-edits or full-access)", first)
		}
		failures = append(failures, first)
	}
	if !asJSON {
		printText(outcome.Text)
		return errors.Join(failures...)
	}
	answer := map[string]any{"answer": outcome.Text, "session": outcome.Session, "usage": outcome.Usage, "ok": len(failures) == 0}
	return errors.Join(append(failures, printJSON(answer))...)
}
