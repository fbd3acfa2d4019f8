package policy

import (
	"encoding/json"
	"slices"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// policyOnly are the globals that decide for the whole agent.
var policyOnly = []string{"hook", "otherwise", "channel", "receive"}

// closedToPlugins returns a function that says so, or nil for a global that plugins have.
func (r *realm) closedToPlugins(name string) goja.Value {
	if !r.program.plugin || !slices.Contains(policyOnly, name) {
		return nil
	}
	return r.vm.Func(name, func(goja.FunctionCall) goja.Value {
		r.throw("only the policy has %s; a plugin has tool, on and every", name)
		return nil
	})
}

// doResident does a persistent plugin's job on its one VM, which no other job is using. It keeps that unless the job
// was stopped or has left work behind.
func (c *compiled) doResident(t task, topLevel *replayed, input []byte) (result []byte, err error) {
	r := c.resident
	if c.resident = nil; r == nil {
		if r, err = evaluate(t, c, topLevel, false); err != nil {
			return nil, err
		}
	}
	result, _, err = r.do(t, input)
	if r.vm.AtRest() {
		r.task, c.resident = task{}, r
	}
	return result, err
}

// bundleConfined is the worker's side of BundleConfined.
func bundleConfined(job *sandbox.Job) ([]byte, error) {
	ask := func(call string) func(string) error {
		return func(path string) error {
			_, err := job.Call(call, []byte(path))
			return err
		}
	}
	confinement := engine.Confinement{Spelling: ask("spelling"), Admit: ask("admit")}
	if err := json.Unmarshal(job.Payload, &confinement); err != nil {
		return nil, err
	}
	source, sums, err := engine.BundleConfined(confinement)
	if err != nil {
		return nil, err
	}
	return json.Marshal(bundled{source, sums})
}
