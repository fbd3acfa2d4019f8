package policy

import (
	"fmt"
	"strings"
	"testing"
)

// counterModule exports its memory; up, which raises a global that is not exported; and peek, which reads the first byte.
const counterModule = "\x00asm\x01\x00\x00\x00" + "\x01\x05\x01\x60\x00\x01\x7f" + "\x03\x03\x02\x00\x00" + "\x05\x03\x01\x00\x01" +
	"\x06\x06\x01\x7f\x01\x41\x00\x0b" + "\x07\x16\x03\x02up\x00\x00\x04peek\x00\x01\x06memory\x02\x00" +
	"\x0a\x15\x02" + "\x0b\x00\x23\x00\x41\x01\x6a\x24\x00\x23\x00\x0b" + "\x07\x00\x41\x00\x2d\x00\x00\x0b"

const counterImport = "import counter from './counter.wasm'; const { Instance, Memory, Table, Global } = WebAssembly; "

func TestNoRunSeesWhatAnEarlierOneDidToWebAssembly(t *testing.T) {
	o := newObserver(t)
	for _, f := range []fixture{
		{
			declare: `const { up, peek, memory } = new Instance(counter).exports`, show: `[up(), peek(), memory.buffer.byteLength]`,
			changes: []string{`up()`, `new Uint8Array(memory.buffer)[0]++`, `memory.grow(1)`, `new Table({ element: 'anyfunc', initial: 1 }, up).get(0)()`},
		},
		{
			declare: `const { peek, memory } = new Instance(counter).exports, bytes = new Uint8Array(memory.buffer)`, show: `[bytes.length, peek()]`,
			changes: []string{`bytes[0]++`, `memory.grow(0)`, `bytes.buffer.transfer()`},
		},
		{
			declare: `import { writer } from 'writer'; const { peek, memory } = new Instance(counter).exports, write = writer(memory.buffer)`,
			show:    `peek()`, changes: []string{`write()`},
		},
		{
			declare: `const g = new Global({ value: 'externref', mutable: true }, { n: 0 }), t = new Table({ element: 'externref', initial: 1 }, [])`,
			show:    `[g.value, t.get(0), t.length]`, changes: []string{`g.value = 1`, `g.value.n++`, `t.get(0).push(1)`, `t.grow(1)`},
		},
		{declare: `let kept`, show: `kept?.up()`, changes: []string{`kept = new Instance(counter).exports`}},
	} {
		code, count := policyOf([]fixture{f})
		handlers := []int{0, 0}
		for change := 1; change < count; change++ {
			handlers = append(handlers, change, 0)
		}
		o.compare(counterImport+code, handlers)
		if got := o.run(loadPolicy(t, o.runner, counterImport+code), 0); !strings.Contains(got, ", <nil>, ") {
			t.Errorf("%s: %s", f.declare, got)
		}
	}
}

func TestAnInstanceForEachRunSharesOneEvaluation(t *testing.T) {
	o := newObserver(t)
	for _, code := range []string{
		counterImport + `const unused = new Instance(counter); on('x', () => [served(), new Instance(counter).exports.up()])`,
		`on('x', () => [served(), new WebAssembly.Memory({ initial: 1 }).grow(1)])`,
	} {
		program := loadPolicy(t, o.runner, "import { served } from 'runs'; "+code)
		for run := 1; run <= 3; run++ {
			if got := o.run(program, 0); !strings.HasPrefix(got, fmt.Sprintf("[%d,1], <nil>", run)) {
				t.Fatalf("%s: run %d gave %s", code, run, got)
			}
		}
	}
}
