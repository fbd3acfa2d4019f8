package memory

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
)

// codeUnmapper returns what lets go of the binary's read-only pages, most of which only the start needed.
// They stay in the system's cache, which may then reclaim them first, and come back when they are used.
func codeUnmapper() func() {
	binary, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.Open("/proc/self/smaps") // a worker may read it later, but not open it
	ranges := sync.OnceValue(func() [][2]uintptr {
		defer smaps.Close()
		maps, _ := io.ReadAll(smaps) // without /proc there is nothing to go through
		return readOnlyRanges(string(maps), binary)
	})
	return func() {
		for _, r := range ranges() {
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, r[0], r[1]-r[0], syscall.MADV_DONTNEED)
		}
	}
}

func readOnlyRanges(maps, binary string) (ranges [][2]uintptr) {
	var mapping [2]uintptr
	var readOnly bool
	for line := range strings.Lines(maps) {
		var permissions string
		if strings.HasSuffix(line, " "+binary+"\n") {
			_, err := fmt.Sscanf(line, "%x-%x %s", &mapping[0], &mapping[1], &permissions)
			readOnly = err == nil && !strings.Contains(permissions, "w")
		} else if size, isAnonymous := strings.CutPrefix(line, "Anonymous:"); isAnonymous {
			// A mapping with pages of its own was changed by the loader, and cannot be read again.
			if readOnly && strings.TrimSpace(size) == "0 kB" {
				ranges = append(ranges, mapping)
			}
			readOnly = false
		}
	}
	return ranges
}
