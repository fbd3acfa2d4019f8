package engine_test

import "testing"

func TestABundleGetsTheSameLanguageAsAScript(t *testing.T) {
	got, _, err := run(t, "", map[string]string{
		"main.ts": `import old from './old.cjs'
			const { pow } = Math, rules = { a: {} } as any
			const said = (f: () => unknown) => { try { f() } catch (e) { return e.message } }
			const endless = (): unknown => [1].map(endless)
			globalThis.main = () => [pow(10, 308), [1, 2, NaN, 3].sort ((a, b) => b - a), 'a😀b'.replace(/[\uD800-\uDBFF][\uDC00-\uDFFF]/g, '*'),
				new Date('2026-03-05t14:30:00z'), old, said(() => rules . a . run ()), said(endless)]`,
		"old.cjs": "if (module) { function late() { return 'late' } }\nmodule.exports = late()",
	})
	const want = `[1e+308,[3,2,1,null],"a*b","2026-03-05T14:30:00.000Z","late","rules.a.run is not a function","Maximum call stack size exceeded"]`
	if got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
