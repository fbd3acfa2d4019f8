//go:build unix

package child

import (
	"os/exec"
	"syscall"
)

// watchdogScript ends its process group when its stdin closes, which happens however the agent dies.
const watchdogScript = `trap '' TERM HUP; read -r _; kill -s TERM 0; sleep 1; kill -s KILL 0`

// members is a process group.
type members struct {
	id       int
	watchdog *exec.Cmd // nil on a system with no shell
}

func start(cmd *exec.Cmd) (*members, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	group := &members{id: cmd.Process.Pid}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env = []string{"PATH=/usr/bin:/bin"}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.id}
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		group.watchdog = watchdog
	}
	return group, nil
}

func (m *members) terminate() { _ = syscall.Kill(-m.id, syscall.SIGTERM) }

func (m *members) kill() {
	_ = syscall.Kill(-m.id, syscall.SIGKILL)
	if m.watchdog != nil {
		_ = m.watchdog.Wait()
	}
}
