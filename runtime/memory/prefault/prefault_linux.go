package prefault

import (
	"syscall"
	"unsafe"
)

const (
	// usedAtStart is a little less than any run of the binary allocates, so that no page is wasted.
	usedAtStart = 2 << 20
	// populateWrite is MADV_POPULATE_WRITE. It changes no content, and fails harmlessly before Linux 5.14 or past the heap's end.
	populateWrite = 23
	// large is past the size classes, so that the object gets the heap's first free pages.
	large = 33 << 10
)

func init() { //nolint:gochecknoinits // main would be too late
	frontier := new([large]byte)
	go func() {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(frontier)), usedAtStart, populateWrite) //nolint:gosec // see populateWrite
	}()
}
