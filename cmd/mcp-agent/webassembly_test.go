package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// testdata/js/webassembly.txtar compares the interface with Node's.

func TestPackagesOnWebAssembly(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"job.js": `
		import { sha256, xxhash64, argon2id } from 'hash-wasm'
		import initSqlJs from 'sql.js'
		console.log(await sha256('abc'), await xxhash64('abc'))
		console.log(await argon2id({ password: 'a', salt: '12345678', parallelism: 1, iterations: 1, memorySize: 65536, hashLength: 16 }))
		const SQL = await initSqlJs(), db = new SQL.Database()
		db.run('create table t (n, name)').run('insert into t values (1, ?), (2, null)', ['你'])
		db.create_function('twice', (n) => 2 * n)
		console.log(JSON.stringify(db.exec('select sum(twice(n)), max(name), length(randomblob(2e7)) from t')[0].values))
		console.log(new SQL.Database(db.export()).exec('select count(*) from t')[0].values)
		try { db.run('selec') } catch (error) { console.log(error.message) }`})
	linkPackagesOnWebAssembly(t, f)
	wantScriptLines(t, f.Output("js", "job.js"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad 44bc2cf5ad770999",
		"799156048bb30f97d5e88f5f132f815a", `[[6,"你",20000000]]`, "[ [ 2 ] ]", `near "selec": syntax error`)
}

func TestAGoModuleRunsOnWASI(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"lib.wasm": string(harness.Guest(t, `package main
			import ("os"; "time")
			//go:wasmimport host double
			func double(int64) int64
			//go:wasmexport run
			func run(n int64) int64 {
				start := time.Now()
				time.Sleep(20 * time.Millisecond)
				_, err := os.ReadFile("lib.wasm")
				println(time.Since(start) >= 20*time.Millisecond, start.Year() > 2020, err != nil)
				os.Stdout.WriteString(os.Args[1][:1])
				os.Stdout.WriteString(os.Args[1][1:] + os.Getenv("END"))
				return double(n) + int64(len(make([]byte, n)))
			}
			//go:wasmexport quit
			func quit() { os.Exit(3) }
			func main() {}`)),
		"job.js": `import code from './lib.wasm'
			import { WASI } from 'node:wasi'
			const wasi = new WASI({ version: 'preview1', args: ['lib', '你好'], env: { END: '!\n' }, returnOnExit: false })
			const instance = new WebAssembly.Instance(code, { ...wasi.getImportObject(), host: { double: (n) => 2n * n } })
			wasi.initialize(instance)
			console.log(instance.exports.run(10000000n))
			instance.exports.quit()`,
	})
	result := f.Run("js", "job.js")
	if result.Stdout != "你好!\n30000000n\n" || !strings.Contains(result.Stderr, "true true true\n") || !strings.Contains(result.Stderr, "exited with code 3") {
		t.Error(result)
	}
}

func TestARustModuleRunsInAScriptAndInThePolicy(t *testing.T) {
	t.Parallel()
	needToolchain(t, "rust")
	const use = `import code from './sum.wasm'
		function total(prices) {
			const { memory, allocate, sum } = new WebAssembly.Instance(code).exports, at = allocate(prices.length)
			new Float64Array(memory.buffer, at, prices.length).set(prices)
			return sum(at, prices.length)
		}
	`
	f := harness.NewFolder(t, harness.Files{
		"sum.rs": `#[no_mangle] pub extern "C" fn allocate(n: usize) -> *mut f64 { vec![0.0; n].leak().as_mut_ptr() }
			#[no_mangle] pub unsafe extern "C" fn sum(at: *const f64, n: usize) -> f64 { std::slice::from_raw_parts(at, n).iter().sum() }`,
		"job.js":            use + `console.log(total(Array(100000).fill(0.5)))`,
		"autopilot.js":      use + `on('webhook.x', ({ data }) => total(data))`,
		"autopilot.test.js": `test('sum', (t) => assert.equal(t.event('webhook.x', [1.5, 2]).result, 3.5))`,
	})
	guests.Run(t, f.Dir, nil, "rustc", "-O", "--crate-type=cdylib", "--target=wasm32-unknown-unknown", "sum.rs")
	mustEqual(t, "the sum", f.Output("js", "job.js"), "50000")
	mustHold(t, f.Output("policy", "test"), "1 passed")
}

func TestAnAssemblyScriptModuleRunsWithItsBindings(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"shout.ts": `export function shout(words: string[]): string { assert(words.length, "no words"); return words.join(" ") + "!" }`,
		"job.js": `import code from './shout.wasm'
			import { instantiate } from './shout.js'
			const { shout } = await instantiate(code)
			console.log(shout(['hello', '世界']))
			try { shout([]) } catch (error) { console.log(error.message) }`,
	})
	compiler := filepath.Join(harness.NeedNPM(t, "assemblyscript"), "bin", "asc.js")
	guests.Run(t, f.Dir, nil, "node", compiler, "shout.ts", "--outFile", "shout.wasm", "--bindings", "raw")
	wantScriptLines(t, f.Output("js", "job.js"), "hello 世界!", "no words in shout.ts")
}

func TestARunawayModuleIsEndedWithinTheScriptsLimits(t *testing.T) {
	t.Parallel()
	const start = "import code from './guest.wasm'\n" +
		"const make = () => new WebAssembly.Instance(code, { 'extism:host/env': new Proxy({}, { get: () => () => 0n }) }).exports\n"
	for name, c := range map[string]struct {
		code               []byte
		flag, script, want string
	}{
		"loop":              {guests.EndlessLoop, "--timeout=1", "make().run()", "time limit exceeded"},
		"recursion":         {guests.Recursion, "--memory=256", "make().run()", "RangeError: Maximum call stack size exceeded"},
		"recursion, little": {guests.Recursion, "--memory=32", "make().run()", "memory limit exceeded"},
		"growth":            {guests.MemoryHog, "--memory=64", "make().run()", "RuntimeError: unreachable"},
		"many memories":     {guests.MemoryHog, "--memory=64", "for (const all = []; ; ) try { all[all.push(make()) - 1].run() } catch {}", "memory limit exceeded"},
		"one large memory":  {nil, "--memory=64", "new WebAssembly.Memory({ initial: 1 }).grow(512)", "33 MiB is over the limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.NewFolder(t, harness.Files{"guest.wasm": string(guests.Tiny(c.code)), "job.js": start + c.script})
			wantFailure(t, f.Run("js", c.flag, "job.js"), 1, c.want)
		})
	}
}

func TestInstancesThatAScriptDropsAreFreed(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"guest.wasm": string(guests.Tiny(nil, "f"))})
	mustEqual(t, "the output", f.Output("js", "--memory=64", "-e", `import code from './guest.wasm'
		for (let i = 0; i < 200; i++) {
			const held = new Uint8Array(2e6), imports = new Proxy({}, { get: () => () => held })
			new WebAssembly.Instance(code, { env: imports, 'extism:host/env': imports }).exports.run()
		}
		console.log('done')`), "done")
}

func TestWhatWebAssemblyLacksIsNamed(t *testing.T) {
	t.Parallel()
	module := func(sections string) string {
		return "new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, " + sections + "))"
	}
	wantScriptLines(t, harness.NewFolder(t, nil).Output("js", "-e", attempts(
		module("5, 4, 1, 3, 1, 1"), module("5, 3, 1, 4, 1"), module("1, 3, 1, 0x5f, 0"), "new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 13, 0, 1, 0))",
		"new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true })", "new WebAssembly.Tag({ parameters: [] })",
		"new WebAssembly.Instance("+module("1, 4, 1, 0x60, 0, 0, 2, 8, 1, 1, 97, 1, 97, 4, 0, 0")+", { a: {} })",
		"new WebAssembly.Global({ value: 'externref' }, {})", "new (require('wasi').WASI)({ version: 'preview1', preopens: { '/': '.' } })",
	)), "shared memory and threads are not available", "64-bit memories", "garbage-collected types", "components are not available",
		"shared WebAssembly.Memory is not available", "WebAssembly.Tag is not available", "importing a WebAssembly.Tag",
		"immutable WebAssembly.Global that holds a reference", `"preopens" of WASI is not available`)
}

func TestAJavaScriptPluginRunsAModuleWithinItsLimits(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"plugins/calc/guest.wasm": string(guests.Exporting(map[string][]byte{"done": nil, "loop": guests.EndlessLoop})),
		"plugins/calc.js": `import code from './calc/guest.wasm'
			const { done, loop } = new WebAssembly.Instance(code, { 'extism:host/env': new Proxy({}, { get: () => () => 0n }) }).exports
			tool('done', { description: 'Returns.' }, () => done() ?? 'returned')
			tool('loop', { description: 'Never returns.' }, loop)`,
	})
	mustEqual(t, "the answer", f.Output("call", "calc.done"), "returned")
	f.Write("mcp-agent.toml", "[plugins.calc]\ntimeout = 1\n")
	wantFailure(t, f.Run("call", "calc.loop"), 1, "time limit exceeded")
}

func TestThePolicyRunsPackagesOnWebAssembly(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"autopilot.js": `import { md5 } from 'hash-wasm'
			import initSqlJs from 'sql.js'
			import code from 'sql.js/dist/sql-wasm.wasm'
			const openSQL = () => initSqlJs({ instantiateWasm: (imports, done) => done(new WebAssembly.Instance(code, imports)) })
			on('webhook.x', async () => [await md5('abc'), new (await openSQL()).Database().exec('select 1 + 1')[0].values[0][0]])`,
		"autopilot.test.js": `test('twice', (t) => {
			for (const run of [1, 2]) assert.deepEqual(t.event('webhook.x').result, ['900150983cd24fb0d6963f7d28e17f72', 2])
		})`,
	})
	linkPackagesOnWebAssembly(t, f)
	mustHold(t, f.Output("policy", "test"), "1 passed")
}

func linkPackagesOnWebAssembly(t *testing.T, f *harness.Folder) {
	harness.Check(t, os.Mkdir(f.Path("node_modules"), 0o750))
	for _, name := range []string{"hash-wasm", "sql.js"} {
		harness.Check(t, os.Symlink(harness.NeedNPM(t, name), f.Path("node_modules/"+name)))
	}
}
