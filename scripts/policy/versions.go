package policy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/scripts/engine"
)

// version is what a sleeping run keeps of the policy. It leaves out process.env, whose secrets must stay out of the store,
// and which a run should have as it is when it wakes.
func (p *Program) version() *run.Code {
	return &run.Code{
		Hash: p.hash(),
		Read: func() ([]byte, error) {
			var stored struct{ Source json.RawMessage }
			err := json.Unmarshal(p.code, &stored)
			return stored.Source, err
		},
		Load: func(_ context.Context, stored []byte, subscriptions []run.Subscription) (run.HandleFunc, error) {
			var source engine.Source
			err := json.Unmarshal(stored, &source)
			old := newProgram(code{Source: source, Env: p.runner.config.Get().Policy.Env})
			old.runner, old.Subscriptions = p.runner, subscriptions
			return old.handle, err
		},
	}
}

// hash covers the subscriptions, which may depend on process.env, and not that itself.
func (p *Program) hash() string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.sourceHash+string(store.Encode(p.Subscriptions)))))
}
