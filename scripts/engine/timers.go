package engine

import (
	"container/heap"
	"time"

	"github.com/dop251/goja"
)

// slack is how far the timers' clock may fall behind the real one.
const slack = 25 * time.Millisecond

// timers fire in the order that they would on a machine where scripts take no time, so that a busy machine or a
// slower engine does not change a script's output. None fires before its real delay has passed.
type timers struct {
	queue  timerQueue
	clock  time.Time // the rank of the latest timer
	fired  bool      // the loop has turned
	held   int       // how many timers keep the loop alive
	serial int
}

type timer struct {
	id        taskID
	delay     time.Duration
	callback  goja.Callable
	rank, due time.Time
	serial    int
	index     int // in the queue; -1 once it has fired or been stopped
	held      bool
	// These are known in a VM that may be reused.
	startedAt place
	byPackage bool
}

// start queues a callback. A delay of zero is setImmediate.
func (t *timers) start(callback goja.Callable, delay time.Duration) *timer {
	now := time.Now()
	if floor := now.Add(-slack); t.clock.IsZero() {
		t.clock = now
	} else if t.clock.Before(floor) {
		t.clock = floor
	}
	t.serial++
	added := &timer{callback: callback, delay: delay, rank: t.clock.Add(delay), due: now.Add(delay), serial: t.serial}
	if delay == 0 && !t.fired {
		// Node's loop starts late enough for the shortest timeouts to go before the first immediates.
		added.rank = t.clock.Add(time.Millisecond + 1)
	}
	heap.Push(&t.queue, added)
	t.hold(added, true)
	return added
}

func (t *timers) hold(timer *timer, held bool) {
	if timer.index < 0 || timer.held == held {
		return
	}
	if timer.held = held; held {
		t.held++
	} else {
		t.held--
	}
}

func (t *timers) stop(timer *timer) {
	if timer.index >= 0 {
		t.hold(timer, false)
		heap.Remove(&t.queue, timer.index)
	}
}

func (t *timers) next() *timer {
	if len(t.queue) == 0 {
		return nil
	}
	return t.queue[0]
}

func (vm *VM) startTimer(callback goja.Value, milliseconds int) *timer {
	started := vm.timers.start(callable(callback), time.Duration(milliseconds)*time.Millisecond)
	vm.options.Order.addTimer(started)
	if vm.reuse != nil {
		packages, at := vm.callers()
		started.startedAt, started.byPackage = at, len(packages) > 0
	}
	return started
}

// sleep blocks the VM, for Atomics.wait.
func (vm *VM) sleep(milliseconds float64) {
	const longest = float64(24 * time.Hour)
	select {
	case <-time.After(time.Duration(min(milliseconds*float64(time.Millisecond), longest))):
	case <-vm.job.Context().Done():
		vm.halt(vm.job.Context().Err())
	}
}

func (vm *VM) stopTimer(timer *timer) {
	vm.options.Order.remove(timer.id)
	vm.timers.stop(timer)
}

func (vm *VM) fire(timer *timer) error {
	vm.options.Order.take(timer.id, false)
	vm.timers.stop(timer)
	vm.timers.fired = true
	if timer.rank.After(vm.timers.clock) {
		vm.timers.clock = timer.rank
	}
	return vm.uncaught(vm.turn(func() error {
		_, err := timer.callback(nil)
		return err
	}))
}

// timerQueue is a heap.Interface.
type timerQueue []*timer

func (q timerQueue) Len() int { return len(q) }

func (q timerQueue) Less(i, j int) bool {
	if order := q[i].rank.Compare(q[j].rank); order != 0 {
		return order < 0
	}
	return q[i].serial < q[j].serial
}

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *timerQueue) Push(item any) {
	added := item.(*timer)
	added.index = len(*q)
	*q = append(*q, added)
}

func (q *timerQueue) Pop() any {
	last := (*q)[len(*q)-1]
	last.index = -1
	*q = (*q)[:len(*q)-1]
	return last
}
