package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dop251/goja"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/snapshot"
)

// Note says why a VM cannot serve another job, and where in the code the reason lies. File is "" if that is not known.
type Note struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}

func (n *Note) Error() string {
	if n.File == "" {
		return n.Text
	}
	return fmt.Sprintf("%s:%d: %s", n.File, n.Line, n.Text)
}

func noteAt(at place, format string, args ...any) *Note {
	return &Note{at.File, at.Line, fmt.Sprintf(format, args...)}
}

// reuse is what a VM with Options.Reusable knows about whether it is still as its top level left it.
type reuse struct {
	top *topLevel
	// readers is the array that a bundle's body returns. See exposeVariables.
	readers goja.Value
	bound   map[*goja.Object][]goja.Value
	// wrappers are the functions that hold the Node layer's files.
	wrappers []goja.Value
	// drawing are the packages that drew randomness while they were loaded. What they may have pooled is watched.
	drawing []string

	snapshot  *snapshot.Snapshot
	variables []watchedGroup
	indent    int
	// unfit is the first reason found why the VM can serve no further job.
	unfit *Note
}

type watchedGroup struct {
	variableGroup
	read   goja.Callable
	values []goja.Value
}

func (r *reuse) spoil(reason *Note) {
	if r.unfit == nil {
		r.unfit = reason
	}
}

// prepareReuse has the built-in functions tell what a snapshot cannot see, or not cheaply.
func (vm *VM) prepareReuse() {
	r := &reuse{bound: map[*goja.Object][]goja.Value{}}
	vm.reuse = r
	global := func(name string) *goja.Object { return vm.Runtime.Get(name).(*goja.Object) }
	vm.wrap(global("Function").Get("prototype").(*goja.Object), "bind", func(original nativeFunc, c goja.FunctionCall) goja.Value {
		function := original(c)
		if r.snapshot == nil || vm.loading > 0 {
			r.bound[function.(*goja.Object)] = slices.Clone(c.Arguments)
		}
		return function
	})
	redefine := func(original nativeFunc, c goja.FunctionCall) goja.Value {
		if r.snapshot != nil {
			r.snapshot.Redefining(c.Argument(0))
		}
		return original(c)
	}
	vm.wrap(global("Object"), "defineProperty", redefine)
	vm.wrap(global("Object"), "defineProperties", redefine)
	vm.wrap(global("Reflect"), "defineProperty", redefine)
}

type nativeFunc = func(goja.FunctionCall) goja.Value

// wrap replaces a built-in method with one that looks the same.
func (vm *VM) wrap(holder *goja.Object, name string, body func(original nativeFunc, c goja.FunctionCall) goja.Value) {
	method := holder.Get(name).(*goja.Object)
	original := method.Export().(nativeFunc)
	wrapper := vm.Func(name, func(c goja.FunctionCall) goja.Value { return body(original, c) })
	_ = wrapper.DefineDataProperty("length", method.Get("length"), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	define(holder, name, wrapper)
}

// noteClock is called for each reading. One by the user's top level would be stale in the next job.
func (vm *VM) noteClock() {
	if r := vm.reuse; r != nil && r.snapshot == nil && r.unfit == nil {
		if _, at := vm.callers(); at.isUsers() {
			r.spoil(noteAt(at, "the top level reads the clock"))
		}
	}
}

// noteRandom is called for each draw. A package may keep some of it for later, where a repeat would not find it.
func (vm *VM) noteRandom() {
	r := vm.reuse
	if r == nil || r.unfit != nil {
		return
	}
	switch packages, at := vm.callers(); {
	case r.snapshot == nil && at.isUsers():
		r.spoil(noteAt(at, "the top level draws randomness"))
	case r.snapshot == nil:
		r.drawing = slices.Compact(append(r.drawing, packages...))
	case len(packages) > 0:
		r.spoil(noteAt(at, "a run had the package %s draw randomness", packages[0]))
	}
}

// Doubt says why the top level that Run has evaluated can serve only one job, as far as that shows without Keep.
// It needs Options.Reusable.
func (vm *VM) Doubt() *Note {
	if timer := vm.timers.next(); timer != nil {
		vm.reuse.spoil(noteAt(timer.startedAt, "the top level leaves a timer running"))
	}
	if len(vm.calls.awaited) > 0 || len(vm.unhandled) > 0 {
		vm.reuse.spoil(&Note{Text: "the top level leaves a call or a rejected promise unawaited"})
	}
	return vm.reuse.unfit
}

// Keep records the state that Run has left, with all that the given functions lead to, so that Release can tell whether
// a job has changed it. It estimates the bytes that the VM holds. With a doubt, the VM is good for one job only.
func (vm *VM) Keep(functions []goja.Value) (size int, doubt *Note) {
	r := vm.reuse
	options, err := vm.snapshotOptions(functions)
	if err == nil {
		r.snapshot, err = snapshot.Take(vm.Runtime, options)
	}
	if unsure, ok := errors.AsType[*snapshot.Doubt](err); ok {
		r.spoil(vm.noteOn(unsure.Origin, "%s holds "+unsure.What+", which cannot be checked for changes"))
	} else if err != nil {
		r.spoil(&Note{Text: err.Error()})
	}
	if r.snapshot != nil {
		size = r.snapshot.Size
	}
	r.indent = vm.indent
	return size, vm.Doubt()
}

func (vm *VM) snapshotOptions(functions []goja.Value) (options snapshot.Options, err error) {
	r := vm.reuse
	readers, exposed := r.readers.(*goja.Object)
	if !exposed || vm.reuse.top.groups == nil {
		return options, errors.New("the top-level variables cannot be found")
	}
	options = snapshot.Options{Owner: vm.ownerOf, Bound: r.bound, Roots: vm.moduleRoots()}
	options.Roots = append(options.Roots, snapshot.Root{Value: readers.Get("0"), Shared: true})
	for i, group := range vm.reuse.top.groups {
		if group.from != "" && !slices.Contains(r.drawing, group.from) {
			continue
		}
		watched := watchedGroup{variableGroup: group, read: callable(readers.Get(fmt.Sprint(i)))}
		values, err := watched.read(nil)
		if err != nil {
			return options, err
		}
		watched.values = snapshot.Elements(values)
		for j, value := range watched.values {
			options.Roots = append(options.Roots, snapshot.Root{Value: value, Origin: snapshot.Origin(group.variables[j].offset)})
		}
		r.variables = append(r.variables, watched)
	}
	if vm.webAssembly != nil { // a package may write to a memory for the user
		functions = slices.Concat(functions, vm.webAssembly.SharedBuffers())
	}
	for _, function := range functions {
		options.Roots = append(options.Roots, snapshot.Root{Value: function, Origin: snapshot.Globals})
	}
	return options, nil
}

func (vm *VM) moduleRoots() (roots []snapshot.Root) {
	for _, wrapper := range vm.reuse.wrappers { // around each is the language's count of calls
		roots = append(roots, snapshot.Root{Value: wrapper, Shared: true})
	}
	for _, module := range vm.modules {
		roots = append(roots, snapshot.Root{Value: module, Origin: snapshot.Globals})
	}
	return roots
}

func (vm *VM) ownerOf(text string) (snapshot.Owner, snapshot.Origin) {
	offset, inBundle := vm.reuse.top.offsetOf(text)
	if !inBundle {
		return snapshot.Library, snapshot.Globals
	}
	owner := snapshot.Package
	switch at := vm.reuse.top.placeOfRange(offset, offset+len(text)); {
	case at.File == "":
		owner = snapshot.Library
	case at.isUsers():
		owner = snapshot.User
	case slices.Contains(vm.reuse.drawing, at.from):
		owner = snapshot.WatchedPackage
	}
	return owner, snapshot.Origin(offset)
}

// noteOn puts the name of what stands at an origin for the %s of format.
func (vm *VM) noteOn(origin snapshot.Origin, format string) *Note {
	if origin == snapshot.Globals {
		return noteAt(place{}, format, "a global or a built-in object")
	}
	name := "a closure's variable"
	for _, group := range vm.reuse.variables {
		if i := slices.IndexFunc(group.variables, func(v variable) bool { return v.offset == int(origin) }); i >= 0 {
			name = group.variables[i].name
		}
	}
	return noteAt(vm.reuse.top.placeAt(int(origin)), format, name)
}

// Release is Close for a VM that Keep has recorded. It reports whether the VM is as it was then, so that Resume may
// follow. If not, reason says what the job changed. It is nil for a job that was stopped or left work behind.
func (vm *VM) Release() (reusable bool, reason *Note) {
	r := vm.reuse
	vm.Close()
	if vm.halted != nil || r == nil || r.snapshot == nil || r.unfit == nil && !vm.emptyLoop() {
		return false, nil
	}
	if r.unfit == nil {
		if origin, changed := vm.changed(); changed {
			r.spoil(vm.noteOn(origin, "a run changed %s"))
		}
	}
	vm.indent = r.indent
	return r.unfit == nil, r.unfit
}

// AtRest reports whether a closed VM can serve another job as it is: nothing has stopped it, and no work is left.
func (vm *VM) AtRest() bool { return vm.halted == nil && vm.emptyLoop() }

// emptyLoop drops the timers that do not hold a job, such as that of AbortSignal.timeout, and reports whether nothing
// else is left. A package would wait for its timer for ever.
func (vm *VM) emptyLoop() bool {
	if len(vm.waits.open) > 0 && vm.waits.inPackages > 0 {
		return false
	}
	if vm.busy() || len(vm.ticks) > 0 || slices.ContainsFunc(vm.timers.queue, func(t *timer) bool { return t.byPackage }) {
		return false
	}
	for timer := vm.timers.next(); timer != nil; timer = vm.timers.next() {
		vm.timers.stop(timer)
	}
	vm.loop = loop{hold: vm.hold}
	return true
}

func (vm *VM) changed() (origin snapshot.Origin, changed bool) {
	for _, group := range vm.reuse.variables {
		values, err := group.read(nil)
		if err != nil {
			return snapshot.Globals, true
		}
		for i, value := range snapshot.Elements(values) {
			if !value.SameAs(group.values[i]) {
				return snapshot.Origin(group.variables[i].offset), true
			}
		}
	}
	return vm.reuse.snapshot.Changed()
}

// Resume gives a VM to a job, after Close or Release, with a full budget of processor time.
// Of the options, Reusable stays as it was, and so does whether Now and Random are set.
func (vm *VM) Resume(job *sandbox.Job, options Options) {
	vm.calls.begun, vm.calls.consumed = 0, 0
	vm.attach(job, options)
	if len(vm.timers.queue) > 0 { // the top level has left them
		for _, left := range slices.SortedFunc(slices.Values(vm.timers.queue), func(a, b *timer) int { return a.serial - b.serial }) {
			options.Order.addTimer(left)
		}
	}
}

// onFirstUse makes a part of the engine that scripts cannot tell from one that was always there, so it is no change.
func (vm *VM) onFirstUse(load func()) {
	vm.loading++
	defer func() { vm.loading-- }()
	r := vm.reuse
	if r == nil || r.snapshot == nil || r.unfit != nil || vm.loading > 1 {
		load()
		return
	}
	r.unfit = &Note{Text: "a part of the Node layer could not be recorded"} // which stands if load throws
	if r.snapshot.Extend(load, vm.moduleRoots) == nil {
		r.unfit = nil
	}
}
