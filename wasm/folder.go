// Package wasm turns the files in the agent's plugins folder into tools and event handlers.
//
// A Folder follows the files and the config. Each version of a plugin runs in workers of its own: those of package engine
// for a WebAssembly module, and those of scripts/policy for a script. They ask this package for every file and request,
// and the answer depends on the plugin's grants.
package wasm

import (
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm/engine"
)

// WorkerKinds returns the kinds of worker that plugins need, for sandbox.Main. The policy's is among them.
func WorkerKinds() map[string]func() sandbox.Handler {
	return map[string]func() sandbox.Handler{
		engine.CompilerKind: engine.NewCompiler, engine.RunnerKind: engine.NewRunner, policy.WorkerKind: policy.NewWorker,
	}
}

// Dir returns the plugins folder.
func Dir(c *config.Config) string { return filepath.Join(c.Dir, "plugins") }

// Options say where plugins come from and go to.
type Options struct {
	Config *config.Live
	Hub    *tools.Hub
	// Inbox may be nil, and then plugins have no state and handle no events.
	Queue *queue.Queue
	// Protected are the files that no grant opens.
	Protected guard.Protected
}

// Folder keeps the hub and the queue in step with the plugins folder.
type Folder struct {
	dir, agentDir string
	config        *config.Live
	hub           *tools.Hub
	queue         *queue.Queue
	protected     guard.Protected
	cache         *cache
	// report hears of each plugin that failed to load.
	report func(name string, err error, kept bool)
	// test is nil unless this is the folder of one.
	test *testWorld

	stop    context.CancelFunc
	life    context.Context
	watcher sync.WaitGroup
	loads   sync.WaitGroup
	loading chan struct{} // a token for each load that is running

	mu       sync.Mutex
	watching bool
	dirError error
	slots    map[string]*slot
	index    map[string]record // nil until there is a plugin
}

// Load publishes the plugins, and returns when all have loaded or failed. One that is unchanged since the last time
// costs only a look at its file. A failure is logged, and becomes the Err of its server.
func Load(ctx context.Context, options Options) *Folder {
	f := newFolder(ctx, options)
	f.Refresh()
	return f
}

func newFolder(ctx context.Context, options Options) *Folder {
	c := options.Config.Get()
	f := &Folder{
		dir: Dir(c), agentDir: c.Dir, hub: options.Hub, queue: options.Queue, protected: options.Protected,
		cache:   &cache{dir: filepath.Join(c.StateDir, "cache", "plugins"), prepare: c.EnsureStateDir},
		report:  logFailure,
		loading: make(chan struct{}, runtime.GOMAXPROCS(0)),
		config:  options.Config, slots: map[string]*slot{},
	}
	f.life, f.stop = context.WithCancel(ctx)
	return f
}

// Close stops watching, and ends each plugin's workers as soon as its calls have ended.
func (f *Folder) Close() {
	f.stop()
	f.watcher.Wait()
	f.loads.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.slots {
		if s.current != nil {
			s.current.retire(nil)
		}
	}
}

// Status is a plugin as the Folder has it now.
type Status struct {
	Name, Path string
	Settings   config.Plugin
	// Manifest is that of the version in use. It is nil if there is none.
	Manifest *Manifest
	// Err is why the file is not the version in use.
	Err error
}

// Plugins lists the plugins by name.
func (f *Folder) Plugins() []Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	var list []Status
	for _, name := range slices.Sorted(maps.Keys(f.slots)) {
		s := f.slots[name]
		status := Status{Name: name, Path: s.source.module, Settings: s.settings, Err: s.err}
		if s.current != nil {
			status.Manifest = s.current.manifest
		}
		list = append(list, status)
	}
	return list
}
