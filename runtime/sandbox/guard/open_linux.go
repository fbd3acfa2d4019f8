package guard

import (
	"os"

	"golang.org/x/sys/unix"
)

// openLinkless opens a path for reading in one system call if no part of it is a link, and otherwise returns nil.
func openLinkless(path string) *os.File {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil
	}
	// Without O_NONBLOCK, which only kept a named pipe from blocking the open, os.NewFile skips the poller.
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	return os.NewFile(uintptr(fd), path)
}
