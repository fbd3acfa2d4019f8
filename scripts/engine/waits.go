package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// A wait is a call whose answer may be days away. Its promise does not settle while the script has anything else to do.
// Then the VM makes the one host call "wait", with all the waits that are still wanted, which either names the one that
// has ended or fails, and so ends the job where no catch can see it.

// WaitCall is the name of that call.
const WaitCall = "wait"

// waits are those of one job.
type waits struct {
	open []*wait
	// made counts them all, and woken the answers to "wait".
	made, woken int
	followers   map[*goja.Object]*follower
	// races are those that had other promises than followers in them.
	races []*goja.Promise
	// inPackages counts the promises that a package's code is waiting for.
	inPackages int
}

type wait struct {
	number int
	name   string
	args   []byte
	*follower
	resolve, reject func(any) error
	origin          []goja.StackFrame
	// timer ends a sleep while the script is still busy, as in a race with a call.
	timer   *timer
	isSleep bool
	// length is a sleep's. due is its end, once that is needed for a race after a wake.
	length time.Duration
	due    time.Time
}

// follower stands for the promise of a wait, or for one that follows from it by then. It knows who has use for it,
// which a plain promise cannot tell.
type follower struct {
	promise *goja.Object
	next    []*follower
	races   []*goja.Promise
}

// wanted is false once all that it leads to are races that are over.
func (f *follower) wanted() bool {
	return len(f.next)+len(f.races) == 0 || slices.ContainsFunc(f.next, (*follower).wanted) || slices.ContainsFunc(f.races, isPending)
}

func (f *follower) leadsTo(other *follower) bool {
	return f == other || slices.ContainsFunc(f.next, func(next *follower) bool { return next.leadsTo(other) })
}

func isPending(promise *goja.Promise) bool { return promise.State() == goja.PromiseStatePending }

// Waited reports whether the job has made as many waits as that.
func (vm *VM) Waited(times int) bool { return vm.waits.made >= times }

// Wait is for native functions, and returns the promise of a wait. check may throw, and for a sleep returns its length
// or its end.
func (vm *VM) Wait(name string, args []goja.Value, check func(args []byte) (length *time.Duration, end time.Time)) goja.Value {
	w := &wait{number: vm.waits.made + 1, name: name, args: vm.encodeArguments(args), origin: vm.Runtime.CaptureCallStack(maxFrames, nil)}
	switch length, end := check(w.args); {
	case length != nil:
		w.isSleep, w.length = true, *length
		vm.timeSleep(w, *length)
	case !end.IsZero():
		w.isSleep, w.due = true, end
		vm.timeSleep(w, end.Sub(vm.now()))
	}
	var promise *goja.Promise
	promise, w.resolve, w.reject = vm.Runtime.NewPromise()
	w.follower = &follower{promise: vm.Runtime.ToValue(promise).(*goja.Object)}
	vm.waits.made, vm.waits.open = w.number, append(vm.waits.open, w)
	return vm.expose(w.follower)
}

func (vm *VM) timeSleep(w *wait, left time.Duration) {
	w.timer = vm.timers.start(func(goja.Value, ...goja.Value) (goja.Value, error) { return nil, vm.endSleepEarly(w) }, max(left, time.Millisecond))
	vm.timers.hold(w.timer, false)
	vm.options.Order.addTimer(w.timer)
}

// pauseSleeps stops their timers as the run goes to sleep. One that has company may be raced later, and keeps its end.
func (vm *VM) pauseSleeps() {
	for _, w := range vm.waits.open {
		if w.timer == nil {
			continue
		}
		vm.stopTimer(w.timer)
		w.timer = nil
		if w.due.IsZero() && len(vm.waits.open) > 1 {
			w.due = vm.now().Add(w.length)
			if !w.wanted() { // the host will hear of it only later, if at all
				w.args = fmt.Appendf(nil, "[%q]", w.due.UTC().Format(time.RFC3339Nano))
			}
		}
	}
}

// resumeSleeps lets those from before a wake end while the script is busy, as a deadline must that is raced with calls.
func (vm *VM) resumeSleeps(rivals []*follower) {
	for _, w := range slices.Clone(vm.waits.open) {
		if w.timer != nil || w.due.IsZero() || !slices.ContainsFunc(rivals, w.leadsTo) {
			continue
		}
		if left := w.due.Sub(vm.now()); left > 0 {
			vm.timeSleep(w, left)
		} else {
			must(0, vm.endSleepEarly(w))
		}
	}
}

// expose returns what the script takes for the follower's promise.
func (vm *VM) expose(f *follower) *goja.Object {
	object := vm.Runtime.CreateObject(f.promise.Prototype())
	define(object, "then", vm.Func("then", func(c goja.FunctionCall) goja.Value {
		next := &follower{promise: vm.invoke(f.promise.Get("then"), f.promise, c.Arguments...).(*goja.Object)}
		f.next = append(f.next, next)
		return vm.expose(next)
	}))
	if vm.waits.followers == nil {
		vm.waits.followers = map[*goja.Object]*follower{}
	}
	vm.waits.followers[object] = f
	return object
}

// awaitable returns the promise that a value stands for, if it is a follower's, and marks that as wanted.
func (vm *VM) awaitable(value goja.Value) goja.Value {
	if object, isObject := value.(*goja.Object); isObject {
		if f := vm.waits.followers[object]; f != nil {
			f.next = append(f.next, &follower{})
			return f.promise
		}
	}
	return value
}

// watchRaces has Promise.race and Promise.any tell which waits are their losers.
func (vm *VM) watchRaces() {
	watch := func(original nativeFunc, c goja.FunctionCall) goja.Value {
		var rivals []*follower
		others := true
		if list, isObject := c.Argument(0).(*goja.Object); isObject && list.ClassName() == "Array" && len(vm.waits.followers) > 0 {
			var members []any
			vm.Runtime.ForOf(list, func(member goja.Value) bool {
				if object, isObject := member.(*goja.Object); isObject && vm.waits.followers[object] != nil {
					f := vm.waits.followers[object]
					rivals, member = append(rivals, f), f.promise
				}
				members = append(members, member)
				return true
			})
			others, c.Arguments = len(rivals) < len(members), []goja.Value{vm.Runtime.NewArray(members...)}
		}
		result := original(c)
		if race := asPromise(result); race != nil {
			for _, f := range rivals {
				f.races = append(f.races, race)
			}
			if others && !vm.raceIsOver() { // one is enough
				vm.waits.races = append(vm.waits.races, race)
			}
			if others && len(rivals) > 0 {
				vm.resumeSleeps(rivals)
			}
		}
		return result
	}
	class := vm.Runtime.Get("Promise").(*goja.Object)
	vm.wrap(class, "race", watch)
	vm.wrap(class, "any", watch)
}

// raceIsOver reports whether a race has ended whose losers may be waiting out of sight, as inside an async function.
func (vm *VM) raceIsOver() bool {
	return slices.ContainsFunc(vm.waits.races, func(race *goja.Promise) bool { return !isPending(race) })
}

func (vm *VM) wantedWaits() (wanted []*wait) {
	for _, w := range vm.waits.open {
		if w.wanted() {
			wanted = append(wanted, w)
		}
	}
	return wanted
}

func (vm *VM) closeWait(w *wait) {
	vm.waits.open = slices.DeleteFunc(vm.waits.open, func(other *wait) bool { return other == w })
}

// endSleepEarly leaves the choice to the host if an event or an answer may have come first.
func (vm *VM) endSleepEarly(w *wait) error {
	if slices.ContainsFunc(vm.wantedWaits(), func(other *wait) bool { return !other.isSleep }) {
		return nil
	}
	vm.closeWait(w)
	return w.resolve(goja.Undefined())
}

// awaitWaits is step for a script that has only waits left.
func (vm *VM) awaitWaits(wanted []*wait) error {
	list := []byte{'['}
	for _, w := range wanted {
		list = fmt.Appendf(list, "[%d,%q,%s],", w.number, w.name, w.args)
	}
	list[len(list)-1] = ']'
	vm.pauseSleeps()
	if vm.options.BeforeWait != nil {
		vm.options.BeforeWait(true)
	}
	answer, err := vm.options.Call(nil, WaitCall, list)
	if err != nil {
		return err
	}
	var outcome struct {
		Number int
		Value  json.RawMessage
		Error  string
	}
	err = json.Unmarshal(answer, &outcome)
	at := slices.IndexFunc(wanted, func(w *wait) bool { return w.number == outcome.Number })
	if at < 0 {
		return errors.Join(err, errors.New("the answer to wait names none of the waits"))
	}
	w := wanted[at]
	vm.closeWait(w)
	if outcome.Error != "" {
		return vm.turn(func() error { return w.reject(vm.errorAt(errors.New(outcome.Error), w.origin)) })
	}
	vm.waits.woken++
	vm.meter.restart()
	return vm.turn(func() error {
		value := vm.decode(outcome.Value, language.ParseData)
		if event, isEvent := value.(*goja.Object); isEvent {
			vm.options.OnEvent(event)
		}
		return w.resolve(value)
	})
}

// InHistory is true while the job is going through what it did before a wait. Its timers need not take their time again.
func (vm *VM) InHistory() bool { return vm.waits.woken < vm.options.Woken }

// packageWaits is a goja.AsyncContextTracker that keeps waits.inPackages. A package that has been left waiting, such as
// a lock or a limiter, would hold up the VM's next job for ever.
type packageWaits struct{ vm *VM }

func (p packageWaits) Grab() any {
	var frames [4]goja.StackFrame
	for _, frame := range p.vm.Runtime.CaptureCallStack(len(frames), frames[:0]) {
		switch at := p.vm.placeOfFrame(frame); {
		case at.isUsers():
			return nil
		case at.from != "":
			p.vm.waits.inPackages++
			return true
		}
	}
	return nil
}

func (p packageWaits) Resumed(inPackage any) {
	if inPackage != nil {
		p.vm.waits.inPackages--
	}
}

func (packageWaits) Exited() {}
