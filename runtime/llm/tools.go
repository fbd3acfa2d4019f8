package llm

import (
	"hash/crc32"
	"slices"
	"sync"

	"mcp-agent/runtime/llm/provider"
)

// Tools is what a request offers the model, encoded once for each API that is asked. It never changes, and is safe
// for concurrent use. Nil offers none.
type Tools struct {
	specs    []ToolSpec
	tokens   int
	checksum uint32

	mu      sync.Mutex
	encoded map[provider.API][]byte
}

// EncodeTools returns the value of Request.Tools, with each schema normalised so that providers take it. The same
// tools always give the same request, and no tools give nil.
func EncodeTools(specs []ToolSpec) *Tools {
	if len(specs) == 0 {
		return nil
	}
	t := &Tools{specs: slices.Clone(specs), encoded: map[provider.API][]byte{}}
	for i := range t.specs {
		spec := &t.specs[i]
		spec.Schema = normaliseSchema(spec.Schema)
		text := spec.Name + spec.Description + string(spec.Schema)
		t.tokens += EstimateTokens(text)
		t.checksum = crc32.Update(t.checksum, crc32.IEEETable, []byte(text))
	}
	return t
}

// Specs returns the tools as the model sees them. Callers must not change them.
func (t *Tools) Specs() []ToolSpec {
	if t == nil {
		return nil
	}
	return t.specs
}

func (t *Tools) has(name string) bool {
	return slices.ContainsFunc(t.Specs(), func(spec ToolSpec) bool { return spec.Name == name })
}

func (t *Tools) encode(api provider.API) []byte {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	list := t.encoded[api]
	if list == nil {
		for _, spec := range t.specs {
			list = api.AppendTool(list, spec)
		}
		t.encoded[api] = list
	}
	return list
}
