// Package memory is the built-in server for what the agent keeps between conversations.
package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	fileName = "memory.md"
	// maxMemory bounds what is added to every request.
	maxMemory = 32 << 10
	whenToUse = "You forget all between conversations but what you keep with the remember tool. Use it when the user asks you to, " +
		"or tells you a lasting fact or preference; never for secrets. Use forget when a fact stops being true, and recall " +
		"when the user refers to an earlier conversation."
)

type server struct {
	config *config.Config
	search Search
}

type noteArgs struct{ Text string }

// New returns the server, which keeps its notes in the agent folder.
func New(args []string, cfg *config.Config, search Search) (tools.Server, error) {
	if _, err := flags.Parse("memory", args, nil); err != nil {
		return tools.Server{}, err
	}
	s := &server{cfg, search}
	text := mcp.WithString("text", mcp.Required())
	list := []tools.Tool{
		tools.Define(mcp.NewTool("remember", text,
			mcp.WithDescription("Keep one short, lasting fact for all later conversations, as a sentence that makes sense on its own.")), tools.Edits, s.remember),
		tools.Define(mcp.NewTool("forget", text,
			mcp.WithDescription("Drop the remembered fact that holds this text.")), tools.Edits, s.forget),
		tools.Define(mcp.NewTool("recall", mcp.WithString("query", mcp.Required()), mcp.WithReadOnlyHintAnnotation(true),
			mcp.WithDescription("Search past conversations by keywords.")), tools.Harmless, s.recall),
	}
	for i := range list {
		list[i].Review = refuseGuests
	}
	return tools.Server{Tools: list, Prompt: s.prompt}, nil
}

func refuseGuests(ctx context.Context, _ json.RawMessage) (tools.Review, error) {
	if tools.CallerOf(ctx).Guest {
		return tools.Review{}, errors.New("the memory is the owner's; a guest's conversation has none")
	}
	return tools.Review{}, nil
}

// Read returns the notes of an agent folder, or "".
func Read(agentDir string) (string, error) {
	text, err := config.ReadText(filepath.Join(agentDir, fileName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func (s *server) prompt(ctx context.Context) string {
	if tools.CallerOf(ctx).Guest {
		return ""
	}
	text, err := Read(s.config.Dir)
	if err != nil {
		slog.Warn("cannot read the memory", "error", err)
	}
	if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); text == "" {
		return whenToUse
	}
	tools.CallerOf(ctx).Taint.MarkPrivate()
	if len(text) > maxMemory {
		text = tools.Clip(text, maxMemory) + "\n[The rest of memory.md is past its limit of 32 KiB. Tell the owner.]"
	}
	return whenToUse + "\n\nWhat you remember:\n" + strings.ToValidUTF8(text, "?")
}

// fact is a line or an argument without its bullet and spacing.
func fact(line string) string {
	line = strings.Join(strings.Fields(line), " ")
	return strings.TrimPrefix(strings.TrimPrefix(line, "- "), "* ")
}

func (s *server) remember(ctx context.Context, args noteArgs) (tools.Result, error) {
	note := fact(args.Text)
	return tools.Textf("Remembered."), s.change(ctx, note, func(text string) (string, error) {
		if slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return fact(line) == note }) {
			return text, nil
		}
		end := "\n"
		if strings.Contains(text, "\r\n") {
			end = "\r\n"
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += end
		}
		if text += "- " + note + end; len(text) > maxMemory {
			return "", errors.New("the memory would pass its limit of 32 KiB: forget something, or say it in fewer words")
		}
		return text, nil
	})
}

// forget drops one fact, never all that a loose word happens to match.
func (s *server) forget(ctx context.Context, args noteArgs) (tools.Result, error) {
	wanted := strings.ToLower(fact(args.Text))
	var matches []string
	err := s.change(ctx, wanted, func(text string) (string, error) {
		lines := slices.Collect(strings.Lines(text))
		for _, line := range lines {
			known := fact(line)
			if strings.ToLower(known) == wanted {
				matches = []string{known}
				break
			}
			if strings.Contains(strings.ToLower(known), wanted) {
				matches = append(matches, known)
			}
		}
		if len(matches) == 0 {
			return "", errors.New("nothing remembered holds that text")
		}
		if len(matches) > 1 {
			return "", fmt.Errorf("%d facts hold that text; forget each by its whole text:\n- %s", len(matches), strings.Join(matches, "\n- "))
		}
		return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return fact(line) == matches[0] }), ""), nil
	})
	return tools.Textf("Forgot: %s", strings.Join(matches, "")), err
}

// change rewrites the file under a lock that other commands, running beside the agent, take too.
func (s *server) change(ctx context.Context, note string, edit func(string) (string, error)) error {
	if note == "" {
		return errors.New("text is empty")
	}
	if err := errors.Join(os.MkdirAll(s.config.Dir, 0o700), s.config.EnsureStateDir()); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.config.StateDir, "memory.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	text, err := Read(s.config.Dir)
	if err != nil {
		return err
	}
	if text, err = edit(text); err != nil {
		return err
	}
	path := filepath.Join(s.config.Dir, fileName)
	return guard.NewFiles(guard.Roots{Write: []string{path}}, guard.Protected{}).Approved().WriteFile(path, []byte(text))
}
