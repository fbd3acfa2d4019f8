package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// builds maps an output path to the function that builds it once.
var builds sync.Map

// Binary returns the path of mcp-agent, built from the present source. GOFLAGS=-race applies to it too.
// TEST_BINARY names another one to test, such as that of an archive.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("TEST_BINARY"); path != "" {
		return path
	}
	return Program(t, "cmd/mcp-agent")
}

// Program builds a main package, given by its folder in the repository, and returns the executable's path.
func Program(t testing.TB, dir string) string {
	t.Helper()
	out := Root("bin", "test", dir)
	if runtime.GOOS == "windows" {
		out += ".exe"
	}
	buildOnce(t, out, func() error { return goBuild(Root(dir), out, nil) })
	return out
}

// Guest compiles one Go file, which may import only the standard library, to a WASI preview 1 module. It is a
// library if the source has a go:wasmexport directive, else a program.
func Guest(t testing.TB, source string) []byte {
	t.Helper()
	dir := Root("bin", "test", "guests", fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))))
	out := filepath.Join(dir, "guest.wasm")
	buildOnce(t, out, func() error {
		for name, text := range (Files{"go.mod": "module guest\n\ngo 1.26\n", "main.go": source}) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return err
			}
		}
		mode := "-buildmode=default"
		if strings.Contains(source, "//go:wasmexport") {
			mode = "-buildmode=c-shared"
		}
		return goBuildGuest(dir, out, mode)
	})
	module, err := os.ReadFile(out)
	Check(t, err)
	return module
}

// BuildStarterPlugin builds the sample plugin that `init` has written.
func (f *Folder) BuildStarterPlugin() {
	f.t.Helper()
	Check(f.t, goBuildGuest(f.Path("plugins/wordcount"), "../wordcount.wasm", "-buildmode=default"))
}

// goBuildGuest replaces GOFLAGS, since a guest cannot have the race detector.
func goBuildGuest(dir, out, mode string) error {
	return goBuild(dir, out, []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=" + mode})
}

// buildOnce runs build once in this process, and never beside another package's tests that build the same file.
// The file outlives the test run, so that go build finds it up to date the next time and links nothing.
func buildOnce(t testing.TB, out string, build func() error) {
	t.Helper()
	once, _ := builds.LoadOrStore(out, sync.OnceValue(func() error {
		if err := os.MkdirAll(filepath.Dir(out), 0o750); err != nil {
			return err
		}
		lock := flock.New(out + ".lock")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		return build()
	}))
	Check(t, once.(func() error)())
}

func goBuild(dir, out string, env []string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out, ".")
	cmd.Dir = dir
	cmd.Env = slices.Concat(startEnv, []string{"GOWORK=off"}, env)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build in %s: %w\n%s", dir, err, output)
	}
	return nil
}
