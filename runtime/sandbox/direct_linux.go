package sandbox

import (
	"cmp"
	"io"
	"os"
	"syscall"
	"unsafe"
)

// direct reads and writes a link without telling the scheduler. Telling it wakes the runtime's monitor thread for
// every message, which is a fifth of a small call. That thread also preempts, so a worker whose jobs must take turns
// cannot do without it.
func direct(l link) (io.Reader, io.Writer) {
	out := newDirectSocket(l.out)
	out.setBlocking(false)
	return newDirectSocket(l.in), out
}

type directSocket struct {
	file *os.File
	conn syscall.RawConn
}

func newDirectSocket(file *os.File) directSocket {
	conn, _ := file.SyscallConn() // it fails only on a nil file
	return directSocket{file, conn}
}

func (s directSocket) Read(data []byte) (n int, err error) {
	closed := s.conn.Read(func(fd uintptr) bool {
		n, err = transfer(syscall.SYS_READ, fd, data)
		return err != syscall.EAGAIN //nolint:errorlint // it is never wrapped
	})
	if n == 0 {
		return 0, cmp.Or(closed, err, io.EOF)
	}
	return n, nil
}

// Write leaves to the ordinary way what does not fit at once, and the reporting of errors.
func (s directSocket) Write(data []byte) (n int, err error) {
	_ = s.conn.Control(func(fd uintptr) { n, _ = transfer(syscall.SYS_WRITE, fd, data) })
	if n == len(data) {
		return n, nil
	}
	s.setBlocking(true)
	defer s.setBlocking(false)
	more, err := s.file.Write(data[n:])
	return n + more, err
}

func (s directSocket) setBlocking(blocking bool) {
	_ = s.conn.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), !blocking) }) // only a closed one refuses
}

// transfer makes a call that does not block, and so is never interrupted.
func transfer(call, fd uintptr, data []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
