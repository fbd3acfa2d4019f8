package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

// TestMain lets the test binary stand in for the programs that the tests start.
func TestMain(m *testing.M) {
	roles := map[string]func([]string){"scripted": runScripted, "library": runLibrary, "conformance": runConformanceDriver}
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2:])
		return
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// self is the config of a server that is this binary in one of its roles.
func self(args ...string) string {
	program, _ := os.Executable()
	return commandLine(append([]string{program}, args...)...)
}

func commandLine(words ...string) string {
	return fmt.Sprintf("endpoint = %s\nargs = %s\n", harness.JSON("'"+words[0]+"'"), harness.JSON(words[1:]))
}

func endpoint(address string) string { return fmt.Sprintf("endpoint = %q\n", address) }

// agent is a hub with one outside server, named s.
type agent struct {
	t         testing.TB
	settings  []config.Server
	options   Options
	hub       *tools.Hub
	clients   *Clients
	caller    tools.Caller
	callbacks tools.Callbacks
	events    record
}

func loadServers(dir, keys string) ([]config.Server, error) {
	file := filepath.Join(dir, config.FileName)
	if err := os.WriteFile(file, []byte("[[mcp.servers]]\nname = 's'\n"+keys), 0o600); err != nil {
		return nil, err
	}
	loaded, err := config.Load(config.Options{File: file})
	if err != nil {
		return nil, err
	}
	return loaded.Servers, nil
}

func newAgent(t testing.TB, keys string) *agent {
	t.Helper()
	dir := t.TempDir()
	settings, err := loadServers(dir, keys)
	harness.Check(t, err)
	a := &agent{t: t, settings: settings, caller: tools.Caller{Author: tools.Owner}}
	a.options = Options{StateDir: dir, Version: "test", Fresh: true, Builtins: new(config.Config).Builtins()}
	a.options.OnEvent = func(eventType string, data json.RawMessage) { a.events.add(eventType + " " + string(data)) }
	return a
}

func start(t testing.TB, keys string) *agent {
	t.Helper()
	return newAgent(t, keys).start()
}

func (a *agent) start() *agent {
	a.hub = tools.NewHub(tools.Rules{}, nil)
	a.clients = Start(a.hub, a.settings, a.options)
	a.t.Cleanup(a.clients.Close)
	a.hub.Wait(a.t.Context())
	return a
}

// try returns a refusal as a failed result.
func (a *agent) try(ctx context.Context, tool, args string) tools.Result {
	result, err := a.hub.CallWith(tools.WithCaller(ctx, a.caller), "s."+tool, json.RawMessage(args), a.callbacks)
	if err != nil {
		return tools.Result{Text: err.Error(), IsError: true}
	}
	return result
}

// call makes a call that must succeed, with each of want in its text.
func (a *agent) call(tool, args string, want ...string) tools.Result {
	a.t.Helper()
	result := a.try(a.t.Context(), tool, args)
	if result.IsError {
		a.t.Fatalf("%s failed: %s", tool, result.Text)
	}
	contains(a.t, result.Text, want...)
	return result
}

// fails makes a call that must fail, with each of want in its text.
func (a *agent) fails(tool, args string, want ...string) string {
	a.t.Helper()
	result := a.try(a.t.Context(), tool, args)
	if !result.IsError {
		a.t.Fatalf("%s succeeded: %.200s", tool, result.Text)
	}
	contains(a.t, result.Text, want...)
	return result.Text
}

func (a *agent) has(tool string) bool { return a.hub.Catalog().Find("s."+tool) != nil }

func (a *agent) health() error { return a.hub.Catalog().Servers[0].Err }

func contains(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

// record collects lines from several goroutines.
type record struct {
	mu    sync.Mutex
	lines []string
}

func (r *record) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
}

func (r *record) all() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines)
}

func (r *record) count(part string) int { return strings.Count(strings.Join(r.all(), "\n"), part) }

func (r *record) await(t testing.TB, part string) {
	t.Helper()
	harness.Eventually(t, part, func() bool { return r.count(part) > 0 })
}
