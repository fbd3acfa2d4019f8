package wasm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

// compiled holds a copy of each large module's cache folder, which spares the tests from compiling it again.
var compiled string

func TestMain(m *testing.M) {
	sandbox.Main(WorkerKinds())
	var err error
	if compiled, err = os.MkdirTemp("", "plugin-tests"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(compiled)
	m.Run()
}

// rig is an agent folder whose plugins are loaded into a hub.
type rig struct {
	*Folder
	t          *testing.T
	dir, state string
	// mode is the approval mode for the calls that plugins make.
	mode string
}

// newRig has not loaded anything yet.
func newRig(t *testing.T, configText string) *rig {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	harness.Check(t, err)
	r := &rig{t: t, dir: dir, state: t.TempDir()}
	r.write(config.FileName, []byte(configText))
	return r
}

// loadRig loads one module as the plugin p.
func loadRig(t *testing.T, module []byte, settings string) *rig {
	t.Helper()
	r := newRig(t, "[plugins.p]\n"+settings)
	r.write("plugins/p.wasm", module)
	r.start()
	return r
}

func (r *rig) readConfig() *config.Config {
	r.t.Helper()
	c, err := config.Load(config.Options{File: r.path(config.FileName), StateDir: r.state})
	harness.Check(r.t, err)
	return c
}

func (r *rig) start() {
	r.t.Helper()
	c := r.readConfig()
	hub := tools.NewHub(tools.Rules{}, nil)
	database, err := store.Open(r.t.TempDir())
	harness.Check(r.t, err)
	r.t.Cleanup(func() { harness.Check(r.t, database.Close()) })
	r.Folder = Load(r.t.Context(), Options{
		Config: config.NewLive(c), Hub: hub, Queue: queue.New(run.Options{Config: config.NewLive(c), Store: database, Hub: hub, Outbox: outbox.New(config.NewLive(c), database, store.Now), Now: store.Now}),
		Protected: guard.Protected{Hidden: []string{c.File, c.StateDir}, Guarded: func() []string { return []string{Dir(c)} }},
	})
	r.t.Cleanup(r.Close)
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name string, data []byte) {
	r.t.Helper()
	harness.Check(r.t, config.WriteFile(r.path(name), data))
	if name == config.FileName && r.Folder != nil {
		r.config.Set(r.readConfig())
		r.Reconfigure()
	}
	if len(data) > 2<<20 && filepath.Ext(name) == ".wasm" {
		r.precompile(module{digest(data), data})
	}
}

func (r *rig) precompile(m module) {
	shared := cache{dir: compiled, prepare: func() error { return nil }}
	if _, err := shared.shape(r.t.Context(), m); err == nil {
		// A second plugin with the same module finds the copy there.
		_ = os.CopyFS(filepath.Join(r.state, "cache", "plugins", m.hash), os.DirFS(shared.folder(m.hash)))
	}
}

// call calls a tool as the owner. A call that could not be made is a failed result too.
func (r *rig) call(tool string, args any) tools.Result {
	ctx := tools.WithCaller(r.t.Context(), tools.Caller{Author: tools.Owner, Mode: r.mode})
	result, err := r.hub.Call(ctx, tool, encode(args))
	if err != nil {
		return tools.Result{Text: err.Error(), IsError: true}
	}
	return result
}

func (r *rig) wantText(tool string, args any, want string) {
	r.t.Helper()
	if got := r.call(tool, args); got.IsError || got.Text != want {
		r.t.Errorf("%s %.200s: got %.300q (error: %v), want %.300q", tool, encode(args), got.Text, got.IsError, want)
	}
}

func (r *rig) wantError(tool string, args any, words ...string) {
	r.t.Helper()
	got := r.call(tool, args)
	for _, word := range words {
		if !got.IsError || !strings.Contains(got.Text, word) {
			r.t.Errorf("%s %.200s: got %.500q (error: %v), want an error with %q", tool, encode(args), got.Text, got.IsError, word)
		}
	}
}

type object = map[string]any
