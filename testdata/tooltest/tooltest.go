// Package tooltest calls one built-in server through the real gate.
package tooltest

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

// Name is what the server is published as.
const Name = "it"

// Args are a call's arguments.
type Args = map[string]any

// Gate is a hub that is its own approver.
type Gate struct {
	*testing.T
	Hub    *tools.Hub
	Caller tools.Caller
	// OnAsk sees each request, which is then approved. Without it, requests are refused with the word "asked".
	OnAsk func(tools.Request)
}

// New returns an empty gate in this approval mode.
func New(t *testing.T, mode string) *Gate {
	g := &Gate{T: t}
	g.Hub = tools.NewHub(tools.Rules{Mode: mode}, g)
	return g
}

// Serve publishes what a built-in's New returned.
func (g *Gate) Serve(server tools.Server, err error) *Gate {
	g.Helper()
	harness.Check(g, err)
	server.Name = Name
	g.Hub.Set(server)
	return g
}

// Covers knows no lasting answers.
func (g *Gate) Covers(context.Context, tools.Request) bool { return false }

// Ask answers as OnAsk says.
func (g *Gate) Ask(_ context.Context, request tools.Request) (*tools.Result, error) {
	if g.OnAsk == nil {
		return nil, &tools.Refusal{Tool: request.Tool, Reason: "asked"}
	}
	g.OnAsk(request)
	return nil, nil
}

// Result calls a tool. A refusal is a failed result.
func (g *Gate) Result(tool string, args Args) tools.Result {
	result, err := g.Hub.Call(tools.WithCaller(g.Context(), g.Caller), Name+"."+tool, json.RawMessage(harness.JSON(args)))
	if err != nil {
		return tools.Result{Text: err.Error(), IsError: true}
	}
	return result
}

// Call returns a result's text, after "error: " if it failed.
func (g *Gate) Call(tool string, args Args) string {
	result := g.Result(tool, args)
	if result.IsError {
		return "error: " + result.Text
	}
	return result.Text
}

// Gives checks a call's whole text.
func (g *Gate) Gives(tool string, args Args, want string) {
	g.Helper()
	if got := g.Call(tool, args); got != want {
		g.Errorf("%s %v:\n got %.1000q\nwant %.1000q", tool, args, got, want)
	}
}

// Shows checks that a call succeeds with want in its text.
func (g *Gate) Shows(tool string, args Args, want string) {
	g.Helper()
	if got := g.Result(tool, args); got.IsError || !strings.Contains(got.Text, want) {
		g.Errorf("%s %v: got %.500q, want a result with %q", tool, args, got.Text, want)
	}
}

// Fails checks that a call fails with want in its text.
func (g *Gate) Fails(tool string, args Args, want string) {
	g.Helper()
	if got := g.Result(tool, args); !got.IsError || !strings.Contains(got.Text, want) {
		g.Errorf("%s %v: got %.500q, want an error with %q", tool, args, got.Text, want)
	}
}

// Prompt returns what the server adds to the system prompt.
func (g *Gate) Prompt() string {
	return g.Hub.Catalog().Servers[0].Prompt(tools.WithCaller(g.Context(), g.Caller))
}

// Folder returns the real path of a new folder with these files.
func Folder(t *testing.T, files harness.Files) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	harness.Check(t, err)
	Save(t, dir, files)
	return dir
}

// Save writes files below dir. They are executable, so that one can be a script.
func Save(t *testing.T, dir string, files harness.Files) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		harness.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Check(t, os.WriteFile(path, []byte(content), 0o755))
	}
}

// Link makes a symbolic link, or skips a test on a system that allows none.
func Link(t *testing.T, target, name string) {
	if err := os.Symlink(target, name); err != nil {
		t.Skip(err)
	}
}

// Warnings collects the log until the test ends.
func Warnings(t *testing.T) *bytes.Buffer {
	var log bytes.Buffer
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return &log
}
