package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// selfCommand runs the very binary that is running, even if its file has been replaced since.
// A process group of its own keeps the terminal's Ctrl-C from the worker.
func selfCommand() (*exec.Cmd, error) {
	attributes := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return &exec.Cmd{Path: "/proc/self/exe", SysProcAttr: attributes}, nil
}

// restrain has nothing to do: on Linux the worker confines itself.
func (p *process) restrain() (release func(), err error) { return func() {}, nil }

func confine(limits Limits) error {
	return limitMemory(limits.Memory)
}

// limitMemory caps writable memory at its present size plus the budget.
// A cap on address space would fail too early: the Go runtime reserves far more than it uses.
func limitMemory(budget int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var skipped, pages uint64
	if _, err := fmt.Sscan(string(statm), &skipped, &skipped, &skipped, &skipped, &skipped, &pages); err != nil {
		return err
	}
	limit := pages*uint64(os.Getpagesize()) + uint64(budget)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit})
}
