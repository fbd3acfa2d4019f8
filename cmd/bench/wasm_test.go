package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"mcp-agent/builtins/nodejs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/runtime/tools/mcpclient"
	"mcp-agent/testdata/harness"
	"mcp-agent/wasm"
	"mcp-agent/wasm/engine"
	"mcp-agent/wasm/testdata/guests"
)

func TestMain(m *testing.M) {
	kinds := wasm.WorkerKinds()
	kinds[nodejs.WorkerKind] = nodejs.Worker
	kinds[documents.WorkerKind] = documents.Worker
	sandbox.Main(kinds)
	m.Run()
}

// The Go template's kit in a worker, against word-by-word copies under the Extism SDK in this process.
// "bytes" is the call alone. "typed" is a whole tool call through the gate.
func BenchmarkPluginMegabyte(b *testing.B) {
	text := strings.Repeat("0123456789abcdef", 1<<16)
	kit, portable := guests.Library(b, "testdata/library"), guests.Library(b, "testdata/portable")
	b.Run("bytes", func(b *testing.B) {
		data := []byte(text)
		compare(b, timed(workerCall(b, kit, "echo", data)), contender{"sdk", timed(sdkCall(b, portable, 0, "echo", data, data))})
	})
	b.Run("typed", func(b *testing.B) {
		args := []byte(`{"text":"` + text + `"}`)
		hub, _ := pluginHub(b, kit, "")
		compare(b, timed(toolCall(b, hub, "p.echo", args, text)),
			contender{"sdk", timed(sdkCall(b, portable, 0, "echo_json", args, args))},
			contender{"sdk-timeout", timed(sdkCall(b, portable, 30_000, "echo_json", args, args))})
	})
	// Text with line breaks, quotes and Chinese, which comes back as the result's text or within a struct.
	const line = "She said \"the build is green\" and went home early.\n\t她说“构建通过了”，就提前回家了。\n"
	prose := strings.Repeat(line, 1<<20/len(line))
	args := []byte(harness.JSON(map[string]string{"text": prose}))
	for _, row := range []struct{ name, tool, want string }{{"prose", "p.echo", prose}, {"prose-struct", "p.echo_json", string(args)}} {
		b.Run(row.name, func(b *testing.B) {
			hub, _ := pluginHub(b, kit, "")
			compare(b, timed(toolCall(b, hub, row.tool, args, row.want)), contender{"sdk", timed(sdkCall(b, portable, 0, "echo_json", args, args))})
		})
	}
}

// A CPU-bound tool under our time limit, against the SDK's time limit and against none.
func BenchmarkPluginCPU(b *testing.B) {
	const primes = 348513
	module := guests.Library(b, "testdata/portable")
	hub, _ := pluginHub(b, module, "")
	compare(b, timed(toolCall(b, hub, "p.primes", nil, strconv.Itoa(primes))),
		contender{"sdk-timeout", timed(sdkCall(b, module, 30_000, "primes", nil, []byte(strconv.Itoa(primes))))},
		contender{"wazero", timed(bareCall(b, module, "count_primes", primes))})
}

// A small tool call through the gate: to a persistent plugin, and to the same tool on a Node stdio server.
func BenchmarkPluginSmallCall(b *testing.B) {
	hub, c := pluginHub(b, guests.Library(b, "testdata/library"), nodeEchoServer(b))
	compareEchoes(b, hub, c)
}

// The same, to a JavaScript plugin as it comes. With zod it is the Node server's very tool.
func BenchmarkScriptPluginSmallCall(b *testing.B) {
	for _, row := range []struct{ name, imports, input string }{
		{"zod", "import { z } from 'zod'", "z.object({ text: z.string() })"},
		{"json-schema", "", "{ type: 'object', properties: { text: { type: 'string' } }, required: ['text'] }"},
	} {
		b.Run(row.name, func(b *testing.B) {
			script := fmt.Sprintf("%s\ntool('echo', { input: %s, readOnly: true }, ({ text }) => text)", row.imports, row.input)
			f := harness.NewFolder(b, harness.Files{"mcp-agent.toml": nodeEchoServer(b), "plugins/p.js": script})
			harness.Check(b, os.Symlink(filepath.Dir(harness.NeedNPM(b, "zod")), f.Path("node_modules")))
			hub, c := loadPlugins(b, f)
			compareEchoes(b, hub, c)
		})
	}
}

func nodeEchoServer(b *testing.B) (config string) {
	harness.NeedNPM(b, "@modelcontextprotocol/sdk")
	return fmt.Sprintf("[[mcp.servers]]\nname = 'node'\nendpoint = 'node'\nargs = [%q]", harness.Root("testdata", "node", "echo-server.mjs"))
}

// compareEchoes times p.echo against node.echo.
func compareEchoes(b *testing.B, hub *tools.Hub, c *config.Config) {
	b.Cleanup(mcpclient.Start(hub, c.Servers, mcpclient.Options{}).Close)
	text := strings.Repeat("x", 100)
	args := []byte(`{"text":"` + text + `"}`)
	// In bursts, so that neither is woken from a deeper sleep than the other.
	burst := func(call func()) func() time.Duration {
		const calls = 200
		run := timed(func() {
			for range calls {
				call()
			}
		})
		return func() time.Duration { return run() / calls }
	}
	compare(b, burst(toolCall(b, hub, "p.echo", args, text)), contender{"node", burst(toolCall(b, hub, "node.echo", args, text))})
}

// One cold question with fifty cached plugins, each with a tool and a handler, against one with none.
func BenchmarkPluginStart(b *testing.B) {
	module := string(guests.Library(b, "templates/go"))
	start := func(plugins int) func() time.Duration {
		f := harness.NewFolder(b, nil)
		for i := range plugins {
			f.Write(fmt.Sprintf("plugins/p%d.wasm", i), module)
		}
		f.Model.Answer(func(harness.Request) harness.Reply { return harness.Say("Done.") })
		return timed(func() { f.Output("ask", "--no-stdin", question) })
	}
	compare(b, start(50), contender{"none", start(0)})
}

// pluginHub loads a module as the persistent plugin p.
func pluginHub(b *testing.B, module []byte, moreConfig string) (*tools.Hub, *config.Config) {
	f := harness.NewFolder(b, harness.Files{"mcp-agent.toml": "plugins.p.persistent = true\n" + moreConfig, "plugins/p.wasm": string(module)})
	return loadPlugins(b, f)
}

func loadPlugins(b *testing.B, f *harness.Folder) (*tools.Hub, *config.Config) {
	c, err := config.Load(config.Options{File: f.Path("mcp-agent.toml")})
	harness.Check(b, err)
	harness.Check(b, c.EnsureStateDir())
	database, err := store.Open(c.StateDir)
	harness.Check(b, err)
	b.Cleanup(func() { harness.Check(b, database.Close()) })
	hub := tools.NewHub(tools.Rules{}, nil)
	events := queue.New(run.Options{Config: config.NewLive(c), Store: database, Hub: hub, Outbox: outbox.New(config.NewLive(c), database, store.Now), Now: store.Now})
	b.Cleanup(wasm.Load(b.Context(), wasm.Options{Config: config.NewLive(c), Hub: hub, Queue: events}).Close)
	return hub, c
}

func toolCall(b *testing.B, hub *tools.Hub, tool string, args []byte, want string) func() {
	ctx := tools.WithCaller(b.Context(), tools.Caller{Author: tools.Owner})
	return func() {
		if result, err := hub.Call(ctx, tool, args); err != nil || result.Text != want {
			b.Fatalf("%s: got %.200q, %v", tool, result.Text, err)
		}
	}
}

// workerCall calls a function that echoes, in a worker.
func workerCall(b *testing.B, module []byte, function string, input []byte) func() {
	dir := b.TempDir()
	harness.Check(b, os.WriteFile(filepath.Join(dir, engine.ModuleFile), module, 0o600))
	worker, err := sandbox.Start(engine.RunnerKind, sandbox.Limits{Memory: 1 << 30, Write: []string{dir}})
	harness.Check(b, err)
	b.Cleanup(worker.Close)
	setup := func(context.Context, string, []byte) ([]byte, error) {
		return json.Marshal(engine.Setup{Dir: dir, Memory: 256 << 20, Persistent: true})
	}
	return func() {
		if output, err := worker.Run(b.Context(), engine.CallPrefix+function, input, setup); err != nil || !bytes.Equal(output, input) {
			b.Fatalf("%s: got %d bytes, %v", function, len(output), err)
		}
	}
}

func sdkCall(b *testing.B, module []byte, timeoutMS uint64, function string, input, want []byte) func() {
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: module}}, Timeout: timeoutMS}
	plugin, err := extism.NewPlugin(b.Context(), manifest, extism.PluginConfig{EnableWasi: true}, nil)
	harness.Check(b, err)
	b.Cleanup(func() { harness.Check(b, plugin.Close(context.Background())) })
	return func() {
		if _, output, err := plugin.Call(function, input); err != nil || !bytes.Equal(output, want) {
			b.Fatalf("%s: got %.200q, %v", function, output, err)
		}
	}
}

// bareCall runs a function that needs no imports on wazero as it comes. The module's Extism imports do nothing.
func bareCall(b *testing.B, module []byte, function string, want uint64) func() {
	ctx := context.Background()
	runtime := wazero.NewRuntime(ctx)
	b.Cleanup(func() { harness.Check(b, runtime.Close(ctx)) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	compiled, err := runtime.CompileModule(ctx, module)
	harness.Check(b, err)
	env := runtime.NewHostModuleBuilder("extism:host/env")
	for _, imported := range compiled.ImportedFunctions() {
		_, name, _ := imported.Import()
		env.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(context.Context, []uint64) {}), imported.ParamTypes(), imported.ResultTypes()).Export(name)
	}
	_, err = env.Instantiate(ctx)
	harness.Check(b, err)
	instance, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithStartFunctions("_initialize"))
	harness.Check(b, err)
	return func() {
		if results, err := instance.ExportedFunction(function).Call(ctx, 0); err != nil || results[0] != want {
			b.Fatalf("%s: got %v, %v", function, results, err)
		}
	}
}
