package snapshot

import (
	"maps"
	"slices"
	"testing"

	"github.com/dop251/goja"
)

// A new version of goja that fails this would make every policy slow.
func TestEveryListedKindOfObjectCanBeRead(t *testing.T) {
	if err := checkLayout(); err != nil {
		t.Error(err)
	}
	rt := goja.New()
	samples, err := rt.RunString(`[
		{}, RegExp.prototype, Math, Array.prototype, new Error(), Object(1), Object(''), new WeakMap(), new WeakSet(),
		Math.max, Object, [].values().next, Math.max.bind(), function () {}, async function () {}, function* () {}, class {},
		() => {}, async () => {}, ...Object.values({ a() {}, async b() {}, *c() {} }), [], new Map(), new Set(), new Date(), /x/,
		Promise.resolve(), new Proxy({}, {}), new ArrayBuffer(1), new Uint8Array(1), new DataView(new ArrayBuffer(1)),
	]`)
	if err != nil {
		t.Fatal(err)
	}
	unseen := maps.Clone(stateFields)
	for _, sample := range append(Elements(samples), rt.NewDynamicObject(nil), rt.ToValue(&struct{}{}), rt.ToValue(func() {})) {
		k := kindOf(sample.(*goja.Object))
		if delete(unseen, k.name); !k.readable {
			t.Errorf("%s cannot be read", k.name)
		}
	}
	if len(unseen) > 0 {
		t.Errorf("goja has no %v", slices.Collect(maps.Keys(unseen)))
	}
}

// BenchmarkChanged is what each run pays for the built-in objects.
func BenchmarkChanged(b *testing.B) {
	rt := goja.New()
	s, err := Take(rt, Options{Owner: func(string) (Owner, Origin) { return User, 0 }})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if _, changed := s.Changed(); changed {
			b.Fatal("it has changed")
		}
	}
	b.ReportMetric(float64(len(s.objects)), "objects")
}
