package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// threadTimes returns the processor time of each of the worker's threads, and nothing once it has ended.
func (p *process) threadTimes() map[string]time.Duration {
	const tick = 10 * time.Millisecond // the unit of /proc, whatever the kernel's own
	folder := fmt.Sprintf("/proc/%d/task/", p.cmd.Process.Pid)
	threads, _ := os.ReadDir(folder)
	times := map[string]time.Duration{}
	for _, thread := range threads {
		stat, _ := os.ReadFile(folder + thread.Name() + "/stat")
		// After the program's name, which may hold anything, come 11 fields and then the user's and the kernel's time.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 12 {
			user, _ := strconv.Atoi(string(fields[11]))
			kernel, _ := strconv.Atoi(string(fields[12]))
			times[thread.Name()] = time.Duration(user+kernel) * tick
		}
	}
	return times
}
