package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{"bundle": func() sandbox.Handler { return runBundle }})
	os.Exit(m.Run())
}

// runBundle evaluates a bundle, calls the function that it left in globalThis.main, and returns the value as JSON.
func runBundle(job *sandbox.Job) ([]byte, error) {
	var source engine.Source
	if err := json.Unmarshal(job.Payload, &source); err != nil {
		return nil, err
	}
	program, err := engine.Compile(source)
	if err != nil {
		return nil, err
	}
	cpu, _ := time.ParseDuration(job.Method)
	vm := engine.New(job, engine.Options{
		CPU: cpu, Env: map[string]string{"TOKEN": "t"}, Random: rand.NewChaCha8([32]byte{}),
		Now: func() time.Time { return time.UnixMilli(86400000) },
		Globals: func(vm *engine.VM, name string) goja.Value {
			switch name {
			case "echoNow":
				return vm.Sync("echo")
			case "collectSoon":
				return collectSoon(vm)
			case "echoLater":
				return vm.Async("echo")
			}
			return nil
		},
	})
	defer vm.Close()
	if _, err := vm.Run(program); err != nil {
		return nil, err
	}
	value, err := vm.Call(vm.Runtime.Get("main"))
	if err == nil {
		value, err = vm.Await(value)
	}
	if err != nil {
		return nil, err
	}
	return vm.ToJSON(value)
}

func echo(_ context.Context, call string, args []byte) ([]byte, error) {
	if strings.Contains(string(args), "fail") {
		return nil, fmt.Errorf("%s failed", call)
	}
	return args, nil
}

// run bundles main.ts among the files.
func run(t *testing.T, cpu string, files map[string]string) (result string, read []string, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	source, read, err := engine.Bundle(filepath.Join(dir, "main.ts"), nil)
	for i, path := range read {
		read[i] = filepath.ToSlash(strings.TrimPrefix(path, dir))
	}
	if err != nil {
		return "", read, err
	}
	pool := sandbox.NewPool("bundle", sandbox.Limits{})
	defer pool.Close()
	payload, _ := json.Marshal(source)
	out, err := pool.Run(t.Context(), cpu, payload, echo)
	return string(out), read, err
}

func TestBundleJoinsFilesPackagesAndBuiltins(t *testing.T) {
	got, read, err := run(t, "", map[string]string{
		"main.ts": "\ufeffimport { twice } from './twice'\r\nimport pad from 'pad'\r\nimport data from './data.json'\r\n" +
			"import { EventEmitter } from 'node:events'\r\nexport const n: number = await Promise.resolve(data.n)\r\n" +
			"globalThis.main = () => [pad(twice(n)), typeof new EventEmitter().on]",
		"twice.ts":                      "export const twice = (n: number) => 2 * n",
		"data.json":                     `{"n": 21}`,
		"node_modules/pad/package.json": `{"main": "lib.js"}`,
		"node_modules/pad/lib.js":       "module.exports = (n) => '0' + n",
	})
	if got != `["042","function"]` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if want := []string{"/data.json", "/main.ts", "/node_modules/pad/lib.js", "/twice.ts"}; !slices.Equal(read, want) {
		t.Errorf("read %v, want %v", read, want)
	}
}

func TestErrorsNameTheUsersFileAndLine(t *testing.T) {
	for rule, want := range map[string]string{
		"export function f() {\n\n  throw new RangeError('no')\n}":    "RangeError: no\n    at f (lib/我的 rule.ts:3)",
		"export async function f() {\n  await echoLater('fail')\n}":   "Error: echo failed\n    at f (lib/我的 rule.ts:2)",
		"export function f() {\n  echoNow('fail')\n}":                 "Error: echo failed\n    at f (lib/我的 rule.ts:2)",
		"export function f() {\n  let = = 1\n}":                       "SyntaxError: Unexpected \"=\"\n    at lib/我的 rule.ts:2",
		"\nimport x from 'left-pad'\nexport const f = x":              "Could not resolve \"left-pad\"\n    at lib/我的 rule.ts:2",
		"import { exec } from 'child_process'\nexport const f = exec": "Error [ERR_NOT_AVAILABLE]: child_process.exec is not available",
	} {
		_, read, err := run(t, "", map[string]string{
			"main.ts": "import { f } from './lib/我的 rule'\nglobalThis.main = f", "lib/我的 rule.ts": rule,
		})
		if err == nil || !strings.HasPrefix(err.Error(), want) || len(read) != 2 {
			t.Errorf("%s: read %v, got %v, want %s", rule, read, err, want)
		}
	}
}

func TestHostCallsAndOptions(t *testing.T) {
	files := map[string]string{"main.ts": `globalThis.main = async () => [
		echoNow('a', 1, undefined, {b: [true]}), await Promise.all([echoLater(1), echoLater('中')]),
		await tools.a.b({c: 1}), process.env, new Date().toISOString(), Math.random()]`}
	first, _, err := run(t, "", files)
	want := `[["a",1,null,{"b":[true]}],[[1],["中"]],["a.b",{"c":1}],{"TOKEN":"t"},"1970-01-02T00:00:00.000Z",0.`
	if !strings.HasPrefix(first, want) || err != nil {
		t.Errorf("got %s, %v", first, err)
	}
	if second, _, _ := run(t, "", files); second != first {
		t.Errorf("the same sources gave %s and %s", first, second)
	}
}

func TestCPUBudgetCountsRunningAndNotWaiting(t *testing.T) {
	for _, runaway := range []string{"for (;;) {}", "for (;;) await 1", "BigInt(7) ** (10n ** 8n)"} {
		_, _, err := run(t, "50ms", map[string]string{"main.ts": "globalThis.main = async () => {" + runaway + "}"})
		if !errors.Is(err, sandbox.ErrTimeLimit) || !strings.Contains(err.Error(), "50ms of CPU") {
			t.Errorf("%s: %v", runaway, err)
		}
	}
	got, _, err := run(t, "1s", map[string]string{"main.ts": "globalThis.main = () => new Promise(r => setTimeout(r, 1100, 7))"})
	if got != "7" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
