package policy

import (
	"fmt"
	"strings"
	"testing"
)

// clientPackage has state in every place where a write could hide.
const clientPackage = `
		class Inner { n = 0 }
		exports.Client = class {
			#token; #list = [2, 1]; #map = new Map(); #options = { n: 0 }; #date = new Date(0); #bytes = new Uint8Array(1); #headers = new Headers()
			user = null; inner = new Inner(); url = new URL('http://a.test/?a=1')
			constructor() { Object.defineProperty(this, 'hidden', { value: 0, writable: true, configurable: true }) }
			get token() { return this.#token }
			set token(value) { this.#token = value }
			get parts() { return { list: this.#list, map: this.#map, options: this.#options, date: this.#date, bytes: this.#bytes, headers: this.#headers } }
			#lazy; get lazy() { return (this.#lazy ??= {}) }
			login(name) { this.user = { name } }
		}
		exports.make = () => { let token; return { get token() { return token }, set token(value) { token = value } } }
		exports.defaults = { n: 0 }`

func TestNoRunSeesWhatAnEarlierOneWroteToAPackagesObject(t *testing.T) {
	writes := []string{
		`c.user ??= { name: 'ann' }`, `c.extra = [1]`, `c['ex' + 'tra'] = {}`, `c.token = 1`, `c.hidden++`, `c.inner.n **= 0`, `c.login('ann')`,
		`Object.assign(c, { token: 1 })`, `Reflect.set(c, 'token', 1)`, `Object.defineProperty(c, 'extra', { value: 1 })`,
		`Object.defineProperties(c, { hidden: { value: 1 } })`, `Object.freeze(c.inner)`, `Object.setPrototypeOf(c.inner, null)`,
		`[c.token] = [1]`, `[c.token = 1] = []`, `[...c.token] = [1]`, `({ a: c.token } = { a: 1 })`, `({ ...c.token } = { a: 1 })`, `for (c.token of [1]);`,
		`delete c.hidden`, `delete c?.hidden`, `delete c?.inner.n`, `delete c.none?.a.b; delete c.none?.a?.b; delete c?.inner?.n`,
		`c.parts.options.n++`, `c.parts.list.push(1)`, `c.parts.list.sort()`, `[].push.call(c.parts.list, 1)`, `c.parts.map.set(1, 1)`,
		`c.parts.date.setTime(1)`, `c.parts.bytes.fill(1)`, `c.parts.headers.set('a', '1')`, `c.url.searchParams.delete('a')`,
		`await Promise.resolve(1).then([].push.bind(c.parts.list))`, `made.token = 1`, `c.lazy.n = 1`, `sub.write()`, `client.defaults.n++`, `require('./writer.cjs')(c)`,
	}
	o := newObserver(t)
	for _, write := range writes {
		code := `import client from 'client'; import { inspect } from 'node:util'
			const c = new client.Client(), made = client.make(), sub = { __proto__: made, write() { super.token = 1 } }
			on('show', () => inspect([c, c.token, c.hidden, c.extra, c.parts, Object.isFrozen(c.inner), made.token, c.lazy, client.defaults], { depth: 9 }))
			on('write', async () => { ` + write + ` })`
		program := loadPolicy(t, o.runner, code)
		before := o.run(loadPolicy(t, o.runner, code), 0)
		wrote, after := o.run(program, 1), o.run(program, 0)
		if !strings.Contains(before, ", <nil>,") || !strings.Contains(wrote, ", <nil>,") || after != before {
			t.Errorf("%s gave %s\nbefore %s\nafter  %s", write, wrote, before, after)
		}
	}
}

func TestWritesToARunsOwnObjectsKeepTheVM(t *testing.T) {
	o := newObserver(t)
	program := loadPolicy(t, o.runner, `import { served } from 'runs'; import client from 'client'
		const WORD = /a/g
		on('x', () => {
			const c = new client.Client()
			c.token = c.parts.list.push(WORD.test('a'))
			WORD.lastIndex = 0
			try { c.none.a = 1 } catch (error) { return served() + error.message }
		})`)
	for run := 1; run <= 3; run++ {
		if got, want := o.run(program, 0), fmt.Sprintf(`"%dCannot set properties of undefined (setting 'a')"`, run); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAdviceNamesArgumentsAndEval(t *testing.T) {
	o := newObserver(t)
	for code, want := range map[string]string{
		`const next = (function () { return () => arguments[0]++ })(0); on('x', () => next())`: "a function's arguments object",
		`let n = 0; on('x', () => eval('n++'))`:                                                "a direct eval",
	} {
		if got := o.advice(loadPolicy(t, o.runner, code)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
		o.compare(code, []int{0, 0})
	}
}
