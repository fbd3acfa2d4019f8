package policy

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// fixture is some top-level state, an expression that shows it, and the ways for a run to change it.
// A $ stands for a suffix that makes its names unique.
type fixture struct {
	declare, show string
	changes       []string
	// doubted is set if the engine cannot check such state.
	doubted bool
}

var fixtures = []fixture{
	{declare: `let n$ = 0`, show: `n$`, changes: []string{`n$++`, `[n$] = [7]`, `n$ = -0`}},
	{declare: `var v$; { var w$ = 1 }`, show: `[v$, w$]`, changes: []string{`v$ = 1`, `w$++`}},
	{declare: `let { a: [d$ = 1], ...rest$ } = { a: [], b: 2 }`, show: `[d$, rest$]`, changes: []string{`d$++`, `rest$.b++`}},
	{declare: `const o$ = { a: { b: [1, { c: 2 }] }, z: 1, 2: 0, 1: 0 }`, show: `[o$, Object.isFrozen(o$), Object.isExtensible(o$.a), o$.p]`, changes: []string{
		`o$.a.b[1].c++`, `delete o$.z`, `o$.y = 1`, `Object.assign(o$.a, { q: 1 })`, `Object.freeze(o$)`, `Object.preventExtensions(o$.a)`,
		`const { a } = o$; delete o$.a; o$.a = a`, `Object.setPrototypeOf(o$, { p: 1 })`, `o$[Symbol.for('s')] = 1`,
		`Object.defineProperty(o$, 'z', { enumerable: false })`, `Object.defineProperty(o$, 'z', { get: () => 5 })`,
	}},
	{declare: `const a$ = [3, 1, 2]`, show: `[a$, Object.getOwnPropertyDescriptor(a$, 'length')]`, changes: []string{
		`a$.push(1)`, `a$.sort()`, `a$.length = 9`, `a$[1e7] = 1; a$.length = 2`, `a$.tag = 1`, `delete a$[0]`, `a$.shift()`,
		`Object.defineProperty(a$, 'length', { writable: false })`,
	}},
	{declare: `const m$ = new Map([['a', { n: 1 }], ['b', 2]]), s$ = new Set([1, 2])`, show: `[m$, s$]`, changes: []string{
		`m$.set('b', 3)`, `m$.get('a').n++`, `m$.clear()`, `s$.add(3)`, `s$.delete(1); s$.add(1)`,
	}},
	{declare: `const t$ = new Date(5), b$ = new Uint8Array(4), u$ = Buffer.from('ab')`, show: `[t$, b$, u$]`, changes: []string{
		`t$.setTime(6)`, `b$[1]++`, `new DataView(b$.buffer).setUint8(0, 1)`, `u$.fill(0)`,
	}},
	{declare: `const r$ = /a/g`, show: `[r$.lastIndex, r$.source]`, changes: []string{`r$.test('aa')`, `r$.compile('b', 'g')`}},
	{declare: `const c$ = (() => { let n = 0; return (by) => (n += by) })()`, show: `c$(0)`, changes: []string{`c$(1)`}},
	{declare: `const l$ = []; for (let i = 0; i < 2; i++) l$.push((by) => (i += by))`, show: `l$[1](0)`, changes: []string{`l$[1](1)`}},
	{
		declare: `class C$ { static all = []; static #made = 0; #n = 0; #seen = new Set(); add(x) { this.#seen.add(x) } up() { this.#n++ }
			static make() { C$.#made++ } get all() { return [this.#n, this.#seen, C$.#made] } }; const i$ = new C$()`,
		show:    `[i$.all, C$.all, i$.extra]`,
		changes: []string{`i$.up()`, `i$.add(1)`, `C$.make()`, `C$.all.push(1)`, `C$.prototype.extra = 1`},
	},
	{declare: `function f$() {}`, show: `[f$.calls, f$.prototype.x, f$.name]`, changes: []string{
		`f$.calls = 1`, `f$.prototype.x = 1`, `Object.defineProperty(f$, 'name', { value: 'g' })`,
	}},
	{declare: `const push$ = [].push.bind([])`, show: `push$()`, changes: []string{`push$(1)`}},
	{declare: `const p$ = new Proxy({ n: 0 }, { k: 1, get(t, k) { return t[k] + this.k }, has() { return this.k++ } })`, show: `p$.n`, changes: []string{`p$.n = 5`, `globalThis.String('x' in p$)`}},
	{declare: `const ready$ = Promise.resolve({ n: 0 })`, show: `await ready$`, changes: []string{`(await ready$).n++`}},
	{declare: `const url$ = new URL('http://a.test/?x=1'), h$ = new Headers({ a: '1' })`, show: `[url$.href, [...h$]]`, changes: []string{
		`url$.searchParams.set('y', '2')`, `url$.pathname = '/b'`, `h$.append('a', '2')`,
	}},
	{declare: `const body$ = new Response('x'), stop$ = new AbortController()`, show: `[body$.bodyUsed, stop$.signal.aborted]`, changes: []string{`await body$.text()`, `stop$.abort()`}},
	{declare: `const e$ = new Error('x')`, show: `[e$.message, typeof e$.stack]`, changes: []string{`e$.message = 'y'`, `e$.stack = 1`}},
	{
		show: `[globalThis.leak, [].leak, {}.leak, Math.max.leak, Math.round(1.5), typeof JSON.parse, [].values().leak, (async () => {}).leak,
			(function* () {})().leak, process.env.REGION, state.leak, console.leak, fetch.leak, URL.prototype.leak, typeof Intl, Math.max.name, Object.keys(Math), Object.keys(JSON), Date.now() > 1, RegExp.leak, process.listenerCount]`,
		changes: []string{
			`globalThis.leak = 1`, `(0, eval)('var leak = 2')`, `Array.prototype.leak = 1`, `const o = {}, k = '__proto__'; o[k].leak = 1`,
			`Math.max.leak = 1`,
			`Object.defineProperty(Math.max, 'name', { value: 'min' })`, `const { f16round } = Math; delete Math.f16round; Math.f16round = f16round`,
			`Reflect.defineProperty(new Proxy(Math, {}), 'round', { value: Math.floor, writable: true, enumerable: true, configurable: true })`,
			`for (const name of Object.getOwnPropertyNames(JSON)) { const method = JSON[name]; delete JSON[name]; JSON[name] = method }`,
			`Date.now = () => 1`, `RegExp.leak = 1`, `Math.round = Math.floor`, `Object.getPrototypeOf([].values()).leak = 1`,
			`Object.getPrototypeOf(async () => {}).leak = 1`, `Object.getPrototypeOf(function* () {}).prototype.leak = 1`,
			`process.env.REGION = 'us'`, `state.leak = 1`, `console.leak = 1`, `fetch.leak = 1`, `URL.prototype.leak = 1`, `globalThis.Intl = 1`,
		},
	},
	{show: `(console.count(), console.log('x'))`, changes: []string{`console.group()`, `console.count()`}},
	{show: `await new Promise((resolve) => setTimeout(resolve, 2))`, changes: []string{
		`setTimeout(() => console.log('late'), 1).unref()`, `setTimeout(() => console.log('late'), 1); throw 1`, `tools.a.b(); throw 1`,
		`Promise.reject(1); throw 2`, `process.on('unhandledRejection', () => {})`,
	}},
	{
		declare: `const z$ = z.object({ a: z.string().refine(((n) => (text) => text === 'ok' || ++n < 2)(0)) })`,
		show:    `[z$.safeParse({ a: 'ok' }).success, z$.hits, z$.def.type, z$.safeParse({ a: 1 }).error.issues.length]`,
		changes: []string{`z$.hits = 1`, `z$.def.type = 'x'`, `return z$.safeParse({ a: 'counted' }).success`},
	},
	{doubted: true, declare: `const g$ = (function* () { for (let i = 0; ; ) yield i++ })()`, show: `g$.next().value`},
	{doubted: true, declare: `const it$ = [1, 2].values().map((x) => x)`, show: `it$.next().value`},
	{doubted: true, declare: `const weak$ = new WeakSet()`, show: `weak$.has(Symbol.iterator)`, changes: []string{`weak$.add(Symbol.iterator)`}},
	{doubted: true, declare: `let go$; new Promise((resolve) => (go$ = resolve)).then(() => console.log('once'))`, show: `go$()`},
	{doubted: true, declare: `const pending$ = new Promise(() => {})`, show: `pending$`},
	{doubted: true, declare: `setTimeout(() => console.log('each run'), 1)`, show: `0`},
}

// policyOf returns a policy whose first handler shows all the fixtures' state, and whose others each change some.
func policyOf(chosen []fixture) (code string, handlers int) {
	var top, shows, changes []string
	for i, f := range chosen {
		unique := strings.NewReplacer("$", fmt.Sprint("_", i)).Replace
		top, shows = append(top, unique(f.declare)), append(shows, unique(f.show))
		for _, change := range f.changes {
			changes = append(changes, fmt.Sprintf("on('change.%d', async () => { %s })", len(changes), unique(change)))
		}
	}
	code = "import { inspect } from 'node:util';"
	if strings.Contains(strings.Join(top, ""), "z.object") {
		code += "import { z } from 'zod';"
	}
	code += "\n" + strings.Join(top, ";\n") + ";\non('show', async () => inspect([" + strings.Join(shows, ",") + "], { depth: 9 }));\n"
	return code + strings.Join(changes, ";\n"), 1 + len(changes)
}

// observer runs handlers, and tells all that each did.
type observer struct {
	t       *testing.T
	runner  *Runner
	printed []string
}

func newObserver(t *testing.T) *observer {
	o := &observer{t: t, runner: testRunner(t)}
	o.runner.print = func(line string) { o.printed = append(o.printed, line) }
	return o
}

func (o *observer) run(program *Program, handler int) string {
	o.printed = nil
	job := jobFor(handler, func(call string, _ []byte) ([]byte, error) { return []byte(`"` + call + `"`), nil })
	result, err := program.handle(o.t.Context(), job)
	return fmt.Sprintf("%s, %v, printed %q", result, err, o.printed)
}

// alwaysFresh is a last line that has every run evaluate the top level.
const alwaysFresh = ";\nglobalThis.String(Date.now())"

func (o *observer) advice(program *Program) string {
	notes, err := program.Advice(o.t.Context())
	if err != nil {
		o.t.Fatal(err)
	}
	var text strings.Builder
	for _, note := range notes {
		text.WriteString(note.Error() + "\n")
	}
	return text.String()
}

// compare runs the handlers in reused VMs and in fresh ones.
func (o *observer) compare(code string, handlers []int) {
	o.t.Helper()
	reused, fresh := loadPolicy(o.t, o.runner, code), loadPolicy(o.t, o.runner, code+alwaysFresh)
	if !strings.Contains(o.advice(fresh), afterDoubt) {
		o.t.Fatal("the policy to compare with is not evaluated for each run")
	}
	want := map[int]string{}
	for i, handler := range handlers {
		if want[handler] == "" {
			want[handler] = o.run(fresh, handler)
		}
		if got := o.run(reused, handler); got != want[handler] {
			o.t.Fatalf("after the handlers %v of\n%s\ngot  %s\nwant %s", handlers[:i+1], code, got, want[handler])
		}
	}
}

func TestNoRunSeesWhatAnEarlierOneChanged(t *testing.T) {
	o := newObserver(t)
	for _, f := range fixtures {
		code, count := policyOf([]fixture{f})
		handlers := []int{0, 0}
		for change := 1; change < count; change++ {
			handlers = append(handlers, change, 0, change, 0)
		}
		o.compare(code, handlers)
		advice := o.advice(loadPolicy(t, o.runner, code))
		if doubted := strings.Contains(advice, afterDoubt); doubted != f.doubted || doubted && !strings.HasPrefix(advice, "autopilot.js:2: ") {
			t.Errorf("%s: the advice is %q", f.declare, advice)
		}
	}
}

func TestReusedVMsAgreeWithFreshOnes(t *testing.T) {
	o := newObserver(t)
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var chosen []fixture
		for _, f := range fixtures {
			if !f.doubted && random.IntN(4) == 0 {
				chosen = append(chosen, f)
			}
		}
		code, count := policyOf(chosen)
		handlers := make([]int, 40)
		for i := range handlers {
			handlers[i] = random.IntN(count) * random.IntN(2)
		}
		o.compare(code, handlers)
	}
}

// packages are made for these tests. served tells how many runs its VM has served.
var packages = map[string]string{
	"node_modules/runs/index.js": `let runs = 0; export const served = () => ++runs`,
	"node_modules/pooled/index.js": `let pool = []
		export const id = () => (pool.length ? pool : (pool = [...crypto.getRandomValues(new Uint32Array(99))])).pop()`,
	"node_modules/seeded/index.js": `let seed = Math.random() + Date.now(); const name = Math.random()
		module.exports = { name: () => name, next: () => (seed = (seed * 31) % 1e6) }`,
	"node_modules/client/index.js": clientPackage,
	"node_modules/writer/index.js": `export const writer = (buffer) => { const bytes = new Uint8Array(buffer); return () => bytes[0]++ }`,
	"counter.wasm":                 counterModule,
	"writer.cjs":                   `module.exports = (c) => { c.token = 1 }`,
	"empty.json":                   `[]`,
	"table.json":                   `{"rows": [1]}`,
	"lazy.ts":                      `export let n: number; export enum Kind { A }; export default []; export const up = () => (n = (n ?? 0) + 1)`,
	"counter.cjs":                  `let n = 0; exports.up = () => ++n`,
}

func TestOrdinaryCodeSharesOneEvaluation(t *testing.T) {
	o := newObserver(t)
	program := loadPolicy(t, o.runner, `
		import { served } from 'runs'
		import seeded from 'seeded'
		import { z } from 'zod'
		import { createHmac } from 'node:crypto'
		import { format, parseISO } from 'date-fns'
		import { sumBy } from 'lodash-es'
		const Line = z.object({ sku: z.string().regex(/^[A-Z]+$/), n: z.number().int().default(1), kind: z.enum(['a', 'b']).optional() })
		const Order = z.discriminatedUnion('v', [z.object({ v: z.literal(1), lines: z.array(Line).min(1), mail: z.email() }), z.object({ v: z.literal(2) })])
		const TABLE = new Map([['a', { rates: [1, 2] }]]), WORDS = /\w+/g, BASE = new URL('http://shop.test/')
		const config = { region: process.env.REGION, 2: 'b', 1: 'a' }, money = new Intl.NumberFormat('en-US')
		const ready = Promise.resolve(config), failure = new Error('constant')
		const Sku = z.string().min(1), decoder = new TextDecoder()
		class Basket { #lines = []; static limit = 3; add(line) { this.#lines.push(line); return this } }
		function Old() {}
		on('x', async () => {
			new WeakSet().add(config).add(decoder.decode(new Uint8Array(2)) && Sku.minLength && TABLE)
			const order = Order.parse({ v: 1, lines: [{ sku: 'A' }], mail: 'a@b.test' })
			try { Order.parse({ v: 1, lines: [] }) } catch (error) { console.log(error.message, z.toJSONSchema(Line), Line.shape, Line.extend({})) }
			for (let match; (match = WORDS.exec('a b')); ) emit('word', match[0])
			for (const key in await ready) state.set(key, TABLE.get('a').rates.length)
			await fetch(new URL('/a', BASE), { signal: AbortSignal.timeout(9000) })
			console.log(new Basket().add(order), new Old(), failure.stack, money.format(sumBy(order.lines, 'n')), format(parseISO('2030-01-01'), 'EEEE'))
			send(createHmac('sha256', 'k').update(crypto.randomUUID() + Math.random() + Date.now() + performance.now()).digest('hex'))
			await Promise.all([tools.a.b(structuredClone(config)), new Promise((resolve) => setTimeout(resolve, 1)), [2, 1].sort(), seeded.name()])
			return served()
		})
		on('y', () => { served(); Order.parse(null) })`)
	if advice := o.advice(program); advice != "" {
		t.Errorf("the advice is %q", advice)
	}
	for run := 1; run < 6; run += 2 {
		if got := o.run(program, 0); !strings.HasPrefix(got, fmt.Sprint(run, ", <nil>")) {
			t.Fatalf("run %d gave %.200s", run, got)
		}
		if got := o.run(program, 1); !strings.Contains(got, "ZodError") {
			t.Fatalf("the failing run gave %s", got)
		}
	}
}

func TestRandomnessIsNewInEachRunAndTheSameInARepeat(t *testing.T) {
	runner := testRunner(t)
	for _, code := range []string{
		`import { id } from 'pooled'; on('x', () => tools.a.b(id()))`,
		`import { next, name } from 'seeded'; on('x', () => tools.a.b([next(), name()]))`,
		`import { id } from 'pooled'; const first = id(); on('x', () => tools.a.b([first, id()]))`,
		`const salt = Math.random(), start = new Date(); on('x', () => tools.a.b([salt, start]))`,
	} {
		program := loadPolicy(t, runner, code)
		attempt := func(memo json.RawMessage) (args string, kept json.RawMessage) {
			job := jobFor(0, func(_ string, given []byte) ([]byte, error) {
				args = string(given)
				return nil, nil
			})
			job.Memo, job.KeepMemo = memo, func(memo json.RawMessage) { kept = memo }
			if _, err := program.handle(t.Context(), job); err != nil {
				t.Fatal(err)
			}
			return args, kept
		}
		memos := map[string]json.RawMessage{}
		for range 5 {
			args, memo := attempt(nil)
			memos[args] = memo
		}
		if len(memos) != 5 {
			t.Errorf("%s: five runs made %d different calls", code, len(memos))
		}
		for want, memo := range memos {
			if got, _ := attempt(memo); got != want {
				t.Errorf("%s: a repeat called %s, and the run %s", code, got, want)
			}
		}
	}
}

func TestEveryKindOfModuleIsTheUsersOwn(t *testing.T) {
	o := newObserver(t)
	for _, code := range []string{
		`import 'seeded'; on('x', () => require('./counter.cjs').up())`,
		`import 'seeded'; import { up } from './counter.cjs'; on('x', () => up())`,
		`on('x', async () => (await import('./counter.cjs')).up())`,
		`import { served } from 'runs'; import list from './empty.json'; on('x', () => served() && list.push(1))`,
		`import { served } from 'runs'; import { rows } from './table.json'; on('x', () => served() && rows.push(1))`,
		`import { served } from 'runs'; import list from './lazy'; on('x', () => served() && list.push(1))`,
		`import { served } from 'runs'; import { Kind } from './lazy'; on('x', () => served() && ((kind) => kind.A++)(Kind))`,
		`import { served } from 'runs'; import { up } from './lazy'; on('y', () => served() && up()); on('z', () => require('./lazy'))`,
		`import { served } from 'runs'; on('x', async () => served() && (await import('./lazy')).up())`,
		`import { served } from 'runs'; on('x', () => served() && require('./empty.json').push(1))`,
		`import { served } from 'runs'; import list from './empty.json'; on('x', () => served() && list.push(1)); on('z', () => import('./empty.json'))`,
		`let n = await 0; on('x', () => ++n)`,
	} {
		o.compare(code, []int{0, 0, 0})
	}
}

func TestAdviceNamesTheLine(t *testing.T) {
	o := newObserver(t)
	for code, want := range map[string]string{
		"on('x', () => t)\nconst t = performance.now()":                                                     "autopilot.js:2: the top level reads the clock,",
		"let n = 0\non('x', () => {\nn++ })":                                                                "autopilot.js:3: a run may change n;",
		"const next = (() => { let n = 0\nreturn () => ++n })()\non('x', next)":                             "autopilot.js:2: a run may change n;",
		"class C { #n = 0\nup() { this.#n++ } }\nconst c = new C()\non('x', () => c.up())":                  "autopilot.js:2: a run may change #n;",
		"class C { #n = 0\nup() { this.#n++ } }\non('x', () => new C().up())":                               "",
		"on('x', () => { let sum = 0; [1].forEach((n) => { sum += n }); return sum })":                      "",
		"import { parseISO, startOfToday } from 'date-fns'\nconst day = startOfToday()\non('x', () => day)": "autopilot.js:2: the top level reads the clock,",
	} {
		if got := o.advice(loadPolicy(t, o.runner, code)); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", code, got, want)
		}
	}
}
