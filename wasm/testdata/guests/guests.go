// Package guests builds the WebAssembly modules that tests and benchmarks run.
package guests

import (
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"mcp-agent/testdata/harness"
)

var (
	startEnv = os.Environ() // before a test moves HOME, and with it Go's caches
	built    sync.Map
)

// Program builds a WASI program, given by its folder under wasm/.
func Program(t testing.TB, dir string) []byte { return build(t, dir, "default") }

// Library builds a module with exports, given by its folder under wasm/.
func Library(t testing.TB, dir string) []byte { return build(t, dir, "c-shared") }

func build(t testing.TB, dir, mode string) []byte {
	t.Helper()
	if module, ok := built.Load(dir); ok {
		return module.([]byte)
	}
	// The file outlives the test run, so that go build finds it up to date the next time.
	out := harness.Root("bin", "test", "guests", dir, "guest.wasm")
	harness.Check(t, os.MkdirAll(harness.Root("bin", "test", "guests", dir), 0o750))
	lock := flock.New(out + ".lock")
	harness.Check(t, lock.Lock())
	defer lock.Close()
	Run(t, harness.Root("wasm", dir), []string{"GOOS=wasip1", "GOARCH=wasm", "GOFLAGS=-buildvcs=false"}, "go", "build", "-buildmode="+mode, "-o", out, ".")
	module, err := os.ReadFile(out)
	harness.Check(t, err)
	built.Store(dir, module)
	return module
}

// Run runs a toolchain's command in the environment that the tests started with.
func Run(t testing.TB, dir string, env []string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, slices.Concat(startEnv, []string{"GOFLAGS="}, env) // a guest cannot have the race detector
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q in %s: %v\n%s", command, dir, err, output)
	}
}
