package engine

import (
	"os"
	"syscall"
	"time"
	"unsafe"
)

// From <sys/proc_info.h>. The C library's ways to another thread's clock need cgo.
const (
	procInfoCallPIDInfo   = 2
	procPIDThreadID64Info = 15
)

// threadInfo is struct proc_threadinfo.
type threadInfo struct {
	user, system time.Duration
	_            [96]byte
}

// thread names an operating system's thread to the others.
type thread uintptr

func currentThread() thread {
	id, _, _ := syscall.RawSyscall(syscall.SYS_THREAD_SELFID, 0, 0, 0)
	return thread(id)
}

func (t thread) processorTime() (time.Duration, error) {
	var info threadInfo
	_, _, errno := syscall.Syscall6(syscall.SYS_PROC_INFO, procInfoCallPIDInfo, uintptr(os.Getpid()), procPIDThreadID64Info,
		uintptr(t), uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	if errno != 0 {
		return 0, errno
	}
	return info.user + info.system, nil
}
