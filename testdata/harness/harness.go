// Package harness tests mcp-agent from outside: it builds the binary, gives it a folder and a scripted model, and
// talks to it as a user would. It imports nothing of the product.
//
//	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.ping', () => agent.run('Say pong.'))`})
//	f.Model.Script(harness.Say("pong"))
//	f.Start()
//	event := f.WaitEvent(f.Post("ping", `{}`), "done")
package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test uses it up, so it can allow for a loaded machine.
const Patience = time.Minute

// Both are read before any test can change them.
var (
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
)

// Root returns the path of a file in the repository.
func Root(elem ...string) string {
	return filepath.Join(filepath.Dir(findUp(startDir, "go.mod")), filepath.Join(elem...))
}

// Eventually polls until done reports true. what completes "timed out waiting for".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("timed out waiting for %s", what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Need returns the path of a program. Without it the test is skipped, or fails under CI=true.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lack(t, program+" on PATH")
	}
	return path
}

// NeedNPM is Need for Node and a package of testdata/node/package.json. It returns the package's folder.
func NeedNPM(t testing.TB, name string) string {
	t.Helper()
	Need(t, "node")
	dir := findUp(Root("testdata", "node"), filepath.Join("node_modules", name))
	if dir == "" {
		Lack(t, name+": run npm ci in testdata/node")
	}
	return dir
}

// Lack skips a test that cannot have what it needs. Under CI=true, where everything is installed, it fails it.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

// findUp returns the path of name in dir or the nearest folder above it, or "".
func findUp(dir, name string) string {
	for {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// Ports come from below the range of outgoing connections, so none is taken while its server restarts.
const lowestPort, portCount = 20000, 12000

var (
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreePort returns a loopback port that is free and that no other test of this process has.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := int(lowestPort + (portOffset+portsTried.Add(1))%portCount)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			Check(t, listener.Close())
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}

// Check stops the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
