package wasm

import (
	"fmt"
	"sync"

	"mcp-agent/wasm/engine"
)

const (
	maxVariableBytes = 1 << 20 // Extism's default
	variableOverhead = 64
)

// variables are Extism's. Guests count on them lasting from call to call, so they live here and not in an instance.
type variables struct {
	mu     sync.Mutex
	values map[string][]byte
	size   int
}

func (v *variables) get(name string) []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.values[name]
}

func (v *variables) set(variable engine.Variable) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	cost := func(value []byte) int {
		if value == nil {
			return 0
		}
		return variableOverhead + len(variable.Name) + len(value)
	}
	size := v.size - cost(v.values[variable.Name]) + cost(variable.Value)
	if size > maxVariableBytes {
		return fmt.Errorf("its variables passed their limit of %d MiB", maxVariableBytes>>20)
	}
	if v.values == nil {
		v.values = map[string][]byte{}
	}
	v.values[variable.Name], v.size = variable.Value, size
	if variable.Value == nil {
		delete(v.values, variable.Name)
	}
	return nil
}
