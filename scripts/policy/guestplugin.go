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
	result, err = r.do(t, input)
	if r.vm.AtRest() {
		r.task, c.resident = task{}, r
	}
	return result, err
}

// checkAfterwards lets a plugin's caller have its answer before the VM is checked, which takes longer than a small call.
// Its worker does one job at a time, and the next must begin with awaitCheck.
func (c *compiled) checkAfterwards(job *sandbox.Job, check func(notify func(call string, args []byte))) {
	c.checking.Lock()
	job.Afterwards(func() {
		defer c.checking.Unlock()
		check(func(call string, args []byte) { c.notice = func(next *sandbox.Job) { next.Notify(call, args) } })
	})
}

func (c *compiled) awaitCheck(job *sandbox.Job) {
	c.checking.Lock()
	defer c.checking.Unlock()
	if c.notice != nil {
		c.notice(job)
		c.notice = nil
	}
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
