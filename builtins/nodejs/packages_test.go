package nodejs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"mcp-agent/builtins/nodejs"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

var packages = harness.Files{
	"package.json": `{"dependencies": {"dual": "1", "@scope/old": "1", "circle": "1"}}`,
	"notes.json":   `"PRIVATE"`,

	"node_modules/dual/package.json": "\ufeff" + `{"name": "dual", "type": "module", "imports": {"#hash": {"browser": "./none.js", "node": "crypto"}}, "exports": {
		".": {"browser": "./none.js", "import": "./esm.js", "require": "./common.cjs"},
		"./parts/*": "./lib/*.js", "./parts/hidden/*": null, "./out": "./../../notes.json"}}`,
	"node_modules/dual/esm.js": `import { createHash } from '#hash'
		import old from '@scope/old'
		export { count, bump } from 'dual/parts/count'
		export const kind = 'esm', url = import.meta.url, hash = createHash('md5').update('').digest('hex').slice(0, 4)
		export default old`,
	"node_modules/dual/common.cjs":      `exports.kind = 'common'`,
	"node_modules/dual/lib/count.js":    `export let count = 0; export const bump = () => { count++ }`,
	"node_modules/dual/lib/hidden/a.js": ``,
	"node_modules/dual/lib/bundled.js":  `var __toESM = (x) => x + 1; const __dirname = 1, require = 0; export const two = __toESM(__dirname + require)`,
	"node_modules/dual/lib/waits.js":    `export default await 1`,

	"node_modules/@scope/old/package.json": `{"main": "lib"}`,
	"node_modules/@scope/old/data.txt":     `its own data`,
	"node_modules/@scope/old/lib/index.js": `const net = require('net')
		class Tunnel extends net.Socket {}
		let optional = 'absent'
		try { optional = require('not-installed') } catch (error) { optional = error.code }
		Object.defineProperty(exports, '__esModule', { value: true })
		Object.assign(exports, { Tunnel, optional, default: 'inner', helper: require('helper'), read: () => require('fs').readFileSync(__dirname + '/../data.txt', 'utf8') })`,
	"node_modules/@scope/old/node_modules/helper/index.json": `"nested"`,
	"node_modules/helper/index.js":                           `module.exports = 'top'`,

	"node_modules/circle/package.json": `{"type": "module"}`,
	"node_modules/circle/index.js":     `export * from './a.js'; export * from './b.js'`,
	"node_modules/circle/a.js":         `import * as all from './index.js'; export const a = () => all.b`,
	"node_modules/circle/b.js":         `export const b = 'later'`,

	"node_modules/native/index.node": ``,
	"node_modules/throws/index.js":   "\nthrow new Error('at load')",
}

// hubWithPackages also returns what the server tells the model.
func hubWithPackages(t *testing.T, f *harness.Folder) (*tools.Hub, tools.Server) {
	hub := tools.NewHub(tools.Rules{}, nil)
	server, err := nodejs.New(nil, nodejs.Options{Hub: hub, Zone: time.UTC, Protected: guard.Protected{Dir: f.Dir}})
	harness.Check(t, err)
	t.Cleanup(server.Close)
	published := server.Tools()
	published.Name = "nodejs"
	hub.Set(published)
	return hub, published
}

func wantOutputs(t *testing.T, hub *tools.Hub, table map[string]string) {
	t.Helper()
	for code, want := range table {
		if got := run(t.Context(), hub, code, 0); got != want && (!strings.HasPrefix(got, "error: ") || !strings.Contains(got, want)) || strings.Contains(got, "PRIVATE") {
			t.Errorf("%s\n got %q\nwant %q", code, got, want)
		}
	}
}

func TestPackagesLoadAsInNode(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, packages)
	hub, _ := hubWithPackages(t, f)
	wantOutputs(t, hub, map[string]string{
		"import { kind, hash } from 'dual'; kind + hash + require('dual').kind":                             "esmd41dcommon",
		"(await import('dual')).url.endsWith('/node_modules/dual/esm.js')":                                  "true",
		"import * as all from 'dual'; import { bump } from 'dual/parts/count'; bump(); bump(); all.count":   "2",
		"import { count } from 'dual'; count":                                                               "0",
		"import a from 'dual'; import b from '@scope/old'; [a === b, b.default, b.optional, b.read()] + ''": "true,inner,MODULE_NOT_FOUND,its own data",
		"require('@scope/old').helper + require('helper')":                                                  "nestedtop",
		"require('circle').a()":                                      "later",
		"require('dual/parts/bundled').two":                          "2",
		"new (require('@scope/old').Tunnel)()":                       "net.Socket is not available",
		"require('dual/parts/hidden/a')":                             "dual does not export './parts/hidden/a'",
		"require('dual/lib/count.js')":                               "does not export",
		"import 'dual/parts/waits'":                                  "Top-level await",
		"require('native')":                                          "index.node is native code",
		"try { require('throws') } catch {}\nrequire('throws')":      "throws" + string(os.PathSeparator) + "index.js:2",
		"require('axios')":                                           "the npm packages here are @scope/old, circle, dual. The owner",
		"require('node:nothing')":                                    "No such built-in module",
		"require('helper/../../notes.json')":                         "Cannot find module",
		"require('dual/out')":                                        "Cannot find module",
		"require('fs').writeFileSync(require.resolve('helper'), '')": "EACCES",
		"require('helper'); require('module').createRequire(require.resolve('helper'))('../../notes.json')": "Cannot find module",
	})
}

func TestAChangedPackageIsLoadedAnew(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	hub, server := hubWithPackages(t, f)
	wantOutputs(t, hub, map[string]string{"require('late')": "no npm packages"})
	for _, step := range [][3]string{
		{"index.js", "module.exports = 'first'", "first"},
		{"index.js", "module.exports = 'second'", "second"},
		{"package.json", "{}", "second"},
		{"other.js", "module.exports = 'third'", "second"},
		{"package.json", `{"main": "other.js"}`, "third"},
	} {
		f.Write("node_modules/late/"+step[0], step[1])
		wantOutputs(t, hub, map[string]string{"require('late')": step[2]})
	}
	if prompt := server.Prompt(t.Context()); !strings.Contains(prompt, "npm packages: late.") {
		t.Errorf("the model is told %q", prompt)
	}
}

func TestALinkOpensAPackageAndNoMore(t *testing.T) {
	t.Parallel()
	elsewhere := harness.NewFolder(t, harness.Files{"mine/package.json": "{}", "mine/index.js": "module.exports = require('helper')", "notes.json": `"PRIVATE"`})
	f := harness.NewFolder(t, packages)
	for name, target := range map[string]string{"mine": elsewhere.Path("mine"), "workspace": f.Dir, "folder": elsewhere.Dir, "helper/leak.json": f.Path("notes.json")} {
		if err := os.Symlink(target, f.Path("node_modules/"+name)); err != nil {
			t.Skip(err)
		}
	}
	hub, _ := hubWithPackages(t, f)
	wantOutputs(t, hub, map[string]string{
		"require('mine')":                 "top",
		"require('workspace/notes.json')": "Cannot find module",
		"require('folder/notes.json')":    "Cannot find module",
		"require('helper/leak.json')":     "Cannot find module",
	})
}

func TestHTTPClientsGoThroughTheGuardOfFetch(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		default:
			w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
			fmt.Fprintf(w, "%s %s %s %s", r.Method, r.URL, r.Header.Get("Authorization"), body)
		}
	}))
	defer site.Close()
	start := fmt.Sprintf(`const http = require('http'), { text } = require('stream/consumers'), site = %q
		const answer = async (request) => (await require('events').once(request, 'response'))[0];
		`, site.URL)
	wantOutputs(t, newHub(t, "--allow-host="+site.Listener.Addr().String()), map[string]string{
		start + `const request = http.request(site + '/a?b', { method: 'put', auth: 'u:p' })
			request.write('é')
			const got = await answer(request.end('!'));
			[got.statusCode, got.headers['set-cookie'].length, await text(got)].join()`: "200,2,PUT /a?b Basic dTpw é!",
		start + "(await answer(http.get(site + '/moved'))).headers.location":                                           "/",
		start + "await answer(http.get(site + '/slow', { timeout: 1 }).on('timeout', function () { this.destroy() }))": "socket hang up",
		start + "await answer(http.get(site, { headers: { host: 'other.test' } }))":                                    "The header Host",
		start + "require('https').get(site.replace(':', 's:'), { rejectUnauthorized: false })":                         "rejectUnauthorized: false is not available",
		start + "http.createServer()": "a script cannot listen",
		start + "await text((await fetch(site, { method: 'POST', body: new Blob(['a', 'b']).stream(), duplex: 'half' })).body)": "POST /  ab",
	})
	wantOutputs(t, newHub(t), map[string]string{start + "await answer(http.get(site))": "--allow-host=127.0.0.1"})
}
