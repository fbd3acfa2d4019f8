package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlockcall "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// selfCommand runs the very binary that is running, even if its file has been replaced since.
// A process group of its own keeps the terminal's Ctrl-C from the worker.
func selfCommand() (*exec.Cmd, error) {
	attributes := &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return &exec.Cmd{Path: "/proc/self/exe", SysProcAttr: attributes}, nil
}

// restrain has nothing to do: on Linux the worker confines itself.
func (p *process) restrain() (release func(), err error) { return func() {}, nil }

// confine fails only without a memory limit; a kernel may lack the other layers.
func confine(limits Limits) ([]Layer, error) {
	if err := limitMemory(limits.Memory); err != nil {
		return nil, fmt.Errorf("limit its memory: %w", err)
	}
	opensFiles := len(limits.Read)+len(limits.Write) > 0
	return []Layer{
		{Name: "memory limit", On: true},
		layer("Landlock", limitFiles(limits), "use Linux 5.13 or later with landlock in its lsm= list; a container must allow the landlock system calls"),
		layer("seccomp", limitSystemCalls(opensFiles), "use a kernel with CONFIG_SECCOMP_FILTER on amd64 or arm64"),
	}, nil
}

func layer(name string, err error, remedy string) Layer {
	if err != nil {
		return Layer{Name: name, Remedy: fmt.Sprintf("%v: %s", err, remedy)}
	}
	return Layer{Name: name, On: true}
}

// limitFiles also closes TCP and signals to other processes, where the kernel can.
func limitFiles(limits Limits) error {
	if _, err := landlockcall.LandlockGetABIVersion(); err != nil {
		return err
	}
	return landlock.V6.BestEffort().Restrict(
		landlock.RODirs(limits.Read...).IgnoreIfMissing(), landlock.RWDirs(limits.Write...).IgnoreIfMissing())
}

// heapReserve is the most address space that the Go heap takes ahead of using it: two arenas.
const heapReserve = 128 << 20

// limitMemory caps writable memory at its present size plus the budget. Linux lets one mapping of any size pass that
// cap if it replaces a reserved one, as the heap's do, so the address space has a cap too.
func limitMemory(budget int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var skipped, mapped, writable uint64
	if _, err := fmt.Sscan(string(statm), &mapped, &skipped, &skipped, &skipped, &skipped, &writable); err != nil {
		return err
	}
	limit := func(resource int, pages uint64, more int64) error {
		size := pages*uint64(os.Getpagesize()) + uint64(more)
		return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: size, Max: size})
	}
	// A build with cgo, as for the race detector, has a C library that reserves an arena for each thread.
	if err := limit(syscall.RLIMIT_DATA, writable, budget); err != nil || runtime.NumCgoCall() > 0 {
		return err
	}
	return limit(syscall.RLIMIT_AS, mapped, budget+heapReserve)
}
