// Package child runs an outside program so that nothing which it starts is left behind, even if the agent is killed.
package child

import (
	"os/exec"
	"sync"
)

// Group is a started program with all its descendants.
type Group struct {
	cmd *exec.Cmd

	mu      sync.Mutex
	members *members // nil once they have been killed
}

// Start starts cmd, which must have no SysProcAttr. Call the group's Wait in place of cmd's.
func Start(cmd *exec.Cmd) (*Group, error) {
	members, err := start(cmd)
	if err != nil {
		return nil, err
	}
	return &Group{cmd: cmd, members: members}, nil
}

// Wait waits for the program, then kills whatever it has left running.
// Unless cmd's output goes to files, set its WaitDelay: a descendant may hold the pipe open.
func (g *Group) Wait() error {
	defer g.Kill()
	return g.cmd.Wait()
}

// Terminate asks every process to end. Windows has no way to ask, so there it kills them.
func (g *Group) Terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members != nil {
		g.members.terminate()
	}
}

// Kill ends every process at once.
func (g *Group) Kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members != nil {
		g.members.kill()
		g.members = nil
	}
}
