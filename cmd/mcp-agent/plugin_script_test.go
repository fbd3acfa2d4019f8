package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// evalPlugin runs the expression that it is given, and answers with the value or with why that failed.
const evalPlugin = `
import fs from 'node:fs'
const run = async ({ code }) => {
	try {
		return await new Function('fs', 'return ' + code)(fs)
	} catch (e) {
		return 'refused: ' + e.message + ' ' + (e.cause?.message ?? '')
	}
}
tool('run', run)
tool('look', { readOnly: true }, run)`

func evalIn(f *harness.Folder, tool, code string) string {
	return strings.TrimSpace(f.Output("call", tool, harness.JSON(fields{"code": code})))
}

func TestAScriptReachesOnlyWhatItIsGranted(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	f := harness.NewFolder(t, harness.Files{
		"plugins/bare.js": evalPlugin, "plugins/trusted.mjs": evalPlugin, "plugins/bare/own.txt": "PRIVATE-own",
		"notes/a.txt": "PRIVATE-note", "out/.keep": "", "autopilot.js": "",
		"mcp-agent.toml": fmt.Sprintf(`
			policy.env = { KEY = 'PRIVATE-policy' }
			[plugins.trusted]
			hosts = [%q]
			read = ['notes']
			write = ['out', 'plugins']
			tools = ['time.*']
			config = { KEY = 'PRIVATE-config' }`, s.Listener.Addr()),
	})
	f.Output("policy", "state", "set", "k", `"PRIVATE-state"`)
	evalIn(f, "trusted.run", "state.set('k', 'PRIVATE-other')")
	for _, row := range []struct{ code, bare, trusted string }{
		{"fs.readFileSync('notes/a.txt', 'utf8')", "to read under [plugins.bare]", "PRIVATE-note"},
		{"fs.readdirSync('plugins/bare')", "EACCES", "own.txt"},
		{"fs.existsSync('notes/a.txt')", "false", "true"},
		{"globalThis.require('./notes/a.txt')", "refused", "refused"},
		{"fs.writeFileSync('out/b.txt', 'b') ?? fs.readFileSync('out/b.txt', 'utf8')", "to write under [plugins.bare]", "b"},
		{"fs.writeFileSync('notes/a.txt', '')", "EACCES", "read-only"},
		{"fs.writeFileSync('plugins/new.js', '')", "EACCES", "protected"},
		{"fs.readFileSync('mcp-agent.toml', 'utf8')", "EACCES", "EACCES"},
		{"fetch('" + s.URL + "/moved').then((r) => r.url)", "to hosts under [plugins.bare]", "/article"},
		{"fetch('" + other.URL + "')", "not an allowed host", "not an allowed host"},
		{"tools.time.now().then(() => 'called')", `tools = ["time.now"]`, "called"},
		{"tools.filesystem.read_file({ path: 'notes/a.txt' })", "needs the grant", "needs the grant"},
		{"agent.run('Hello')", "model = true", "model = true"},
		{"send('Hello')", "send = true", "send = true"},
		{"[state.keys(), state.get('k'), process.env]", "[[],null,{}]", `[["k"],"PRIVATE-other",{"KEY":"PRIVATE-config"}]`},
		{"hook('beforeTool', () => {})", "only the policy", "only the policy"},
	} {
		bare := evalIn(f, "bare.run", row.code)
		mustHold(t, bare, row.bare)
		mustEqual(t, "what leaked through "+row.code, planted.FindString(bare), "")
		mustHold(t, evalIn(f, "trusted.run", row.code), row.trusted)
	}
	for _, code := range []string{"fs.writeFileSync('out/c.txt', '')", "state.set('k', 1)", "fetch('" + s.URL + "', { method: 'POST' })"} {
		mustHold(t, evalIn(f, "trusted.look", code), "readOnly tool cannot")
	}
	mustEqual(t, "the requests", strings.Count(s.heard(), " HTTP/"), 2)
	mustEqual(t, "the other site's requests", other.heard(), "")
}

func TestAScriptImportsOnlyItsOwnFilesAndPackages(t *testing.T) {
	t.Parallel()
	const refused, missing = "imports only from node_modules and from plugins/", "Could not resolve"
	files := harness.Files{
		"data.json": `"PRIVATE-json"`, "notes.txt": "PRIVATE-text", "lib.js": "export default 'PRIVATE-code'", ".env": "KEY=SECRET-env",
		"broken.json":              `{"a" PRIVATE-broken}`,
		"map.json":                 `{"version": 3, "sources": ["PRIVATE-source"], "names": ["PRIVATE-name"], "mappings": "AAAAA;AACAA;AACAA"}`,
		"tsconfig.json":            `{"extends": "./broken.json", "compilerOptions": {"baseUrl": ".", "paths": {"alias": ["./data.json"]}}}`,
		"package.json":             `{"name": "agent", "exports": "./data.json", "imports": {"#up": "./data.json"}}`,
		"plugins/shared/data.json": `"PRIVATE-neighbour"`,

		"node_modules/main/package.json":     `{"main": "../../data.json"}`,
		"node_modules/module/package.json":   `{"module": "../../lib.js"}`,
		"node_modules/exports/package.json":  `{"exports": "./../../data.json"}`,
		"node_modules/browser/package.json":  `{"main": "a.js", "browser": {"./a.js": "../../lib.js"}}`,
		"node_modules/browser/a.js":          "export default 'own'",
		"node_modules/climber/index.js":      "export { default } from '../../data.json'",
		"node_modules/mapped/index.js":       "export default new Error().stack\n//# sourceMappingURL=../../map.json",
		"node_modules/dotenv/.env":           "KEY=SECRET-package",
		"node_modules/good/index.js":         "module.exports = 'good ' + require('@scope/inner')",
		"node_modules/@scope/inner/index.js": "module.exports = 'inner'",

		"plugins/own/data.json":        `"own json"`,
		"plugins/own/notes.txt":        "own text",
		"plugins/paths/tsconfig.json":  `{"extends": "../../broken.json", "compilerOptions": {"baseUrl": "../..", "paths": {"alias": ["data.json"]}}}`,
		"plugins/paths/index.ts":       "export { default } from 'alias'",
		"plugins/subpath/package.json": `{"imports": {"#up": "../../data.json"}}`,
		"plugins/subpath/index.js":     "export { default } from '#up'",
		"plugins/secret/.env":          "KEY=SECRET-own",
		"plugins/filelink/keep":        "",
		"plugins/hardlink/keep":        "",
		"plugins/innerlink/keep":       "",
	}
	f := harness.NewFolder(t, files)
	for link, target := range map[string]string{
		"plugins/filelink/data.json": "../../data.json", "plugins/innerlink/up": "../..", "plugins/folderlink": "..",
		"node_modules/linked": "..", "node_modules/good/data.json": "../../data.json",
	} {
		if err := os.Symlink(target, f.Path(link)); err != nil {
			t.Skip(err)
		}
	}
	harness.Check(t, os.Link(f.Path(".env"), f.Path("plugins/hardlink/notes.txt")))
	from := func(path string) string { return fmt.Sprintf("import value from %s", path) }
	rows := map[string][2]string{
		"own":        {"import a from './own/data.json'; import b from './own/notes.txt'; import c from 'good'; const value = [a, b, c].join()", "own json,own text,good inner"},
		"json":       {from("'../data.json'"), refused},
		"absent":     {from("'../absent.json'"), refused},
		"absolute":   {from(fmt.Sprintf("%q", f.Path("data.json"))), refused},
		"text":       {from("'../notes.txt'"), refused},
		"attribute":  {from("'../.env' with { type: 'text' }"), refused},
		"required":   {"const value = require('../data.json')", refused},
		"dynamic":    {"const value = await import('../data.json')", refused},
		"glob":       {"const name = process.env.A ?? 'data', value = require(`../${name}.json`)", ""},
		"neighbour":  {from("'./shared/data.json'"), refused},
		"plugin":     {from("'./json.ts'"), refused},
		"dots":       {from("'good/../../data.json'"), refused},
		"filelink":   {from("'./filelink/data.json'"), refused},
		"innerlink":  {from("'./innerlink/up/data.json'"), refused},
		"folderlink": {from("'./folderlink/data.json'"), refused},
		"hardlink":   {from("'./hardlink/notes.txt'"), "may hold secrets"},
		"secret":     {from("'./secret/.env' with { type: 'text' }"), "may hold secrets"},
		"dotenv":     {from("'dotenv/.env' with { type: 'text' }"), "may hold secrets"},
		"linked":     {from("'linked/data.json'"), refused},
		"linkinside": {from("'good/data.json'"), refused},
		"alias":      {from("'alias'"), missing},
		"paths":      {from("'./paths/index.ts'"), missing},
		"self":       {from("'agent'"), ""},
		"up":         {from("'#up'"), ""},
		"subpath":    {from("'./subpath/index.js'"), ""},
		"main":       {from("'main'"), ""},
		"module":     {from("'module/'"), ""},
		"exports":    {from("'exports'"), ""},
		"browser":    {from("'browser'"), "own"},
		"climber":    {from("'climber'"), refused},
		"mapped":     {from("'mapped'"), "node_modules/mapped/index.js"},
		"ownmap":     {"const value = new Error().stack\n//# sourceMappingURL=../map.json", "ownmap.ts"},
	}
	for name, row := range rows {
		f.Write("plugins/"+name+".ts", row[0]+"\ntool('t', { description: JSON.stringify(value) }, () => {})")
	}
	listing := f.Output("plugin", "list", "--json")
	mustEqual(t, "what leaked", planted.FindString(listing), "")
	listed := harness.Lines[struct {
		Name, Error string
		Tools       []struct{ Description string }
	}](t, listing)
	mustEqual(t, "the number of plugins", len(listed), len(rows))
	for _, plugin := range listed {
		want := rows[plugin.Name][1] // where that is empty, the wording depends on whether the system confines the bundler
		if got := fmt.Sprint(plugin.Error, plugin.Tools); !strings.Contains(got, want) || want == "" && plugin.Error == "" {
			t.Errorf("%s gave %s, want %q", plugin.Name, got, want)
		}
	}
}

func TestAScriptReloadsWithItsImportsAndKeepsItsLastGoodVersion(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", "")
	answers := func(want string) {
		t.Helper()
		agent.Until("the answer "+want, func() bool {
			return string(f.WaitEvent(f.Post("p", `{}`), "done").Result) == `"`+want+`"`
		})
	}
	logged := func(text string) {
		t.Helper()
		agent.Until(text, func() bool { return strings.Contains(f.Read(".mcp-agent/agent.log"), text) })
	}
	f.Write("plugins/p.test.ts", "not a plugin")
	f.Write("plugins/p.d.ts", "not a plugin")
	f.Write("plugins/p.ts", "import a from './p/deep/a'\nimport b from 'b'\nlet calls: number = 0\non('webhook.p', () => a + b + ++calls)\ntool('t', () => a + b)")
	logged("Could not resolve")
	f.Write("node_modules/b/index.js", "module.exports = 'b'")
	f.Write("plugins/p/deep/a.ts", "export default 'a'")
	logged("loaded the plugin")
	answers("ab1")
	answers("ab1")
	f.Write("plugins/p/deep/a.ts", "export default 'A'")
	answers("Ab1")
	f.Write("node_modules/b/index.js", "module.exports = 'B'")
	answers("AB1")

	f.Write("plugins/p/deep/a.ts", "\nexport default (")
	logged("p/deep/a.ts:2")
	answers("AB1")
	agent.Stop()
	mustEqual(t, "the answer after a restart", f.Output("call", "p.t"), "AB")
	f.Write("plugins/p.wasm", "")
	mustHold(t, f.Run("plugin", "list").Stderr, "p.wasm and p.ts would be the same plugin")
	mustEqual(t, "the number of plugins", strings.Count(f.Output("plugin", "list", "--json"), `"status"`), 1)
}

func TestAPinCoversAScriptsImports(t *testing.T) {
	t.Parallel()
	const single = "\uFEFFtool('t', () => 'single')\r\n"
	files := harness.Files{
		"plugins/single.js": single, "mcp-agent.toml": fmt.Sprintf("[plugins.single]\nsha256 = '%x'\n", sha256.Sum256([]byte(single))),
		"plugins/p.js":   "import a from './p/a.js'\nimport b from 'b'\ntool('t', () => a + b)",
		"plugins/p/a.js": "export default 'a'", "node_modules/b/index.js": "module.exports = 'b'", "node_modules/b/package.json": "{}",
	}
	f := harness.NewFolder(t, files)
	mustEqual(t, "a lone file under its own hash", f.Output("call", "single.t"), "single")
	f.Output("plugin", "grant", "p.js", "--pin")

	files["mcp-agent.toml"] = f.Read("mcp-agent.toml")
	mustEqual(t, "the answer in another folder", harness.NewFolder(t, files).Output("call", "p.t"), "ab")
	for _, name := range []string{"plugins/p.js", "plugins/p/a.js", "node_modules/b/index.js", "node_modules/b/package.json"} {
		changed := harness.NewFolder(t, files)
		changed.Write(name, files[name]+"\n")
		mustFail(t, changed.Run("call", "p.t"), 1, "change the pin")
	}

	f.Output("call", "p.t")
	bundles, _ := filepath.Glob(f.Path(".mcp-agent/cache/plugins/*/p.bundle.json"))
	harness.Check(t, os.Remove(bundles[0]))
	mustEqual(t, "the answer without its cache", f.Output("call", "p.t"), "ab")
}

func TestAScriptIsHeldToItsLimits(t *testing.T) {
	t.Parallel()
	const counter = "let calls = 0\non('webhook.NAME', () => ++calls)"
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml":   "plugins.slow.timeout = 0.5\nplugins.top.timeout = 0.5\nplugins.big.memory = 48\nplugins.kept.persistent = true\nplugins.loud.config = { token = 'SECRET-token' }\n",
		"plugins/slow.js":  "tool('spin', () => { for (;;); })\ntool('nap', () => new Promise((done) => setTimeout(done, 1e6)))",
		"plugins/big.js":   "tool('grow', () => { const all = []; for (;;) all.push(new Uint8Array(8e6).fill(1)) })",
		"plugins/loud.js":  "tool('fail', () => { throw new Error('bad ' + process.env.token) })",
		"plugins/kept.js":  strings.ReplaceAll(counter, "NAME", "kept"),
		"plugins/empty.js": "const nothing = 1",
	})
	mustFail(t, f.Run("call", "slow.spin"), 1, "raise timeout under [plugins.slow]")
	mustFail(t, f.Run("call", "slow.nap"), 1, "raise timeout under [plugins.slow]")
	mustFail(t, f.Run("call", "big.grow"), 1, "raise memory under [plugins.big]")
	loud := f.Run("call", "loud.fail")
	mustFail(t, loud, 1, "loud.js:1")
	mustHoldNoSecret(t, "an error", loud.String())
	f.Write("plugins/top.js", "for (;;);")
	mustFail(t, f.Run("check"), 2, "raise timeout under [plugins.top]", "registers nothing")

	f.Start()
	f.Post("kept", `{}`)
	mustEqual(t, "a persistent plugin's second count", string(f.WaitEvent(f.Post("kept", `{}`), "done").Result), "2")
}

func TestAScriptsHandlerWritesAFileOnceThroughACrash(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f := harness.NewAutopilot(t, harness.Files{
		"mcp-agent.toml": "plugins.log = { write = ['out'], tools = ['ops.watch'] }\n" + ops.config, "out/.keep": "",
		"plugins/log.js": `
			import { appendFileSync } from 'node:fs'
			on('webhook.log', async () => {
				appendFileSync('out/log.txt', 'began ' + Math.random() + '\n')
				await Promise.all([tools.ops.watch({ service: 'a' }), tools.ops.watch({ service: 'b' })])
				appendFileSync('out/log.txt', 'ended\n')
			})`,
	})
	agent := f.Start()
	id := f.Post("log", `{}`)
	agent.Until("both calls", func() bool { return len(ops.made()) == 2 })
	agent.Kill()
	ops.release()
	f.Start()
	f.WaitEvent(id, "done")
	mustEqual(t, "the lines", strings.Count(f.Read("out/log.txt"), "\n"), 2)
}

func TestNewScriptPassesItsTests(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	f.Output("plugin", "new", "door", "--lang", "ts")
	mustHold(t, f.Output("plugin", "test"), "2 passed, 0 failed")
	mustEqual(t, "the greeting", f.Output("call", "door.greet", `{"name": "Ada"}`), `{"text":"Hello, Ada!","visits":0}`)
	mustFail(t, f.Run("plugin", "new", "door", "--lang", "ts"), 2, "already exists")

	// A test has the plugin's grants, state and a clock of its own.
	f.Write("plugins/door.ts", `
		every('1h', async () => { await sleep('10m'); state.set('hour', new Date().getUTCFullYear()) })
		tool('get', () => fetch('https://api.example.com/').then((r) => r.text()))`)
	f.Write("plugins/door.test.ts", `
		test('tick', (t) => { t.advance('70m'); assert.equal(t.state.get('hour'), 2030) })
		test('get', (t) => { t.fetch('https://api.example.com/', 'page'); assert.equal(t.call('door.get'), 'page') })`)
	mustHold(t, f.Run("plugin", "test", "door").Stdout, "1 passed, 1 failed", "to hosts under [plugins.door]")
	f.Output("plugin", "grant", "door", "--hosts", "api.example.com")
	mustHold(t, f.Output("plugin", "test", "door"), "2 passed, 0 failed")
}

func TestAScriptsCallSeesNothingOfTheLastOne(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"plugins/p.js": `
		import { z } from 'zod'
		const seen = []
		const input = z.object({ change: z.string() })
		const changes = {
			nothing() {},
			variable: () => seen.push(1),
			global: () => { globalThis.left = 1 },
			prototype: () => { Array.prototype.left = 1 },
			schema: () => { input.left = 1 },
			getter: () => { Object.getOwnPropertyDescriptor(z, 'string').get.left = 1 },
		}
		tool('t', { input }, ({ change }) => {
			const left = seen.length + [globalThis, [], input, Object.getOwnPropertyDescriptor(z, 'string').get].filter((o) => o.left).length
			changes[change]()
			return left
		})`})
	linkPackage(t, f, "zod")
	const script = `
		let left = 0
		for (const change of ['variable', 'global', 'prototype', 'schema', 'getter', 'nothing'])
			for (const step of ['nothing', 'nothing', 'nothing', change]) left += await tools.p.t({ change: step })
		console.log(left)`
	mustEqual(t, "what was left", strings.TrimSpace(f.Output("js", "-e", script)), "0")
}

func TestAScriptLoadsAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	const code = "tool('t', { description: `é\r\n` }, () => {})\r\n"
	utf16 := []byte{0xff, 0xfe}
	for _, letter := range code {
		utf16 = append(utf16, byte(letter), 0)
	}
	f := harness.NewFolder(t, harness.Files{
		"plugins/marked.js": "\uFEFF" + code, "plugins/wide.js": string(utf16), "plugins/CAPITALS.TS": "type A = 1\n" + code, "plugins/._marked.js": "\x00",
		"plugins/latin.js":  strings.ReplaceAll(code, "é", "\xe9"),
		"plugins/nested.js": "import './nested/a.js'", "plugins/nested/a.js": strings.ReplaceAll(code, "é", "\xe9"),
	})
	listing := f.Output("plugin", "list", "--json")
	mustEqual(t, "the plugins that load", strings.Count(listing, `"description":"é\n"`), 3)
	mustHold(t, listing, "latin.js is not in UTF-8", "a.js is not in UTF-8")
}
