// Package command is the built-in server that runs programs, with no shell.
package command

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/builtins/internal/process"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
)

type server struct {
	workdir     string
	confined    *guard.Files // nil without --workdir
	allow, deny []string
}

type runArgs struct {
	Command, Workdir, Stdin string
	Args                    []string
	Timeout                 float64
}

// New returns the server for `command [--workdir=DIR] [--allow=A,B] [--deny=C,D]`.
func New(args []string) (tools.Server, error) {
	s := &server{}
	var workdir string
	_, err := flags.Parse("command [--workdir=DIR] [--allow=A,B] [--deny=C,D]", args, func(set *pflag.FlagSet) {
		set.StringVar(&workdir, "workdir", "", "")
		set.StringSliceVar(&s.allow, "allow", nil, "")
		set.StringSliceVar(&s.deny, "deny", nil, "")
	})
	if err != nil {
		return tools.Server{}, err
	}
	if s.workdir, err = filepath.Abs(config.ExpandHome(workdir)); err != nil {
		return tools.Server{}, err
	}
	if workdir != "" {
		if s.confined = guard.NewFiles(guard.Roots{Read: []string{s.workdir}}, guard.Protected{}); s.confined.Missing() != nil {
			slog.Warn("the workdir of the command server does not exist", "folder", s.workdir)
		}
	}
	description := "Run a program with args. There is no shell: no pipes, globs or variables. timeout is in seconds (120)."
	if len(s.allow) > 0 {
		description += " Programs: " + strings.Join(s.allow, ", ") + "."
	}
	run := tools.Define(mcp.NewTool("run", mcp.WithDescription(description), mcp.WithString("command", mcp.Required()),
		mcp.WithArray("args", mcp.WithStringItems()), mcp.WithString("workdir"), mcp.WithString("stdin"), mcp.WithNumber("timeout")),
		tools.Dangerous, s.run)
	run.Review = s.review
	return tools.Server{Tools: []tools.Tool{run}}, nil
}

func (s *server) run(ctx context.Context, args runArgs) (tools.Result, error) {
	cmd, err := s.prepare(args)
	if err != nil {
		return tools.Result{}, err
	}
	return process.Run(ctx, cmd, cmp.Or(time.Duration(args.Timeout*float64(time.Second)), defaultTimeout))
}

func (s *server) prepare(args runArgs) (*exec.Cmd, error) {
	if args.Timeout < 0 || args.Timeout > maxTimeout.Seconds() {
		return nil, fmt.Errorf("timeout is in seconds, at most %.0f", maxTimeout.Seconds())
	}
	dir := inDir(s.workdir, args.Workdir)
	if s.confined != nil {
		if _, err := s.confined.Locate(dir, guard.Read); err != nil {
			return nil, err
		}
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("workdir %s is not a folder", dir)
	}
	program, err := s.find(args, dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args.Args...)
	cmd.Dir, cmd.Env = dir, config.BaseEnv()
	if args.Stdin != "" {
		cmd.Stdin = strings.NewReader(args.Stdin)
	}
	return cmd, nil
}

func inDir(dir, path string) string {
	if path = config.ExpandHome(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// review scopes a lasting answer to the program and its subcommand. Where there is no telling what the subcommand
// is (options come first, or the program runs what it is given), it covers only this very call.
func (s *server) review(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[runArgs](raw, "command")
	if err != nil {
		return tools.Review{}, err
	}
	cmd, err := s.prepare(args)
	if err != nil {
		return tools.Review{}, err
	}
	words := []string{cmd.Path}
	if onPath, _ := exec.LookPath(filepath.Base(cmd.Path)); onPath == cmd.Path {
		words[0] = filepath.Base(cmd.Path)
	}
	if len(args.Args) > 0 && isSubcommand(args.Args[0]) && !isLauncher(cmd.Path) {
		return tools.Review{Scope: words[0] + " " + args.Args[0]}, nil
	}
	for _, arg := range args.Args {
		words = append(words, strconv.Quote(arg))
	}
	if args.Stdin != "" {
		words = append(words, fmt.Sprintf("< %x", sha256.Sum256([]byte(args.Stdin))))
	}
	return tools.Review{Scope: strings.Join(words, " ")}, nil
}

func isSubcommand(arg string) bool {
	return arg != "" && arg[0] != '-' && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyz0123456789-_:") == ""
}
