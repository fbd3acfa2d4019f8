package policy

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcp-agent/runtime/sandbox"
)

func TestAwaitingLanesDoNotWaitForEachOther(t *testing.T) {
	const lanes = 64
	runner := testRunner(t)
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		runner.handlers = sandbox.NewPool(WorkerKind, sandbox.Limits{Memory: 8 * workerMemory}) // the detector's memory counts too
	}
	program := loadPolicy(t, runner, `import { z } from 'zod'; const Empty = z.object({}); on('x', () => tools.a.b(Empty.parse({})))`)
	var arrived, ended sync.WaitGroup
	arrived.Add(lanes)
	for range lanes {
		ended.Go(func() {
			arrive := sync.OnceFunc(arrived.Done)
			defer arrive()
			_, err := program.handle(t.Context(), jobFor(0, func(string, []byte) ([]byte, error) {
				arrive()
				arrived.Wait()
				return nil, nil
			}))
			if err != nil {
				t.Error(err)
			}
		})
	}
	ended.Wait()
}

func TestVMsAreBoundedByMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, program := newPool(), &compiled{}
		program.vmBytes.Store(poolBytes / 10)
		ctx, cancel := context.WithCancel(t.Context())
		var granted, starved atomic.Int32
		leases := make(chan *lease, 100)
		ask := func(count, handler int, repeat bool) {
			for range count {
				go func() {
					l := &lease{handlerKey: handlerKey{program: program, index: handler}, repeat: repeat}
					err := p.acquire(ctx, l, func() func() {
						starved.Add(1)
						return func() { starved.Add(-1) }
					})
					if err == nil {
						granted.Add(1)
						l.expect(awaitingPatience)
						leases <- l
					}
				}()
			}
		}
		expect := func(what string, wantGranted, wantStarved int32) {
			t.Helper()
			time.Sleep(time.Minute)
			synctest.Wait()
			if granted.Load() != wantGranted || starved.Load() != wantStarved {
				t.Errorf("%s: %d have a VM and %d wait for memory; want %d and %d", what, granted.Load(), starved.Load(), wantGranted, wantStarved)
			}
		}
		ask(30, 0, false)
		expect("a backlog", 10, 20)
		p.release(<-leases, &realm{program: program, bytes: poolBytes / 10})
		expect("after a run's end", 11, 19)
		ask(2, 1, false)
		expect("another handler", 12, 20)
		ask(2, 0, true)
		expect("repeats", 13, 21)
		cancel()
		expect("given up", 13, 0)
		for len(leases) > 0 {
			p.release(<-leases, nil)
		}
		if p.bytes != 0 || len(p.leases)+len(p.holders)+len(p.prompt)+len(p.waiting) != 0 {
			t.Errorf("the pool still counts something: %+v", p)
		}
	})
}

// Together the hooks take several seconds of the processors, and each far less than its one.
func TestNeighboursDoNotSpendAHooksSecond(t *testing.T) {
	program := loadPolicy(t, testRunner(t), `hook('beforeTool', async ({ args }) => {
		await new Promise((resolve) => setTimeout(resolve, args.wait))
		for (let i = 0; i < args.steps; i++);
	})`)
	call := func(args map[string]any) error {
		var answers []any
		return hooks{Program: program}.run(t.Context(), "beforeTool", map[string]any{"args": args}, &answers)
	}
	var group sync.WaitGroup
	for range 64 {
		group.Go(func() {
			if err := call(map[string]any{"wait": 1100, "steps": 5e5}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if err := call(map[string]any{"steps": 1e12}); err == nil || errors.Is(err, errStuckHook) || !strings.Contains(err.Error(), "one second") {
		t.Errorf("an endless hook gave %v", err)
	}
}
