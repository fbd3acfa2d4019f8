package engine_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// loopModule exports loop, which never returns.
const loopModule = "\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x07\x08\x01\x04loop\x00\x00" +
	"\x0a\x09\x01\x07\x00\x03\x40\x0c\x00\x0b\x0b"

// collectSoon starts a garbage collection while the caller is in native code, which freezes the worker.
func collectSoon(vm *engine.VM) goja.Value {
	return vm.Runtime.ToValue(func() { time.AfterFunc(5*time.Millisecond, runtime.GC) })
}

func TestCPUBudgetEndsAModuleThatLoops(t *testing.T) {
	for _, before := range []string{"", "collectSoon()"} {
		_, _, err := run(t, "100ms", map[string]string{
			"loop.wasm": loopModule,
			"main.ts":   "import code from './loop.wasm'\nconst { loop } = new WebAssembly.Instance(code).exports\nglobalThis.main = () => {" + before + "; loop() }",
		})
		if !errors.Is(err, sandbox.ErrTimeLimit) || !strings.Contains(err.Error(), "100ms of CPU") {
			t.Errorf("%q: %v", before, err)
		}
	}
}

func TestAJobMayWaitLongAfterUsingAModule(t *testing.T) {
	got, _, err := run(t, "200ms", map[string]string{
		"start.wasm": "\x00asm\x01\x00\x00\x00" + "\x01\x04\x01\x60\x00\x00" + "\x03\x02\x01\x00" + "\x08\x01\x00" + "\x0a\x04\x01\x02\x00\x0b",
		"main.ts":    "import code from './start.wasm'\nnew WebAssembly.Instance(code)\nglobalThis.main = () => new Promise(r => setTimeout(r, 900, 7))",
	})
	if got != "7" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
