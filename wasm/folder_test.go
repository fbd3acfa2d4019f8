package wasm

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

func answering(text string) []byte { return guests.Tiny(guests.Answer(text)) }

func (r *rig) waitText(args any, want string) {
	r.t.Helper()
	harness.Eventually(r.t, "p.run to say "+want, func() bool { return strings.Contains(r.call("p.run", args).Text, want) })
}

// workers counts this process's children, zombies too. Other tests have ended, or wait to run in parallel.
func workers(t *testing.T) (count int) {
	if runtime.GOOS != "linux" {
		t.Skip("processes are counted in /proc")
	}
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			count++
		}
	}
	return count
}

func TestWatching(t *testing.T) {
	r := newRig(t, "")
	r.start() // with no plugins folder yet
	r.Watch()
	r.write("plugins/p.wasm", answering("one"))
	r.waitText(nil, "one")
	r.write("plugins/p.wasm", answering("two"))
	r.waitText(nil, "two")

	r.write("plugins/p.wasm", answering("three")[:100])
	harness.Eventually(t, "the broken file's report", func() bool { return r.Plugins()[0].Err != nil })
	r.wantText("p.run", nil, "two")
	restarted := &rig{t: t, dir: r.dir, state: r.state}
	restarted.start()
	restarted.wantText("p.run", nil, "two")

	r.write(config.FileName, []byte("plugins.p.enabled = false"))
	r.waitText(nil, "there is no tool")
	r.write("plugins/p.wasm", answering("three"))
	r.write(config.FileName, nil)
	r.waitText(nil, "three")
	harness.Check(t, os.Remove(r.path("plugins/p.wasm")))
	r.waitText(nil, "there is no tool")
}

func TestGrantsChangeUnderABrokenFile(t *testing.T) {
	r := loadRig(t, guests.Program(t, "testdata/program"), "")
	r.Watch()
	r.write("docs/a", []byte("the text"))
	r.write("plugins/p.wasm", nil)
	read := command("", "read", "docs/a")
	r.write(config.FileName, []byte("plugins.p.read = ['docs']"))
	r.waitText(read, "the text")
	r.write(config.FileName, []byte("plugins.p.read = []"))
	r.waitText(read, "refused read access")
}

func TestGrantsChangeDuringASlowLoad(t *testing.T) {
	const settings = "[plugins.p]\ntimeout = '1h'\n"
	r := newRig(t, settings+"send = true")
	r.write("plugins/p.wasm", answering("old"))
	r.start()
	r.Watch()
	r.write("plugins/p.wasm", guests.Exporting(map[string][]byte{"describe": guests.EndlessLoop, "call": nil}))
	harness.Eventually(t, "the load to begin", func() bool { return len(r.scan(settleTime)) > 0 })
	r.write(config.FileName, []byte(settings))
	harness.Eventually(t, "the grant to go", func() bool { return !r.hub.Asks(r.hub.Catalog().Find("p.run")) })
	r.write(config.FileName, []byte(settings+"enabled = false"))
	r.waitText(nil, "there is no tool")
}

func TestFilesThatCannotLoad(t *testing.T) {
	program := guests.Program(t, "testdata/program")
	r := newRig(t, "")
	cases := map[string]struct {
		content []byte
		want    string
	}{
		"cut":       {program[:len(program)/2], "partly copied"},
		"empty":     {nil, "not a WebAssembly binary"},
		"page":      {[]byte("<!doctype html><title>404</title>"), "not a WebAssembly binary"},
		"component": {[]byte("\x00asm\x0d\x00\x01\x00"), "wasm32-wasip1"},
		"needy":     {guests.Tiny(nil, "launch"), "imports env.launch"},
		"nothing":   {[]byte("\x00asm\x01\x00\x00\x00"), "exports nothing"},
		"huge":      {nil, "limit of 128 MiB"},
		"fetch":     {answering("x"), "rename the file"},
		"a (1)":     {answering("x"), "only letters"},
		"typo":      {program, "unknown key descripton"},
	}
	for name, c := range cases {
		r.write("plugins/"+name+".wasm", c.content)
	}
	harness.Check(t, os.Truncate(r.path("plugins/huge.wasm"), MaxFileSize+1))
	r.write("plugins/typo.toml", []byte("descripton = 'x'"))
	r.write("plugins/._good.wasm", []byte("resource fork"))
	r.write("plugins/好.WASM", answering("fine"))
	r.start()
	r.wantText("好.run", nil, "fine")
	r.wantError("needy.run", nil, "unavailable", "env.launch")
	for _, p := range r.Plugins() {
		if want := cases[p.Name].want; (p.Err != nil) != (want != "") || !strings.Contains(fmt.Sprint(p.Err), want) {
			t.Errorf("%s: got %v, want %q", p.Name, p.Err, want)
		}
	}
	plugins, err := Survey(t.Context(), r.readConfig())
	if _, problems := Check(r.readConfig(), plugins); err != nil || len(problems) != len(cases) {
		t.Errorf("check finds %d problems, want %d: %v, %v", len(problems), len(cases), problems, err)
	}
}

func TestPin(t *testing.T) {
	trusted, other := answering("trusted"), answering("other")
	r := loadRig(t, trusted, fmt.Sprintf("sha256 = %q", strings.ToUpper(digest(trusted))))
	r.write("plugins/p.wasm", other)
	r.Refresh()
	r.wantText("p.run", nil, "trusted")
	if err := r.Plugins()[0].Err; !strings.Contains(fmt.Sprint(err), digest(other)) {
		t.Errorf("the other file's report is %v", err)
	}
	r.Watch()
	r.write(config.FileName, fmt.Appendf(nil, "plugins.p.sha256 = %q", digest(nil)))
	r.waitText(nil, "pins "+digest(nil))
}

func TestCallInFlightFinishesOnTheOldVersion(t *testing.T) {
	r := loadRig(t, library(t), "write = ['out']\nconfig.key = 'the old one'")
	r.write("out/keep", nil)
	var waiting sync.WaitGroup
	waiting.Go(func() { r.wantText("p.wait", object{"text": "out/go"}, "done with the old one") })
	harness.Eventually(t, "the call to begin", func() bool { _, err := os.Stat(r.path("out/go.waiting")); return err == nil })
	r.write("plugins/p.wasm", answering("new"))
	r.Refresh()
	r.wantText("p.run", nil, "new")
	r.write("out/go", nil)
	waiting.Wait()
}

func TestCache(t *testing.T) {
	r := newRig(t, "")
	r.start()
	if entries, _ := os.ReadDir(r.state); len(entries) > 0 {
		t.Errorf("with no plugins it wrote %v", entries)
	}
	module := answering("cached")
	r.write("plugins/p.wasm", module)
	r.Refresh()
	if count := workers(t); count > 0 {
		t.Errorf("%d workers are running before any call", count)
	}
	// A start that compiled, or ran the module, would have to make this folder again.
	folder := r.cache.folder(digest(module))
	harness.Check(t, os.RemoveAll(folder))
	r.start()
	if _, err := os.Stat(folder); err == nil || r.hub.Catalog().Find("p.run") == nil {
		t.Error("the second start did not come from the index alone")
	}
	r.wantText("p.run", nil, "cached")

	native, _ := filepath.Glob(filepath.Join(folder, "wazero-*", "*"))
	harness.Check(t, os.WriteFile(native[0], []byte("damaged"), 0o600))
	harness.Check(t, os.WriteFile(filepath.Join(r.cache.dir, indexFile), []byte("{"), 0o600))
	r.start()
	r.wantText("p.run", nil, "cached")
}

func TestSwapsUnderLoad(t *testing.T) {
	r := loadRig(t, answering("0"), "")
	usage := func() (heap uint64, goroutines, files int) {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		open, _ := os.ReadDir("/proc/self/fd")
		return stats.HeapAlloc, runtime.NumGoroutine(), len(open)
	}
	heapBefore, goroutinesBefore, filesBefore := usage()
	var stop atomic.Bool
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			for !stop.Load() {
				if result := r.call("p.run", nil); result.IsError {
					t.Errorf("a call failed: %s", result.Text)
					return
				}
			}
		})
	}
	for swap := 1; swap <= 200; swap++ {
		version := strconv.Itoa(swap % 10)
		r.write("plugins/p.wasm", answering(version))
		r.Refresh()
		r.wantText("p.run", nil, version)
	}
	stop.Store(true)
	callers.Wait()
	harness.Check(t, os.Remove(r.path("plugins/p.wasm")))
	r.Refresh()
	harness.Eventually(t, "every worker, goroutine and file to be released", func() bool {
		_, goroutines, files := usage()
		return workers(t) == 0 && goroutines <= goroutinesBefore && files <= filesBefore
	})
	if heap, _, _ := usage(); heap > heapBefore+256<<10 {
		t.Errorf("the heap grew from %d to %d bytes", heapBefore, heap)
	}
}
