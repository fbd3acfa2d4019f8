// Package skill is the built-in server that offers instructions kept in SKILL.md files.
package skill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	usage = "skill [--patterns=CATEGORY:GLOB,…] [--catalog] [DIR…]"
	// promptBytes bounds what skills add to every request.
	promptBytes = 16 << 10
)

// New returns the server, and logs a warning for each skill that cannot be used. The folders are read again at each
// use, so a new skill needs no restart.
func New(args []string, agentDir string, protected guard.Protected) (tools.Server, error) {
	lib := &library{protected: protected}
	var searchOnly bool
	folders, err := flags.Parse(usage, args, func(set *pflag.FlagSet) {
		set.StringSliceVar(&lib.patterns, "patterns", nil, "")
		set.BoolVar(&searchOnly, "catalog", false, "")
	})
	if err != nil {
		return tools.Server{}, err
	}
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			slog.Warn("a folder of the skill server does not exist", "folder", folder)
		}
	}
	if lib.builtin = len(folders) == 0; lib.builtin {
		folders = []string{
			"skills", ".agents/skills", filepath.Join(agentDir, "skills"), filepath.Join(agentDir, ".agents", "skills"),
			config.ExpandHome("~/.mcp-agent/skills"), config.ExpandHome("~/.agents/skills"),
		}
	}
	lib.folders = flags.Distinct(folders)
	lib.skills()

	readOnly := mcp.WithReadOnlyHintAnnotation(true)
	server := tools.Server{Prompt: lib.prompt, Skills: lib.offered, Tools: []tools.Tool{
		tools.Define(mcp.NewTool("list_skills", mcp.WithDescription("Search the skills: instructions for kinds of task."),
			readOnly, mcp.WithString("query")), tools.Harmless, lib.list),
		tools.Define(mcp.NewTool("read_skill", mcp.WithDescription("Read a skill, or one of its files."),
			readOnly, mcp.WithString("name", mcp.Required()), mcp.WithString("file")), tools.Harmless, lib.read),
	}}
	for i := range server.Tools {
		server.Tools[i].Public = true
	}
	if searchOnly {
		server.Prompt = func(context.Context) string { return "Before an unfamiliar task, look for a skill with list_skills." }
	}
	return server, nil
}

func (l *library) prompt(ctx context.Context) string {
	skills := l.listed(ctx)
	if len(skills) == 0 {
		return ""
	}
	return "Skills; when one fits the task, read it first with read_skill:\n" + listing(skills, promptBytes)
}

func listing(skills []*skill, room int) string {
	var lines []string
	for i, s := range skills {
		line := "- " + s.label() + ": " + s.description
		if room -= len(line) + 1; room < 0 {
			lines = append(lines, fmt.Sprintf("[%d more. Find them with list_skills and a query.]", len(skills)-i))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// list puts first the skills that hold most of the query's words.
func (l *library) list(ctx context.Context, args struct{ Query string }) (tools.Result, error) {
	skills := l.listed(ctx)
	if words := strings.Fields(strings.ToLower(args.Query)); len(words) > 0 {
		scores := map[*skill]int{}
		for _, s := range skills {
			text := strings.ToLower(s.id() + " " + s.description)
			for _, word := range words {
				if strings.Contains(text, word) {
					scores[s]++
				}
			}
		}
		skills = slices.DeleteFunc(skills, func(s *skill) bool { return scores[s] == 0 })
		slices.SortStableFunc(skills, func(a, b *skill) int { return scores[b] - scores[a] })
	}
	return tools.Result{Text: cmp.Or(listing(skills, tools.PageSize(ctx)), "No skill was found.")}, nil
}

func (l *library) read(ctx context.Context, args struct{ Name, File string }) (tools.Result, error) {
	s, err := l.find(args.Name)
	if err != nil {
		return tools.Result{}, err
	}
	if args.File != "" && !strings.EqualFold(filepath.Clean(args.File), s.main) {
		text, err := s.readFile(args.File)
		if errors.Is(err, guard.ErrSecret) {
			text, err = s.readSecret(ctx, args.File)
		}
		return tools.Result{Text: text}, err
	}
	if s.ownerOnly && tools.CallerOf(ctx).Author == tools.Untrusted {
		return tools.Result{}, fmt.Errorf("only the owner can start this skill, by sending /%s", commandWord(s.name))
	}
	instructions, err := s.instructions("")
	return tools.Result{Text: instructions.Text, Skill: instructions.Skill}, err
}

// find takes "category/name", or a name or a folder's name alone.
func (l *library) find(name string) (*skill, error) {
	skills := l.skills()
	for _, spelling := range []func(*skill) string{
		(*skill).label, (*skill).id, func(s *skill) string { return s.name }, func(s *skill) string { return filepath.Base(s.dir) },
	} {
		if i := slices.IndexFunc(skills, func(s *skill) bool { return strings.EqualFold(spelling(s), name) }); i >= 0 {
			return skills[i], nil
		}
	}
	return nil, fmt.Errorf("there is no skill %q; list_skills shows those that there are", name)
}
