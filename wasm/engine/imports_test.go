package engine

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// Each three bytes are a call of an import: which one, and its arguments. Misuse must end in an error of ours,
// not in one of Go's, and must leave the blocks apart and within the budget.
func FuzzImports(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 200 {
		calls := make([]byte, 600)
		_, _ = random.Read(calls)
		f.Add(calls)
	}
	f.Fuzz(func(t *testing.T, calls []byte) {
		r := &runner{budget: budget{limit: 1 << 20}}
		r.memory.budget = &r.budget
		r.kernel = kernel{memory: arena{budget: &r.budget}, lengths: map[uint64]uint64{}}
		r.parent = func(string, []byte) ([]byte, error) { return []byte(`{"Status":200,"Body":"Ym9keQ=="}`), nil }
		r.memory.Allocate(1<<16, 0)
		imports := slices.Concat(r.kernel.imports(), r.serviceImports(), r.agentImports(), r.textImports(), r.hyperMCPImports())
		slices.SortFunc(imports, func(a, b hostFunction) int { return cmp.Compare(a.name, b.name) })
		values := []uint64{0, 1, 7, 8, 9, 1000, 1<<16 - 1, 1 << 16, 1 << 19, 1 << 20, math.MaxUint32, 1 << 63, math.MaxUint64 - 7, math.MaxUint64,
			r.kernel.put([]byte(`{"url":"http://host.example"}`))}
		for ; len(calls) >= 3; calls = calls[3:] {
			function := imports[int(calls[0])%len(imports)]
			stack := []uint64{values[int(calls[1])%len(values)], values[int(calls[2])%len(values)], values[int(calls[1]^calls[2])%len(values)]}
			arguments := slices.Clone(stack)
			err := catch(func() error { function.run(stack); return nil })
			if _, crashed := errors.AsType[runtime.Error](err); crashed {
				t.Fatalf("%s%v: %v", function.name, arguments, err)
			}
			if !slices.Contains(values, stack[0]) {
				values = append(values, stack[0])
			}
			if !sound(r) {
				t.Fatalf("%s%v left the blocks %v in %d bytes, with %+v", function.name, arguments, r.kernel.lengths, len(r.kernel.memory.bytes), r.budget)
			}
		}
	})
}

func sound(r *runner) bool {
	end := uint64(firstBlock)
	for _, handle := range slices.Sorted(maps.Keys(r.kernel.lengths)) {
		if handle < end {
			return false
		}
		end = handle + r.kernel.lengths[handle]
	}
	size := uint64(len(r.kernel.memory.bytes))
	return end <= max(size, firstBlock) && r.budget.used == size+uint64(len(r.memory.bytes)) && r.budget.used <= r.budget.limit
}
