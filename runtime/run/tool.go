package run

import (
	"fmt"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// refuseIfReadOnly is asked before a source changes anything by itself. Its calls of other tools are the gate's to judge.
func (s *Source) refuseIfReadOnly(change string) error {
	if s.ReadOnly {
		return fmt.Errorf("a readOnly tool cannot %s; drop readOnly if it must", change)
	}
	return nil
}

// actsForOwner is true of a tool of the policy that has passed the gate as one that acts.
func (s *Source) actsForOwner() bool { return s.Tool && s.Grants == nil && !s.ReadOnly }

// asPolicy returns who makes a tool call that the policy's code has written.
func (s *Source) asPolicy(caller tools.Caller) tools.Caller {
	if s.ReadOnly {
		return caller // nobody was asked about the tool, so it must gain its caller nothing
	}
	if caller.Author = tools.Policy; s.actsForOwner() {
		caller.Guest, caller.Limits, caller.Off = false, nil, nil
	}
	return caller
}

// recordBlocking is Job.RecordBlocking.
func (a *attempt) recordBlocking(name string, args []byte, act func() ([]byte, error)) ([]byte, error) {
	if err := a.source.refuseIfReadOnly(name); err != nil {
		return nil, guard.NotSent(err)
	}
	return a.recorded(a.ctx, store.FetchRecord, name, args, false, func(c *call) ([]byte, error) {
		c.blocking = true
		if err := c.beforeAct(a.ctx); err != nil {
			return nil, err
		}
		return act()
	})
}
