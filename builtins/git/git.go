// Package git is the built-in server that reads, and with leave writes, the repositories under some folders.
package git

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

type server struct {
	folders   []string // real paths
	inFolders *guard.Files
	depth     int
	protected guard.Protected
	reading   chan struct{}

	mu        sync.Mutex
	histories map[string]*history // by work tree
}

type callArgs struct {
	Repo string
	Args []string
}

// New returns the server for `git [--write-access] [--discover-level=N] [DIR…]`.
func New(args []string, protected guard.Protected) (tools.Server, error) {
	s := &server{protected: protected, reading: make(chan struct{}, maxReads), histories: map[string]*history{}}
	var writable bool
	folders, err := flags.Parse("git [--write-access] [--discover-level=N] [DIR…]", args, func(set *pflag.FlagSet) {
		set.BoolVar(&writable, "write-access", false, "")
		set.IntVar(&s.depth, "discover-level", 1, "")
	})
	if err != nil {
		return tools.Server{}, err
	}
	if len(folders) == 0 {
		folders = []string{"."}
	}
	s.inFolders = guard.NewFiles(guard.Roots{Read: folders}, protected)
	s.folders = s.inFolders.Roots()
	for _, folder := range s.inFolders.Missing() {
		slog.Warn("a folder of the git server does not exist", "folder", folder)
	}

	readOnly := mcp.WithReadOnlyHintAnnotation(true)
	repo, words := mcp.WithString("repo"), mcp.WithArray("args", mcp.Required(), mcp.WithStringItems())
	list := []tools.Tool{
		tools.Define(mcp.NewTool("list_repositories", mcp.WithDescription("List the git repositories."), readOnly), tools.Harmless, s.list),
		tools.Define(mcp.NewTool("read", repo, words, readOnly,
			mcp.WithDescription(`Run a git command that only reads, such as ["log","-5"], in repo (its path or name).`)), tools.Harmless, s.read),
	}
	if writable {
		write := tools.Define(mcp.NewTool("write", repo, words,
			mcp.WithDescription(`Run a git command that changes repo, such as ["commit","-m","…"].`)), tools.Dangerous, s.write)
		write.Review = s.reviewWrite
		list = append(list, write)
	}
	return tools.Server{Tools: list}, nil
}

func (s *server) list(context.Context, struct{}) (tools.Result, error) {
	found := s.discover()
	if len(found) == 0 {
		return tools.Textf("%v", s.noRepository()), nil
	}
	return tools.Result{Text: strings.Join(found, "\n")}, nil
}

func (s *server) noRepository() error {
	return fmt.Errorf("there is no repository in %s, or %d folders below (--discover-level)", strings.Join(s.folders, ", "), s.depth)
}

// discover follows no links, so all that it finds lies in the server's folders.
func (s *server) discover() (found []string) {
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && !slices.Contains(found, dir) {
			found = append(found, dir)
		}
		if depth <= 0 {
			return
		}
		entries, _ := s.inFolders.ReadDir(dir)
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != ".git" && entry.Name() != "node_modules" {
				visit(filepath.Join(dir, entry.Name()), depth-1)
			}
		}
	}
	for _, folder := range s.folders {
		visit(folder, s.depth)
	}
	return found
}

// choose takes a repository's path or its folder's name, or nothing if there is only one.
func (s *server) choose(name string) (string, error) {
	found := s.discover()
	if len(found) == 0 {
		return "", s.noRepository()
	}
	name = config.ExpandHome(name)
	if place, err := s.inFolders.Locate(name, guard.Read); err == nil && name != "" && slices.Contains(found, place.Path) {
		return place.Path, nil
	}
	named := slices.DeleteFunc(slices.Clone(found), func(dir string) bool { return name != "" && filepath.Base(dir) != filepath.Clean(name) })
	if len(named) != 1 {
		return "", fmt.Errorf("repo must be one of: %s", strings.Join(found, ", "))
	}
	return named[0], nil
}

// words drops the "git" that models like to begin with.
func (a callArgs) words() []string {
	if len(a.Args) > 0 && a.Args[0] == "git" {
		return a.Args[1:]
	}
	return a.Args
}
