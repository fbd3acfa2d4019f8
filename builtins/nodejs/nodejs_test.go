package nodejs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/builtins/nodejs"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{nodejs.WorkerKind: nodejs.Worker})
	os.Exit(m.Run())
}

// newHub returns a hub with a nodejs server, and no other.
func newHub(t *testing.T, flags ...string) *tools.Hub {
	hub := tools.NewHub(tools.Rules{}, nil)
	server, err := nodejs.New(flags, nodejs.Options{Hub: hub, Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	published := server.Tools()
	published.Name = "nodejs"
	hub.Set(published)
	return hub
}

func addTool(hub *tools.Hub, name string, readOnly bool, run func(context.Context, map[string]any) (tools.Result, error)) {
	server, tool, _ := strings.Cut(name, ".")
	hub.Set(tools.Server{Name: server, Tools: []tools.Tool{
		tools.Define(mcp.NewTool(tool, mcp.WithReadOnlyHintAnnotation(readOnly)), tools.Dangerous, run),
	}})
}

// run returns the result's text, after "error: " if it failed.
func run(ctx context.Context, hub *tools.Hub, code string, timeout float64) string {
	args, _ := json.Marshal(map[string]any{"code": code, "timeout": timeout})
	result, err := hub.Call(ctx, "nodejs.run", args)
	if err != nil {
		return "refused: " + err.Error()
	} else if result.IsError {
		return "error: " + result.Text
	}
	return result.Text
}

func TestResultIsOutputThenValue(t *testing.T) {
	hub := newHub(t)
	for code, want := range map[string]string{
		"":                                      "",
		"1 + 1":                                 "2",
		"console.log('a'); console.error('b')":  "a\nb\n",
		"process.stdout.write('a'); return 'b'": "a\nb",
		"if (1) { ({a: {b: {c: {d: 1}}}}) }":    "{\n  a: { b: { c: { d: 1 } } }\n}",
		"async function main() { return 3 }\nmain()":                             "3",
		"setTimeout(() => console.log('late'), 1)":                               "late\n",
		"\ufeff#!/usr/bin/env node\r\nawait 5 // last":                           "5",
		"import path from 'path'\nreturn await path.extname('a.b')":              ".b",
		"import type { T } from 't'\nenum E { A = 7 }\nconst n: T = E.A;n":       "7",
		"interface P { x: number }\nexport const f = <T,>(p: T) => p\nf(8)":      "8",
		"globalThis.left = (globalThis.left ?? 0) + 1":                           "1",
		"// old line ends\rimport\u00a0{\u00a0sep }\u00a0from 'path/posix'\rsep": "/",
		"typeof left": "undefined",
		"[Object.keys(process.env), process.argv.length].join()": ",2",
		"eval('1 //# sourceMappingURL=/no/such/file')":           "1",
	} {
		if got := run(t.Context(), hub, code, 0); got != want {
			t.Errorf("%q gave %q, want %q", code, got, want)
		}
	}
}

func TestErrorsSayWhereAndWhatToDo(t *testing.T) {
	hub := newHub(t)
	for code, want := range map[string][]string{
		"console.log('so far')\n\nnull.x":                           {"so far\nTypeError: Cannot read properties of null (reading 'x')", "script.js:3", "line 3: null.x"},
		"import a from 'os'\ntype A = 1\nconst b: A = 1\nb.run()":   {"run is not a function", "line 4: b.run()"},
		"const a = 1\nconst b = = 2":                                {"SyntaxError", "line 2"},
		"if (a) {\n":                                                {"SyntaxError"},
		"setTimeout(() => {\nthrow new Error('later') })":           {"Error: later", "line 2"},
		"Promise.reject(new Error('nobody waits')); 1":              {"nobody waits", "line 1"},
		"throw { code: 7 }":                                         {"Uncaught { code: 7 }"},
		"process.exitCode = 3":                                      {"exited with code 3"},
		"\nawait tools.nodejs.walk()":                               {"there is no tool nodejs.walk; nodejs has: run", "line 2"},
		"require('child_process').execSync('ls')":                   {"child_process.execSync is not available", "tools.command.run"},
		"import axios from 'axios'":                                 {"Cannot find module 'axios'", "no npm packages"},
		"fs.readFileSync('a')":                                      {"const fs = require('fs')"},
		"require('zlib').brotliCompressSync('a')":                   {"zlib.brotliCompressSync is not available", "use gzip"},
		"new Date().toLocaleString('th-TH')":                        {"The locale th-TH is not available", "zh-CN"},
		"new Date().toLocaleString('zh-CN', {calendar: 'chinese'})": {"calendar chinese is not available"},
		"require('fs').readFileSync('/no/grant')":                   {"EACCES", "--read=DIR"},
		strings.Repeat(" ", nodejs.MaxSource+1):                     {"limit of 1 MiB"},
	} {
		got := run(t.Context(), hub, code, 0)
		for _, part := range append(want, "error: ") {
			if !strings.Contains(got, part) {
				t.Errorf("%.60q gave %q, which lacks %q", code, got, part)
			}
		}
	}
}

func TestOneHugeAllocationIsRefusedInAWarmHeapToo(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.NumCgoCall() > 0 {
		t.Skip("only the cap on address space refuses it at once")
	}
	hub := newHub(t, "--memory=64")
	for range 10 {
		const code = "for (let i = 0; i < 200; i++) new ArrayBuffer(1 << 20); new ArrayBuffer(2 ** 29).byteLength"
		if got := run(t.Context(), hub, code, 60); !strings.Contains(got, "memory limit exceeded") {
			t.Fatalf("got %q", got)
		}
	}
}

func TestRunawaysEndAtALimitAndHarmNobody(t *testing.T) {
	const (
		slow   = "time limit exceeded"
		large  = "memory limit exceeded (64 MiB)"
		deep   = "the limit is"
		wordy  = "output limit exceeded"
		either = "limit exceeded"
	)
	hub := newHub(t, "--memory=64")
	waiting, release, neighbour := make(chan struct{}), make(chan struct{}), make(chan string)
	addTool(hub, "test.wait", true, func(context.Context, map[string]any) (tools.Result, error) {
		close(waiting)
		<-release
		return tools.Textf("unharmed"), nil
	})
	go func() { neighbour <- run(t.Context(), hub, "tools.test.wait()", 300) }()
	<-waiting
	for code, want := range map[string]string{
		"for (;;) {}":                              slow,
		"for (;;) try { for (;;); } catch {}":      slow,
		"for (;;) await null":                      slow,
		"(function f() { process.nextTick(f) })()": slow,
		"setInterval(() => {}, 1)":                 slow,
		"await new Promise(() => {})":              slow,
		"/^(a+)+$/.test('a'.repeat(60) + '!')":     slow,
		"throw { get stack() { for (;;); }, [Symbol.for('nodejs.util.inspect.custom')]() { for (;;); } }": slow,
		"7n ** (10n ** 9n)":                         either,
		"Array(1e9).fill(0)":                        large,
		"'x'.repeat(2 ** 33)":                       large,
		"Buffer.alloc(2 ** 30)":                     large,
		"for (let s = 'xx'; ; s = [s, s].join());":  large,
		"const a = []; for (;;) a.push({ a })":      large,
		"const a = []; a.push(a); a.flat(Infinity)": large,
		"(function f() { f() })()":                  deep,
		"JSON.parse('['.repeat(1e6))":               deep,
		"for (;;) console.log('x'.repeat(999))":     wordy,
		"'x'.repeat(9 << 20)":                       wordy,
	} {
		timeout := 60.0 // only a time limit should be reached on a busy machine
		if want == slow || want == either {
			timeout = 0.2
		}
		if got := run(t.Context(), hub, code, timeout); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", code, got[max(0, len(got)-300):], want)
		}
		if got := run(t.Context(), hub, "1 + 1", 0); got != "2" {
			t.Fatalf("after %s the next call gave %q", code, got)
		}
	}
	close(release)
	if got := <-neighbour; got != "unharmed" {
		t.Errorf("the script that ran meanwhile gave %q", got)
	}
}

func TestOutputSurvivesTheWorkersDeath(t *testing.T) {
	got := run(t.Context(), newHub(t), "console.log('so far'); 'x'.repeat(2 ** 33)", 0)
	if !strings.HasPrefix(got, "error: so far\nmemory limit exceeded (256 MiB)") {
		t.Error(got)
	}
}

func TestOwnersTimeoutCapsTheCalls(t *testing.T) {
	if got := run(t.Context(), newHub(t, "--timeout=100ms"), "for (;;);", 5000); !strings.Contains(got, "stopped after 100ms") {
		t.Error(got)
	}
}

func TestToolCallsOverlap(t *testing.T) {
	const calls = 20
	hub := newHub(t)
	var all sync.WaitGroup
	all.Add(calls)
	addTool(hub, "my-api.double", true, func(_ context.Context, args map[string]any) (tools.Result, error) {
		all.Done()
		all.Wait()
		return tools.Textf(`{"n": %v}`, 2*args["n"].(float64)), nil
	})
	code := fmt.Sprintf("(await Promise.all(Array.from({length: %d}, (_, n) => tools['my-api'].double({n})))).reduce((s, r) => s + r.n, 0)", calls)
	if got := run(t.Context(), hub, code, 0); got != "380" {
		t.Error(got)
	}
}

func TestScriptHasOnlyItsCallersRights(t *testing.T) {
	hub := newHub(t)
	for name, readOnly := range map[string]bool{"safe.look": true, "risky.act": false} {
		addTool(hub, name, readOnly, func(context.Context, map[string]any) (tools.Result, error) { return tools.Textf("ran"), nil })
	}
	const code = "(await Promise.allSettled([tools.safe.look(), tools.risky.act()])).map((r) => r.value ?? 'no').join()"
	for want, caller := range map[string]tools.Caller{
		"ran,no":  {},
		"ran,ran": {Allow: []string{"risky.*"}},
		"no,no":   tools.Caller{Mode: "full-access"}.Limited([]string{"nodejs.run"}),
	} {
		if got := run(tools.WithCaller(t.Context(), caller), hub, code, 0); got != want {
			t.Errorf("%+v gave %q, want %q", caller, got, want)
		}
	}
}

func TestScriptsCannotMultiplyWithoutEnd(t *testing.T) {
	got := run(t.Context(), newHub(t), "const f = () => tools.nodejs.run({code: `const f = ${f}; f()`}); f()", 0)
	if !strings.Contains(got, "only 2 deep") {
		t.Error(got)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, flag := range []string{"--memory=1", "--timeout=soon", "--timeout=0", "--reed=a"} {
		name, _, _ := strings.Cut(flag, "=")
		if _, err := nodejs.New([]string{flag}, nodejs.Options{}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestLargeAnswersAreGatheredAFewAtATime(t *testing.T) {
	hub := newHub(t)
	var gathering, crowded atomic.Int32
	addTool(hub, "test.large", true, func(ctx context.Context, _ map[string]any) (tools.Result, error) {
		err := guard.ShareOf(ctx).Take(ctx, guard.MaxBody)
		if gathering.Add(1) > 2 {
			crowded.Add(1)
		}
		time.Sleep(time.Millisecond)
		gathering.Add(-1)
		return tools.Textf("1"), err
	})
	got := run(t.Context(), hub, "(await Promise.all(Array.from({length: 64}, () => tools.test.large()))).length", 0)
	if got != "64" || crowded.Load() > 0 {
		t.Errorf("got %s; %d calls held 32 MiB beside two others", got, crowded.Load())
	}
}

func TestAbortedFetchesEndAndQueuedOnesAreNeverSent(t *testing.T) {
	var posts atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		} else if r.URL.Path == "/hang" {
			<-r.Context().Done()
		}
	}))
	defer site.Close()
	code := fmt.Sprintf(`const signal = AbortSignal.timeout(50), site = %q
		await Promise.allSettled([...Array.from({length: 64}, () => fetch(site + '/hang', {signal})), fetch(site, {method: 'POST', signal})])
		;(await fetch(site)).status`, site.URL)
	if got := run(t.Context(), newHub(t, "--allow-host=127.0.0.1"), code, 0); got != "200" || posts.Load() > 0 {
		t.Errorf("got %s, and %d aborted requests were sent", got, posts.Load())
	}
}
