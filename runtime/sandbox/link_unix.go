//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// newLink makes a socket pair, which moves a megabyte in a third of the time that pipes take.
func newLink() (ours, theirs link, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return link{}, link{}, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	worker := os.NewFile(uintptr(fds[1]), "worker")
	return polled(fds[0]), link{worker, worker}, nil
}

// parentLink is the worker's end. Standard output is the same socket as standard input.
func parentLink() link {
	return polled(syscall.Stdin)
}

// polled puts a socket under the runtime's poller, so that waiting on it holds no thread.
func polled(fd int) link {
	_ = syscall.SetNonblock(fd, true) // a blocking socket works too
	socket := os.NewFile(uintptr(fd), "sandbox")
	return link{socket, socket}
}
