package engine

import (
	"encoding/base64"
	"fmt"
	"os"
	"time"

	"github.com/dop251/goja"
	"github.com/evanw/esbuild/pkg/api"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/webassembly"
)

// maxImportedModule limits a .wasm file in a bundle, which carries it as text.
const maxImportedModule = 32 << 20

// startWebAssembly is the native that lib/webassembly.js calls, once.
func (vm *VM) startWebAssembly(library *goja.Object) goja.Value {
	var watched *meter
	vm.webAssembly = webassembly.New(vm.Runtime, webassembly.Host{
		// The other half is for the script, and for the copy that a growing memory leaves behind.
		MaxMemory: uint64(vm.job.MemoryLimit() / 2),
		Shared:    func() bool { return vm.reuse != nil && vm.reuse.snapshot == nil },
		UsingShared: func() {
			if r := vm.reuse; r.snapshot != nil && r.unfit == nil {
				_, at := vm.callers()
				r.spoil(noteAt(at, "a run used a WebAssembly instance, memory, table or global of the top level"))
			}
		},
		Running: func() {
			if watched != vm.meter && vm.meter != nil {
				watched = vm.meter
				vm.job.Watch(vm.options.CPU, vm.options.overCPU())
			}
		},
		// Whether a module must be compiled depends on what the worker did before, so that time is not the job's.
		Compiling: func() func() {
			was := vm.meter.run(false)
			return func() { vm.meter.run(was) }
		},
		// Go's heap never gives its mappings back, so the worker could compile nothing again. This has it replaced.
		OutOfMemory: func() {
			vm.job.Overrun(fmt.Errorf("%w (%d MiB)", sandbox.ErrMemoryLimit, vm.job.MemoryLimit()>>20))
			select {}
		},
	}, library)
	natives := vm.Runtime.NewObject()
	for name, function := range vm.webAssembly.Natives() {
		define(natives, name, vm.bind(name, function))
	}
	return natives
}

// block waits without running the event loop, as a WASI module's sleep must.
func (vm *VM) block(milliseconds float64) {
	const longest = float64(24 * time.Hour / time.Millisecond)
	select {
	case <-time.After(time.Duration(min(milliseconds, longest) * float64(time.Millisecond))):
	case <-vm.job.Context().Done():
	}
}

// loadWasm makes a .wasm file a module of the bundle, whose default export is its WebAssembly.Module.
func loadWasm(path string) (api.OnLoadResult, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxImportedModule {
		return api.OnLoadResult{}, fmt.Errorf("an imported .wasm file may be %d MiB at most", maxImportedModule>>20)
	}
	binary, err := os.ReadFile(path)
	code := `module.exports = new globalThis.WebAssembly.Module(globalThis.Buffer.from("` + base64.StdEncoding.EncodeToString(binary) + `", "base64"))`
	return api.OnLoadResult{Contents: &code, Loader: api.LoaderJS}, err
}
