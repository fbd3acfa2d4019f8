//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// pollable reopens an inherited pipe under the runtime's poller, so that waiting on it holds no thread.
func pollable(pipe *os.File) *os.File {
	fd, err := syscall.Dup(int(pipe.Fd()))
	if err != nil || syscall.SetNonblock(fd, true) != nil {
		return pipe
	}
	return os.NewFile(uintptr(fd), pipe.Name())
}
