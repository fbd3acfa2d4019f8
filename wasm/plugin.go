package wasm

import (
	"encoding/json"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/policy"
	"mcp-agent/wasm/engine"
)

// engineMemory is what a worker needs beside the guest's memory: code, a deep stack, and messages.
const engineMemory = 512 << 20

// plugin is one version of a plugin: a module or a script under one set of grants. It starts no process until it is called.
type plugin struct {
	folder   *Folder
	name     string
	path     string
	manifest *Manifest
	settings config.Plugin
	// running has a token for each call that is using a CPU.
	running chan struct{}
	files   func() *guard.Files
	// successor takes the calls that begin after this version was retired. Nil then means that the plugin is gone.
	successor atomic.Pointer[plugin]

	mu        sync.Mutex
	calls     int
	retired   bool
	pool      *sandbox.Pool
	resident  *sandbox.Worker // holds a persistent instance, so it is not retired when idle
	variables variables

	loadingScript sync.Mutex
	script        *policy.Plugin // nil for a module, and until the first call
}

func (f *Folder) newPlugin(s source, manifest *Manifest, settings config.Plugin) *plugin {
	width := max(4, runtime.GOMAXPROCS(0))
	if settings.Persistent {
		width = 1
	}
	return &plugin{
		folder: f, name: s.name, path: s.module, manifest: manifest, settings: settings,
		running: make(chan struct{}, width),
		files: sync.OnceValue(func() *guard.Files {
			return guard.NewFiles(guard.Roots{Read: settings.Read, Write: settings.Write}, f.protected)
		}),
	}
}

// acquire returns the newest version, and keeps it working until its release.
func (p *plugin) acquire() (*plugin, error) {
	for version := p; version != nil; version = version.successor.Load() {
		version.mu.Lock()
		retired := version.retired
		if !retired {
			version.calls++
		}
		version.mu.Unlock()
		if !retired {
			return version, nil
		}
	}
	return nil, fmt.Errorf("the plugin %s has been removed", p.name)
}

func (p *plugin) release() {
	p.mu.Lock()
	p.calls--
	done := p.retired && p.calls == 0
	p.mu.Unlock()
	if done {
		p.stopWorkers()
	}
}

// retire ends this version once its calls have finished.
func (p *plugin) retire(successor *plugin) {
	p.successor.Store(successor)
	p.mu.Lock()
	p.retired = true
	p.calls++
	p.mu.Unlock()
	p.release()
}

func (p *plugin) stopWorkers() {
	p.mu.Lock()
	pool, resident := p.pool, p.resident
	p.pool, p.resident = nil, nil
	p.mu.Unlock()
	if pool != nil {
		pool.Close()
	}
	if resident != nil {
		resident.Close()
	}
}

// worker returns the way to run a job on a worker that does nothing else meanwhile.
func (p *plugin) worker() (policy.RunFunc, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.settings.Persistent {
		if p.pool == nil {
			p.pool = sandbox.NewPool(p.workerKind())
		}
		return p.pool.RunAlone, nil
	}
	if p.resident == nil || !p.resident.Alive() {
		worker, err := sandbox.Start(p.workerKind())
		if err != nil {
			return nil, err
		}
		p.resident = worker
	}
	return p.resident.Run, nil
}

func (p *plugin) workerKind() (string, sandbox.Limits) {
	if p.isScript() {
		return policy.WorkerKind, sandbox.Limits{Memory: p.memory(), TimeZone: p.folder.config.Get().Agent.Location.String()}
	}
	// This is a backstop: the engine holds the guest to its memory, but growing that needs room for a copy.
	return engine.RunnerKind, sandbox.Limits{Memory: 3*p.memory() + engineMemory, Read: []string{p.folder.cache.folder(p.manifest.SHA256)}}
}

func (p *plugin) memory() int64 { return int64(min(p.settings.Memory, 4<<10)) << 20 }

func (p *plugin) setup() engine.Setup {
	return engine.Setup{
		Name: p.name, Dir: p.folder.cache.folder(p.manifest.SHA256), Memory: p.memory(),
		Config: guestConfig(p.settings), Persistent: p.settings.Persistent,
	}
}

// guestConfig is the config table as Extism has it: strings, with any other value as JSON.
func guestConfig(settings config.Plugin) map[string]string {
	table := make(map[string]string, len(settings.Config))
	for key, value := range settings.Config {
		text, ok := value.(string)
		if !ok {
			text = string(encode(value))
		}
		table[key] = text
	}
	return table
}

// redact hides the secrets of this version's config, which may be newer than those that the log knows.
func (p *plugin) redact(text string) string { return config.Redact(text, p.settings.Secrets()) }

func (p *plugin) section() string { return "[plugins." + p.name + "]" }

// needs explains a refusal by the grant that would lift it.
func (p *plugin) needs(grant, value string) string {
	return fmt.Sprintf("add %q to %s under %s in the config, or use `mcp-agent plugin grant`", value, grant, p.section())
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // only plain data is passed
	return data
}
