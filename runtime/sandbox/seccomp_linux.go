//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The filter is assembled here because a library's tables of system calls would add to the start of every process.

// What the Go runtime, and the C library under the race detector, need to compute and to talk to the parent.
var runtimeCalls = [...]uint32{
	unix.SYS_FUTEX, unix.SYS_READ, unix.SYS_WRITE, unix.SYS_EPOLL_PWAIT, unix.SYS_NANOSLEEP, unix.SYS_SCHED_YIELD,
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MPROTECT, unix.SYS_MREMAP, unix.SYS_MADVISE, unix.SYS_BRK,
	unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRANDOM,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_SCHED_GETAFFINITY, unix.SYS_RSEQ, unix.SYS_SET_ROBUST_LIST,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EVENTFD2, unix.SYS_PREAD64, unix.SYS_CLOSE,
	unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// What a worker with folders needs as well. Landlock decides which paths these may touch.
var fileCalls = [...]uint32{
	unix.SYS_OPENAT, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_LSEEK, unix.SYS_GETDENTS64, unix.SYS_GETCWD,
	unix.SYS_MKDIRAT, unix.SYS_RENAMEAT, unix.SYS_UNLINKAT, unix.SYS_FSYNC,
}

// Offsets in the kernel's struct seccomp_data. An argument's low half comes first.
const (
	atNumber = 0
	atArch   = 4
	atArg0   = 16
	atArg1   = 24
)

// limitSystemCalls fails every call but those listed: no socket, no new process, no signal to another.
func limitSystemCalls(opensFiles bool) error {
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	allow, deny := verdict(unix.SECCOMP_RET_ALLOW), verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
	filter := []unix.SockFilter{load(atArch), jump(unix.BPF_JEQ, arch, 1, 0), deny, load(atNumber)}
	calls := runtimeCalls[:]
	if opensFiles {
		calls = append(calls, fileCalls[:]...)
	}
	for _, call := range calls {
		filter = append(filter, jump(unix.BPF_JEQ, call, 0, 1), allow)
	}
	onlyIf := func(call, argument uint32, test unix.SockFilter) {
		filter = append(filter, jump(unix.BPF_JEQ, call, 0, 4), load(argument), test, allow, deny)
	}
	onlyIf(unix.SYS_CLONE, atArg0, jump(unix.BPF_JSET, unix.CLONE_THREAD, 0, 1))
	onlyIf(unix.SYS_TGKILL, atArg0, jump(unix.BPF_JEQ, uint32(os.Getpid()), 0, 1))
	onlyIf(unix.SYS_FCNTL, atArg1, jump(unix.BPF_JGT, unix.F_SETFL, 1, 0))
	// A filter cannot see the flags of clone3. This answer sends the C library back to clone.
	filter = append(filter, jump(unix.BPF_JEQ, unix.SYS_CLONE3, 0, 1), verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)), deny)
	return install(filter)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, operand uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: operand, Jt: skipIfTrue, Jf: skipIfFalse}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// install applies the filter to every thread. Giving up new privileges first is what lets it work without root.
func install(filter []unix.SockFilter) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d did not take the filter", thread)
	}
	return nil
}
