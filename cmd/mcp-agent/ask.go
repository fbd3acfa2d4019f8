package main

import (
	"bytes"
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
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp-agent/cmd/internal/app"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/chat"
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
			asked, err := options.question(strings.Join(args, " "))
			if err != nil {
				return err
			}
			cfg, err := app.LoadConfig(*files, append([]string{"llm", "models", "prompt"}, app.ToolSections...)...)
			if err != nil {
				return err
			}
			return withTools(command.Context(), cfg, app.ToolOptions{Approvals: askAtTerminal(), Outside: cfg.Servers}, func(a *app.Tools) error {
				if err := asked.readDocuments(command.Context(), a.Documents); err != nil {
					return err
				}
				if err := asked.transcribe(command.Context(), cfg); err != nil {
					return err
				}
				return ask(command.Context(), a, asked.Turn, options.json)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.session, "session", "", "go on with the conversation of this `NAME`")
	flags.StringVar(&options.model, "model", "", "an alias from [models], or a model's `NAME`")
	flags.StringVar(&options.mode, "approval", "", "the approval `MODE`: "+strings.Join(tools.Modes, ", "))
	flags.StringArrayVar(&options.attach, "attach", nil, "add an image, a document, a recording or a text `FILE`; may be repeated")
	flags.BoolVar(&options.json, "json", false, "print the answer, session and tokens as JSON")
	flags.BoolVar(&options.noStdin, "no-stdin", false, "do not append piped input")
	return command
}

// question is a turn, with the documents and recordings that are still to be read into it.
type question struct {
	agent.Turn
	documents  []app.Document
	recordings []events.Attachment
}

func (o askOptions) question(text string) (question, error) {
	turn := question{Turn: agent.Turn{
		Session: "ask", Fresh: true, Standard: true, Text: text, Model: o.model,
		Caller: tools.Caller{Terminal: "ask", Mode: o.mode, Said: text},
	}}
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
			err = errors.Join(attach(&turn, file.Name(), file), file.Close())
		}
		if err != nil {
			return turn, usagef("--attach: %w", err)
		}
	}
	if turn.Text = strings.TrimSpace(turn.Text); turn.Text == "" && turn.documents == nil && turn.recordings == nil {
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

// attach adds an image, a document or a text to the turn. Standard input has no path.
func attach(turn *question, path string, file io.Reader) error {
	_, name := filepath.Split(path)
	shown := cmp.Or(name, "standard input")
	data, err := io.ReadAll(io.LimitReader(file, events.MaxAttachment+1))
	if err != nil {
		return err
	}
	if len(data) > events.MaxAttachment {
		return usagef("%s is over the limit of 32 MiB; name its path in the question, and the agent will read it in pages", shown)
	}
	if kind := documents.Detect(name, data); kind != "" {
		if path != "" {
			shown, _ = filepath.Abs(path) // it has just been opened
		}
		turn.documents = append(turn.documents, app.Document{Path: shown, Kind: kind, Content: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))})
		return nil
	}
	kind := http.DetectContentType(data)
	switch recording := (events.Attachment{Name: name, MIME: kind, Path: path}); {
	case path != "" && chat.IsAudio(recording) && !utf8.Valid(data): // any text that begins with ID3 passes for MP3
		turn.recordings = append(turn.recordings, recording)
		return nil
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

func (q *question) readDocuments(ctx context.Context, reader *documents.Reader) error {
	const mostScans = 20 // some providers take no more images at once
	for _, document := range q.documents {
		cut, err := app.AttachDocument(ctx, reader, &q.Turn, document, documents.Range{Size: events.MaxAttachment, Scans: mostScans})
		if err != nil {
			return usagef("%s: %w", document.Path, err)
		}
		if cut {
			logs.Say(fmt.Sprintf("Only the beginning of %s is attached: the limits are %d scanned pages and 32 MiB of text.", document.Path, mostScans))
		}
	}
	return nil
}

func (q *question) transcribe(ctx context.Context, cfg *config.Config) error {
	if q.recordings == nil {
		return nil
	}
	if err := cfg.Require("transcription"); err != nil {
		return err
	}
	for _, recording := range q.recordings {
		text, err := chat.Transcribe(ctx, cfg, recording)
		if err != nil {
			return fmt.Errorf("%s could not be transcribed: %w", recording.Name, err)
		}
		q.Text = strings.TrimSpace(q.Text + "\n\nThe transcript of " + recording.Name + ":\n\n" + text)
	}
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
