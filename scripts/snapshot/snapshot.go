// Package snapshot tells whether JavaScript has changed anything that existed in a goja runtime at some moment.
//
// It records the built-in objects, the globals and all that given values lead to, closures' variables and private
// fields included. Packages are the exception: of an object that a package's class made, it records only the public
// data, and of a package's function no variable.
package snapshot

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/dop251/goja"
)

// Owner says whose code a function is.
type Owner int

// The variables that a function has captured are recorded unless it is a Package's.
const (
	// Library is the engine's or the bundler's own code, or what was made by eval.
	Library Owner = iota
	// User functions are recorded wherever they are, also where only a package holds them.
	User
	Package
	// WatchedPackage is recorded as User is.
	WatchedPackage
)

// Origin is the caller's number for a place in the code. Each piece of state has that of the variable or function
// through which it was found.
type Origin int32

// Globals is the origin of what was found through the global object or a built-in one.
const Globals Origin = -1

// Root is a value from which recording starts.
type Root struct {
	Value  goja.Value
	Origin Origin
	// Shared marks a function whose scopes are not to be recorded, such as the one that the user's variables share
	// with those of packages. The caller compares the user's itself, and gives their values as further roots.
	Shared bool
}

// Options say what to record.
type Options struct {
	// Owner identifies a function by its text, which is a part of the very string that was parsed.
	Owner func(text string) (Owner, Origin)
	// Bound has the arguments of each call of bind, by its result. goja hides them.
	Bound map[*goja.Object][]goja.Value
	Roots []Root
}

// Doubt is the error for state that cannot be compared.
type Doubt struct {
	What   string // "a generator or an iterator"
	Origin Origin
}

func (d *Doubt) Error() string { return d.What + " cannot be checked for changes" }

// Snapshot is the recorded state. It belongs to the runtime's goroutine.
type Snapshot struct {
	// Size estimates the bytes that the runtime and the snapshot hold.
	Size int
	// Functions has the origin of each function of the user's that is alive, and Classes of each such class that has an
	// instance with private fields, or has them itself.
	Functions, Classes []Origin

	options    Options
	objects    []objectRecord
	methods    []methodRecord
	properties []propertyRecord
	names      []nameRecord
	// redefined is set if defineProperty may have been called on a recorded object since the last comparison.
	redefined bool
	weakMaps  []weakMap
	others    []record
	seen      map[unsafe.Pointer]depth
}

// hiddenIntrinsics are the built-in objects that no global leads to.
var hiddenIntrinsics = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile("node:snapshot", `[
		function* () {}, async function () {}, (function () { return arguments })(), [].values(), new Map().keys(), new Set().keys(),
		''[Symbol.iterator](), ''.matchAll(/x/g), [].values().drop(0), Iterator.from({ next() {} }),
	].length`, true)
})

// Take records a runtime that is running no code. A *Doubt comes with a snapshot of which only Size is of use.
func Take(rt *goja.Runtime, options Options) (*Snapshot, error) {
	if err := checkLayout(); err != nil {
		return nil, err
	}
	if _, err := rt.RunProgram(hiddenIntrinsics()); err != nil {
		return nil, err
	}
	s := &Snapshot{options: options, seen: map[unsafe.Pointer]depth{}}
	w := walker{Snapshot: s, search: true}
	_, w.builtIn = intrinsics(rt)
	w.share(options.Roots)
	w.watch(Root{Value: rt.GlobalObject(), Origin: Globals})
	memory, builtIn := intrinsics(rt)
	for _, object := range builtIn {
		w.watch(Root{Value: object, Origin: Globals})
	}
	for _, root := range options.Roots {
		w.watch(root)
	}
	w.finish()
	w.add(bytesRecord(&memory), Globals) // so that no built-in object is made later, unrecorded

	s.Size += valueSize * len(s.seen)
	s.options.Roots = nil
	clear(options.Bound)
	if w.doubt != nil {
		return s, w.doubt
	}
	return s, nil
}

// Elements returns those of an array literal's value, without a copy.
func Elements(array goja.Value) []goja.Value { return fieldOf[[]goja.Value](array, asList) }

// Redefining must be told the target of each call of defineProperty and defineProperties. Those are rare, and most
// properties need no lookup in their tables otherwise.
func (s *Snapshot) Redefining(target goja.Value) {
	if o, isObject := target.(*goja.Object); isObject && !s.redefined {
		s.redefined = s.seen[unsafe.Pointer(o)] > searched || kindOf(o).name == "proxyObject"
	}
}

// MayHideWrite reports whether a value is an object of the snapshot to which a write might not show in Changed: a
// package's, or one that may have a setter.
func (s *Snapshot) MayHideWrite(target goja.Value) bool {
	o, isObject := target.(*goja.Object)
	if !isObject {
		return false
	}
	switch s.seen[unsafe.Pointer(o)] {
	case 0:
		return false
	case whole:
		return !slices.Contains([]string{"arrayObject", "mapObject", "setObject", "regexpObject", "dateObject", "typedArrayObject"}, kindOf(o).name)
	default:
		return true
	}
}

// Changed returns the origin of some state that differs from its record, if there is any.
func (s *Snapshot) Changed() (origin Origin, changed bool) {
	for i := range s.objects {
		r := &s.objects[i]
		if !r.sameInWeakMaps(s.weakMaps) {
			return r.origin, true
		}
		if r.unchanged(s.redefined) {
			continue
		}
		if !r.public || !r.onlyCached() {
			return r.origin, true
		}
		r.take()
	}
	for _, r := range s.methods {
		if !r.unchanged() {
			return r.origin, true
		}
	}
	for i := range s.properties {
		if r := &s.properties[i]; !r.unchanged() {
			return r.origin, true
		}
	}
	for _, r := range s.others {
		if !r.unchanged() {
			return r.origin, true
		}
	}
	for i := 0; s.redefined && i < len(s.names); i++ {
		if !s.names[i].unchanged() {
			return Globals, true
		}
	}
	s.redefined = false
	return 0, false
}

// Extend makes the properties that load sets, and the roots as they are after it, part of the snapshot. It is for what the
// engine makes on first use. Whatever had changed before still counts as changed. After an error the snapshot is of no use.
func (s *Snapshot) Extend(load func(), roots func() []Root) error {
	var objects, properties []int // those that are as recorded
	for i := range s.objects {
		if r := &s.objects[i]; !r.public && r.unchanged(s.redefined) {
			objects = append(objects, i)
		}
	}
	for i := range s.properties {
		if s.properties[i].unchanged() {
			properties = append(properties, i)
		}
	}
	clear(s.options.Bound)
	load()
	w := walker{Snapshot: s}
	for _, i := range objects {
		if r := &s.objects[i]; !r.unchanged(true) && r.object.self == r.self && r.base().symValues == r.symbols {
			r.take()
			for _, e := range r.entries {
				w.value(e.value, visit{depth: whole, origin: Globals})
			}
		}
	}
	for _, i := range properties {
		if r := &s.properties[i]; !r.unchanged() {
			r.was = *r.property
			w.held(r.property, visit{depth: whole, origin: Globals})
		}
	}
	after := roots()
	w.share(after)
	for _, root := range after {
		w.watch(root)
	}
	w.finish()
	if w.doubt != nil {
		return w.doubt
	}
	return nil
}
