package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
)

// workerFlag, as the first argument, makes the binary a worker. The kind follows.
const workerFlag = "--sandbox-worker"

// link is one end of the connection between a worker and its parent.
type link struct{ in, out *os.File }

func (l link) close() {
	_ = l.in.Close()
	_ = l.out.Close()
}

// process is a running worker.
type process struct {
	cmd     *exec.Cmd
	link    link
	stderr  crashLog
	memory  int64
	release func()      // undoes restrain
	starved atomic.Bool // the parent killed it for its memory
	exited  chan struct{}
}

// startProcess starts a worker, which then waits to be told its limits.
func startProcess(kind string) (*process, error) {
	cmd, err := selfCommand()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Args = []string{os.Args[0], workerFlag, kind}
	cmd.Env = []string{}
	cmd.Stderr = &p.stderr
	ours, theirs, err := newLink()
	if err != nil {
		return nil, err
	}
	defer theirs.close()
	p.link, cmd.Stdin, cmd.Stdout = ours, theirs.in, theirs.out
	started := make(chan error)
	go p.supervise(started)
	if err := <-started; err != nil {
		ours.close()
		return nil, err
	}
	return p, nil
}

// localZoneName finds what Go does not tell: scripts ask for the zone's name. It is empty if the system has none.
func localZoneName() string {
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime")
	} else if name == "" {
		return "UTC"
	}
	if _, below, isFile := strings.Cut(name, "zoneinfo/"); isFile {
		return below
	}
	return strings.TrimPrefix(name, ":")
}

func (p *process) supervise(started chan<- error) {
	defer close(p.exited)
	// Linux kills the worker when the thread that started it ends, so that thread must stay ours.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	if started <- err; err == nil {
		_ = p.cmd.Wait() // wait reads the state
	}
}

// limit restrains the worker, and returns the frame that tells it to confine itself.
func (p *process) limit(limits Limits) (frame, error) {
	limits.Memory = cmp.Or(limits.Memory, defaultMemory)
	if limits.TimeZone == "" || limits.TimeZone == "Local" {
		limits.TimeZone = localZoneName()
	}
	encoded, err := json.Marshal(limits)
	if p.memory = limits.Memory; err == nil {
		p.release, err = p.restrain()
	}
	return frame{kind: frameLimits, body: encoded}, err
}

func (p *process) kill() { _ = p.cmd.Process.Kill() }

// wait makes sure that the process has ended, and says why it did.
func (p *process) wait() error {
	p.kill()
	<-p.exited
	p.link.close()
	if p.release != nil {
		p.release()
	}
	if p.starved.Load() || p.stderr.blamesMemory() {
		return fmt.Errorf("%w (%d MiB)", ErrMemoryLimit, p.memory>>20)
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(p.stderr.head), []byte("\n"))
	return fmt.Errorf("%s", cmp.Or(string(line), p.cmd.ProcessState.String()))
}

// crashLog keeps the beginning of a worker's standard error, where the Go runtime names the cause of a crash.
type crashLog struct{ head []byte }

func (c *crashLog) Write(b []byte) (int, error) {
	c.head = append(c.head, b[:min(len(b), 2048-len(c.head))]...)
	return len(b), nil
}

func (c *crashLog) blamesMemory() bool {
	// The runtime does not check all of its own allocations, so a refused one can end as a segmentation fault.
	for _, sign := range []string{
		"out of memory", "cannot allocate memory", "stack overflow", "stack exceeds", "SIGSEGV: segmentation",
		"failed to create new OS thread", "pthread_create failed", "failed to allocate",
	} {
		if bytes.Contains(c.head, []byte(sign)) {
			return true
		}
	}
	return false
}
