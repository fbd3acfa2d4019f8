package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// unmapIdleCode lets go of the binary's read-only pages, most of which only the start needed. They stay in the system's
// cache, which may now reclaim them first, and come back when they are used.
func unmapIdleCode() {
	binary, _ := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps") // without /proc there is nothing to go through
	var start, end uintptr
	var readOnly bool
	for line := range strings.Lines(string(maps)) {
		var permissions string
		if strings.HasSuffix(line, " "+binary+"\n") {
			_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &permissions)
			readOnly = err == nil && !strings.Contains(permissions, "w")
		} else if size, isAnonymous := strings.CutPrefix(line, "Anonymous:"); isAnonymous {
			// A mapping with pages of its own was changed by the loader or a debugger, and cannot be read again.
			if readOnly && strings.TrimSpace(size) == "0 kB" {
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			readOnly = false
		}
	}
}
