package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Main(map[string]func() Handler{"test": func() Handler { return guest }})
	os.Exit(m.Run())
}

var hoard [][]byte

func guest(job *Job) ([]byte, error) {
	switch job.Method {
	case "call":
		return job.Call("upper", job.Payload)
	case "notify":
		for i := range 100 {
			job.Notify("note", fmt.Append(nil, i))
		}
	case "wait":
		job.Notify("started", nil)
		<-job.Context().Done()
		return nil, job.Context().Err()
	case "overrun":
		job.Overrun(fmt.Errorf("%w: 5s of CPU", ErrTimeLimit))
		select {}
	case "stuck":
		select {}
	case "eat":
		for {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "panic":
		panic("boom")
	case "pid":
		return fmt.Append(nil, os.Getpid()), nil
	case "env":
		return []byte(os.Getenv("SECRET")), nil
	}
	return probe(job)
}

func upper(_ context.Context, _ string, args []byte) ([]byte, error) {
	if len(args) == 0 {
		return nil, errors.New("nothing to raise")
	}
	return bytes.ToUpper(args), nil
}

func newTestPool(t testing.TB, limits Limits) *Pool {
	pool := NewPool("test", limits)
	t.Cleanup(pool.Close)
	return pool
}

// startWaiting runs a job that waits for its interruption, and returns once it is running.
func startWaiting(ctx context.Context, pool *Pool) <-chan error {
	started, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := pool.Run(ctx, "wait", nil, func(context.Context, string, []byte) ([]byte, error) {
			close(started)
			return nil, nil
		})
		ended <- err
	}()
	<-started
	return ended
}

func mustRun(t *testing.T, pool *Pool, method string) string {
	t.Helper()
	out, err := pool.Run(t.Context(), method, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestParallelJobsGetTheirOwnAnswers(t *testing.T) {
	pool := newTestPool(t, Limits{})
	var group sync.WaitGroup
	for i := range 200 {
		group.Go(func() {
			text := strings.Repeat(fmt.Sprint("job", i), 1+i*i/4)
			got, err := pool.Run(t.Context(), "call", []byte(text), upper)
			if err != nil || string(got) != strings.ToUpper(text) {
				t.Errorf("job %d: %d bytes, %v", i, len(got), err)
			}
		})
	}
	group.Wait()
}

func TestErrorsCrossAsText(t *testing.T) {
	pool := newTestPool(t, Limits{})
	for method, want := range map[string]string{"call": "nothing to raise", "panic": "the sandbox failed: boom"} {
		if _, err := pool.Run(t.Context(), method, nil, upper); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", method, err, want)
		}
	}
}

func TestNoticesArriveInOrderBeforeTheResult(t *testing.T) {
	count := 0
	_, err := newTestPool(t, Limits{}).Run(t.Context(), "notify", nil, func(_ context.Context, _ string, args []byte) ([]byte, error) {
		if string(args) == fmt.Sprint(count) {
			count++
		}
		return nil, nil
	})
	if err != nil || count != 100 {
		t.Fatalf("%d notices in order, %v", count, err)
	}
}

func TestInterruptedJobEndsWithItsCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := startWaiting(ctx, newTestPool(t, Limits{}))
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestStuckJobIsBlamedAndItsNeighbourIsNot(t *testing.T) {
	for method, limit := range map[string]time.Duration{"stuck": 50 * time.Millisecond, "overrun": time.Minute} {
		pool := newTestPool(t, Limits{})
		neighbour := startWaiting(t.Context(), pool)
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		_, err := pool.Run(ctx, method, nil, nil)
		cancel()
		if !errors.Is(err, ErrTimeLimit) {
			t.Errorf("%s: %v", method, err)
		}
		var died *DiedError
		if err := <-neighbour; !errors.As(err, &died) || !died.Shared || errors.Is(err, ErrTimeLimit) {
			t.Errorf("neighbour of %s: %v", method, err)
		}
		mustRun(t, pool, "echo")
	}
}

func TestMemoryLimitEndsOnlyTheJobThatRunsAlone(t *testing.T) {
	pool := newTestPool(t, Limits{Memory: 64 << 20})
	before := mustRun(t, pool, "pid")
	if _, err := pool.RunAlone(t.Context(), "eat", nil, nil); !errors.Is(err, ErrMemoryLimit) {
		t.Fatal(err)
	}
	if after := mustRun(t, pool, "pid"); after != before {
		t.Fatalf("the shared worker changed from %s to %s", before, after)
	}
}

func TestWorkerHasNoEnvironment(t *testing.T) {
	t.Setenv("SECRET", "key")
	if got := mustRun(t, newTestPool(t, Limits{}), "env"); got != "" {
		t.Fatalf("the worker read %q", got)
	}
}

func TestIdleWorkerIsRetired(t *testing.T) {
	pool := newTestPool(t, Limits{})
	pool.idleTime = 10 * time.Millisecond
	m, err := pool.acquire(false)
	if err != nil {
		t.Fatal(err)
	}
	pool.mu.Lock()
	m.jobs--
	pool.mu.Unlock()
	<-m.ended
	mustRun(t, pool, "echo")
}

func TestWorkerEndsWhenItsParentsPipeCloses(t *testing.T) {
	p, err := startProcess("test")
	if err != nil {
		t.Fatal(err)
	}
	p.link.close()
	if <-p.exited; !p.cmd.ProcessState.Success() {
		t.Fatal(p.cmd.ProcessState)
	}
}

func BenchmarkJobWithOneCall(b *testing.B) {
	for _, parallel := range []int{1, 64} {
		b.Run(fmt.Sprint(parallel), func(b *testing.B) {
			pool := newTestPool(b, Limits{})
			var group sync.WaitGroup
			for range parallel {
				group.Go(func() {
					for range b.N / parallel {
						if _, err := pool.Run(b.Context(), "call", []byte("text"), upper); err != nil {
							b.Error(err)
						}
					}
				})
			}
			group.Wait()
		})
	}
}
