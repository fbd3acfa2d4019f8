//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// newLink makes sockets, which move a megabyte in a third of the time that pipes take. Each direction has a pair of
// its own, with only the reading end under the poller: a polled writer is woken whenever its peer reads.
func newLink() (ours, theirs link, err error) {
	down, err := socketPair()
	if err != nil {
		return link{}, link{}, err
	}
	up, err := socketPair()
	if err != nil {
		link{socket(down[0]), socket(down[1])}.close()
		return link{}, link{}, err
	}
	return link{polled(up[0]), socket(down[1])}, link{socket(down[0]), socket(up[1])}, nil
}

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return fds, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return fds, nil
}

// parentLink is the worker's end.
func parentLink() link { return link{polled(syscall.Stdin), os.Stdout} }

// polled puts a socket under the runtime's poller, so that waiting on it holds no thread.
func polled(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true) // a blocking socket works too
	return socket(fd)
}

func socket(fd int) *os.File { return os.NewFile(uintptr(fd), "sandbox") }
