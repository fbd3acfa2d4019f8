package engine

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Order is the sequence in which a job took the answers of its calls and the firings of its timers. A repeat of the job
// takes them in the same sequence, whenever they arrive. What had no rival is left out, so a job that waits for one
// thing at a time has an empty Order. It belongs to the VM's goroutine.
type Order struct {
	// Changed is set when Encode would give something new. The caller clears it.
	Changed bool

	// taken is what this attempt has taken, and rest what an earlier one took after that.
	taken, rest []outcome
	// expected has the tasks of rest.
	expected map[taskID]bool
	// open has the calls and timers that the script has asked for and not yet had.
	open   map[taskID]task
	counts map[uint32]uint32
	// afterFailure is set once a call has failed beside others. In a repeat it may be a rival of all that follows.
	afterFailure bool
}

// taskID tells a call by its arguments and a timer by its delay, so it holds in edited code too.
// Its lowest bit is clear.
type taskID uint32

// outcome is a taskID, with the lowest bit set for a call that failed.
type outcome uint32

const failed outcome = 1

func (o outcome) task() taskID { return taskID(o &^ failed) }

// task is a call or a timer.
type task struct {
	call  *hostCall
	timer *timer
}

// DecodeOrder takes what Encode gave, or nil.
func DecodeOrder(encoded []byte) *Order {
	o := &Order{}
	if len(encoded) > 0 {
		o.expected = map[taskID]bool{}
	}
	for ; len(encoded) >= 4; encoded = encoded[4:] {
		next := outcome(binary.LittleEndian.Uint32(encoded))
		o.rest, o.expected[next.task()] = append(o.rest, next), true
	}
	return o
}

// Encode returns nil for an empty Order.
func (o *Order) Encode() (encoded []byte) {
	for _, next := range slices.Concat(o.taken, o.rest) {
		encoded = binary.LittleEndian.AppendUint32(encoded, uint32(next))
	}
	return encoded
}

// SoFar returns the Order without what only an earlier attempt took, for Encode. With none of that, it is o itself.
func (o *Order) SoFar() *Order {
	if len(o.rest) == 0 {
		return o
	}
	return &Order{taken: o.taken}
}

// add notes a task that the script has asked for, and numbers those with the same details from 1.
func (o *Order) add(t task, details []byte) (id taskID, number uint32) {
	if o.open == nil {
		o.open, o.counts = map[taskID]task{}, map[uint32]uint32{}
	}
	sum := crc32.ChecksumIEEE(details)
	o.counts[sum]++
	number = o.counts[sum]
	id = taskID(sum+number*0x9e3779b1) << 1 // the factor spreads the numbers
	o.open[id] = t
	return id, number
}

// addCall puts its number in the name of a call that is like an earlier one. The host cannot count those itself, since
// calls side by side reach it in any order, and would get each other's recorded answers.
func (o *Order) addCall(call *hostCall) {
	if o == nil {
		return
	}
	var number uint32
	if call.id, number = o.add(task{call: call}, call.args); number > 1 {
		call.name = fmt.Sprint(call.name, numberMark, number)
	}
}

const numberMark = "#"

// CutCallNumber takes apart the name of a call from a VM with an Order. The number is 0 for the first of its like.
func CutCallNumber(call string) (name string, number int) {
	name, digits, found := strings.Cut(call, numberMark)
	if found {
		number, _ = strconv.Atoi(digits) // only addCall writes it
	}
	return name, number
}

func (o *Order) addTimer(t *timer) {
	if o != nil {
		t.id, _ = o.add(task{timer: t}, []byte(t.delay.String()))
	}
}

// remove is for a task that the script has given up.
func (o *Order) remove(id taskID) {
	if o != nil {
		delete(o.open, id)
	}
}

// take notes that the script gets a task's outcome.
func (o *Order) take(id taskID, hasFailed bool) {
	if o == nil {
		return
	}
	if _, isOpen := o.open[id]; !isOpen {
		return
	}
	delete(o.open, id)
	next := outcome(id)
	if hasFailed {
		next |= failed
	}
	switch {
	case len(o.rest) > 0 && o.rest[0].task() == id:
		o.Changed = o.Changed || o.rest[0] != next
		o.rest = o.rest[1:]
		delete(o.expected, id)
	case len(o.open) > 0 || o.afterFailure:
		o.Changed = true
	default:
		return
	}
	o.taken, o.afterFailure = append(o.taken, next), o.afterFailure || hasFailed
}

// skip goes on without the next n outcomes.
func (o *Order) skip(n int) {
	for _, skipped := range o.rest[:n] {
		delete(o.expected, skipped.task())
	}
	o.rest, o.Changed = o.rest[n:], true
}

// firstOpen returns the place in rest of the first task that the script has asked for, or -1.
func (o *Order) firstOpen() int {
	if o == nil || len(o.rest) == 0 {
		return -1
	}
	for id := range o.open {
		if o.expected[id] {
			return slices.IndexFunc(o.rest, func(next outcome) bool { return o.open[next.task()] != task{} })
		}
	}
	return -1
}

// stepInOrder is step while the script waits for something that an earlier attempt took, of which the first is at the
// given place in the order. It may return having only noted an answer or shortened the order.
func (vm *VM) stepInOrder(place int) error {
	o, c := vm.options.Order, &vm.calls
	vm.startCalls(false)
	if place > 0 {
		return vm.stepOutOfOrder(place)
	}
	next := o.open[o.rest[0].task()]
	switch at := slices.Index(c.arrived, next.call); {
	case next.timer != nil && vm.InHistory():
		return vm.fire(next.timer)
	case next.timer != nil:
		return vm.receive(next.timer, nil)
	case at < 0:
		return vm.receive(nil, func() { o.skip(1) })
	case o.rest[0]&failed != 0 && next.call.err == nil:
		// It has had its approval or its model. What follows from that is new, and comes after all that is recorded.
		o.skip(1)
		return nil
	default:
		return vm.settleArrived(at)
	}
}

// stepOutOfOrder is for a script that has not asked for what is next. A call that is not in the order may yet lead there.
func (vm *VM) stepOutOfOrder(place int) error {
	o := vm.options.Order
	isNew := func(call *hostCall) bool { return !o.expected[call.id] }
	if at := slices.IndexFunc(vm.calls.arrived, isNew); at >= 0 {
		return vm.settleArrived(at)
	}
	for _, call := range vm.calls.awaited {
		if isNew(call) {
			timer := vm.timers.next() // it may be the call's time limit
			if timer != nil && o.expected[timer.id] {
				timer = nil
			}
			return vm.receive(timer, func() { o.skip(place) })
		}
	}
	o.skip(place)
	return nil
}

// receive waits until an answer arrives, which it puts aside, or the timer is due, which it fires. If the host holds back
// every call that is running, it calls stuck instead. The timer and stuck may be nil.
func (vm *VM) receive(timer *timer, stuck func()) error {
	c := &vm.calls
	var due <-chan time.Time
	if timer != nil {
		due = time.After(time.Until(timer.due))
	}
	held := make(chan struct{})
	if await := vm.options.AwaitHeld; stuck != nil && await != nil && len(c.answered) == 0 {
		abort, begun, received := make(chan struct{}), c.begun, c.consumed+len(c.arrived)
		defer close(abort)
		go func() {
			if await(abort, begun, received) == nil {
				close(held)
			}
		}()
	}
	select {
	case call := <-c.answered:
		c.running--
		c.arrived = append(c.arrived, call)
	case <-due:
		return vm.fire(timer)
	case <-held:
		stuck()
	case <-vm.job.Context().Done():
		return vm.job.Context().Err()
	}
	return nil
}

func (vm *VM) settleArrived(at int) error {
	call := vm.calls.arrived[at]
	vm.calls.arrived = slices.Delete(vm.calls.arrived, at, at+1)
	return vm.settle(call)
}
