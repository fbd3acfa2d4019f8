package sandbox

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

// probe tries what a guest that had broken out of its engine would.
func probe(job *Job) ([]byte, error) {
	target := string(job.Payload)
	switch job.Method {
	case "read":
		return os.ReadFile(target)
	case "write":
		return nil, os.WriteFile(target, []byte("changed"), 0o600)
	case "dial":
		conn, err := net.Dial("tcp", target)
		if err == nil {
			err = conn.Close()
		}
		return nil, err
	case "spawn":
		return nil, (&exec.Cmd{Path: target, Args: []string{target, "-test.run=^$"}, Stdin: os.Stderr, Stdout: os.Stderr, Stderr: os.Stderr}).Run()
	case "signal":
		pid, _ := strconv.Atoi(target)
		parent, err := os.FindProcess(pid)
		if err != nil {
			return nil, err
		}
		return nil, parent.Signal(syscall.Signal(0))
	}
	return job.Payload, nil
}

func needLayer(t *testing.T, name string) {
	t.Helper()
	layers, err := Layers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(layers, Layer{Name: name, On: true}) {
		t.Skipf("%s is off here: %v", name, layers)
	}
}

func TestWorkerReachesNoFileSocketOrProcess(t *testing.T) {
	needLayer(t, "seccomp")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	self, _ := os.Executable()
	pool := newTestPool(t, Limits{})
	for method, target := range map[string]string{
		"read": self, "write": filepath.Join(t.TempDir(), "new"), "dial": listener.Addr().String(),
		"spawn": self, "signal": strconv.Itoa(os.Getpid()),
	} {
		_, err := pool.Run(t.Context(), method, []byte(target), nil)
		if _, died := errors.AsType[*DiedError](err); err == nil || died {
			t.Errorf("%s %s: %v", method, target, err)
		}
	}
}

func TestWorkerOpensOnlyItsFolders(t *testing.T) {
	needLayer(t, "Landlock")
	readable, writable, other := t.TempDir(), t.TempDir(), t.TempDir()
	pool := newTestPool(t, Limits{Read: []string{readable}, Write: []string{writable}})
	for folder, allowed := range map[string][]string{readable: {"read"}, writable: {"read", "write"}, other: nil} {
		path := filepath.Join(folder, "file")
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, method := range []string{"read", "write"} {
			if _, err := pool.Run(t.Context(), method, []byte(path), nil); (err == nil) != slices.Contains(allowed, method) {
				t.Errorf("%s where %v is allowed: %v", method, allowed, err)
			}
		}
	}
}
