package policy

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox/guard"
)

// Editor is the owner's way to change the policy from a page. Its methods take the unsaved texts by their names, and
// read all other files from the disk.
type Editor struct {
	live  *Live
	files Files
}

// Editor returns the policy's.
func (l *Live) Editor(protected guard.Protected) Editor {
	return Editor{l, Files{Runner: l.Runner, Protected: protected}}
}

// modules spares a page's polling the bundler, as long as the saved policy is the one in force.
func (e Editor) modules() []string {
	if e.Problem() != nil {
		return e.files.Modules()
	}
	return e.files.modulesAmong(e.live.Files())
}

func (e Editor) path(name string) (string, error) { return e.files.Path(name, e.modules()) }

// Files names the policy's own file, its modules and its tests. The first and the last need not exist.
func (e Editor) Files() []string {
	names, modules := []string{e.files.Name(e.files.Main())}, e.modules()
	for _, path := range modules {
		if _, err := e.files.Path(e.files.Name(path), modules); err == nil {
			names = append(names, e.files.Name(path))
		}
	}
	return append(names, e.files.Name(e.live.Runner.TestFile()))
}

// Read returns "" for a file that may be added.
func (e Editor) Read(name string) (string, error) {
	path, err := e.path(name)
	if err != nil {
		return "", err
	}
	return Read(path)
}

// Problem is Live.Problem.
func (e Editor) Problem() error { return e.live.Problem() }

func (e Editor) draft(ctx context.Context, texts map[string]string) (*Program, error) {
	byPath, err := ByPath(texts, e.path)
	if err != nil {
		return nil, err
	}
	return e.live.Runner.draft(ctx, byPath)
}

// Check loads the policy, and names its handlers, hooks and tools.
func (e Editor) Check(ctx context.Context, texts map[string]string) (names []string, err error) {
	program, err := e.draft(ctx, texts)
	if err != nil {
		return nil, err
	}
	for _, subscription := range program.Subscriptions {
		names = append(names, run.Source{}.HandlerName(subscription))
	}
	for _, hook := range program.Hooks {
		names = append(names, "hook "+hook)
	}
	for _, tool := range program.Tools {
		names = append(names, "tool "+tool.Name)
	}
	return names, nil
}

// Test is Program.Test.
func (e Editor) Test(ctx context.Context, texts map[string]string) ([]TestResult, error) {
	program, err := e.draft(ctx, texts)
	if err != nil {
		return nil, err
	}
	return program.Test(ctx, "")
}

// Replay is Program.Replay.
func (e Editor) Replay(ctx context.Context, texts map[string]string, since time.Time) (any, error) {
	program, err := e.draft(ctx, texts)
	if err != nil {
		return nil, err
	}
	return program.Replay(ctx, e.live.Queue, since)
}

// Save puts the texts in force. It saves nothing if they would not load.
func (e Editor) Save(ctx context.Context, texts map[string]string) error {
	byPath, err := ByPath(texts, e.path)
	if err != nil {
		return err
	}
	for path, text := range byPath {
		if strings.TrimSpace(text) == "" && slices.Contains(e.live.Files(), path) && !isBlank(path) {
			return i18n.Errorf("%s would be empty; if that is meant, put a comment in it", e.files.Name(path))
		}
	}
	if _, err := e.live.Runner.draft(ctx, byPath); err != nil {
		return err
	}
	if err := SaveAll(byPath, e.files.Main()); err != nil {
		return err
	}
	return e.live.Reload(ctx)
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
