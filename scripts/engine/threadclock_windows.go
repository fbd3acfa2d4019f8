package engine

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getThreadTimes = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetThreadTimes")

// thread names an operating system's thread to the others.
type thread uint32

func currentThread() thread { return thread(windows.GetCurrentThreadId()) }

func (t thread) processorTime() (time.Duration, error) {
	handle, err := windows.OpenThread(windows.THREAD_QUERY_LIMITED_INFORMATION, false, uint32(t))
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(handle)
	var created, ended, kernel, user uint64 // in units of 100 ns
	done, _, err := getThreadTimes.Call(uintptr(handle), uintptr(unsafe.Pointer(&created)), uintptr(unsafe.Pointer(&ended)),
		uintptr(unsafe.Pointer(&kernel)), uintptr(unsafe.Pointer(&user)))
	if done == 0 {
		return 0, err
	}
	return time.Duration(kernel+user) * 100, nil
}
