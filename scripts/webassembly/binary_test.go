package webassembly

import (
	"context"
	"reflect"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"mcp-agent/testdata/harness"
)

// What prepare returns must read as the same module, and be valid if the original is.
func FuzzPrepare(f *testing.F) {
	unary := signature{string(api.ValueTypeI32), string(api.ValueTypeF64)}
	started := assemble(section(sectionType, signature{}.encode()), section(sectionFunction, number(0)), []byte{sectionStart, 1, 0},
		section(sectionCode, body(0)), append([]byte{sectionCustom}, sized(append(sized("note"), "text"...))...))
	harness.Seed(f, string(started), string(tableAccessModule(typeFuncref, "t")), string(callerModule(unary)), string(referenceModule(unary, "f")),
		string(memoryModule(1, 2)), string(globalModule(api.ValueTypeI64, true, 1<<63)))
	oracle := wazero.NewRuntimeWithConfig(context.Background(), wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(features))
	valid := func(binary []byte) bool {
		code, err := catch(func() (wazero.CompiledModule, error) { return oracle.CompileModule(context.Background(), binary) })
		if err == nil {
			release(code)
		}
		return err == nil
	}
	f.Fuzz(func(t *testing.T, binary []byte) {
		before, changed, err := prepare(binary)
		if err != nil {
			return
		}
		after, _, err := prepare(changed)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(before.types, after.types) || !reflect.DeepEqual(before.tables, after.tables) || len(before.imports) != len(after.imports) {
			t.Errorf("%+v became %+v", before, after)
		}
		if valid(binary) && !valid(changed) {
			t.Error("a valid module became invalid")
		}
	})
}
