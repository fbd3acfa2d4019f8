package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// A CPU-bound function that a script calls, against the same in bare wazero. Each side has an instance that has made the
// call before. The script times ten calls itself, which leaves out reading and instantiating the module.
func BenchmarkScriptWebAssembly(b *testing.B) {
	const primes, calls = 348513, 10
	module := guests.Library(b, "testdata/portable")
	f := harness.NewFolder(b, harness.Files{"guest.wasm": string(module)})
	hub, args := scriptHub(b, f), json.RawMessage(harness.JSON(map[string]string{"code": fmt.Sprintf(`
		const wasi = new (require('node:wasi').WASI)({ version: 'preview1' })
		const instance = new WebAssembly.Instance(require(%s), { ...wasi.getImportObject(), 'extism:host/env': new Proxy({}, { get: () => () => 0n }) })
		wasi.initialize(instance)
		const count = () => require('assert').equal(instance.exports.count_primes(0), %d)
		for (let i = 0; i < 3; i++) count()
		const start = performance.now()
		for (let i = 0; i < %d; i++) count()
		console.log(performance.now() - start + 'ms')`, harness.JSON(f.Path("guest.wasm")), primes, calls)}))
	bare := bareCall(b, module, "count_primes", primes)
	compare(b, func() time.Duration {
		result, err := hub.Call(b.Context(), "nodejs.run", args)
		harness.Check(b, err)
		took, err := time.ParseDuration(strings.TrimSpace(result.Text))
		harness.Check(b, err)
		return took
	}, contender{"wazero", timed(func() {
		for range calls {
			bare()
		}
	})})
}
