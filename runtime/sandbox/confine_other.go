//go:build unix && !linux

package sandbox

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	watchInterval = 100 * time.Millisecond
	// startingSize allows for the resident part of the binary, which is not the guest's.
	startingSize = 32 << 20
)

// selfCommand gives the worker a process group of its own, which keeps the terminal's Ctrl-C from it.
func selfCommand() (*exec.Cmd, error) {
	path, err := os.Executable()
	return &exec.Cmd{Path: path, SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}, err
}

// restrain watches the worker's memory, because macOS enforces no limit on it.
func (p *process) restrain() (release func(), err error) {
	ticker, done := time.NewTicker(watchInterval), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				if residentSize(p.cmd.Process.Pid) > p.memory+startingSize {
					p.starved.Store(true)
					p.kill()
				}
			}
		}
	}()
	return func() { close(done) }, nil
}

func residentSize(pid int) int64 {
	out, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kib, _ := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	return kib << 10
}

func confine(Limits) ([]Layer, error) { return []Layer{{Name: "memory watch", On: true}}, nil }
