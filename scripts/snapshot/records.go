package snapshot

import (
	"slices"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"
)

// objectRecord is an object's prototype and table of properties.
type objectRecord struct {
	object *object
	self   [2]unsafe.Pointer
	// weak is what WeakMaps held under it.
	weak      map[weakMap]goja.Value
	prototype *goja.Object
	symbols   *orderedMap
	names     []unistring.String
	// entries begins with the `exposed` ones that an assignment or a deletion could replace unnoticed: all that are
	// bare values, and the last that is a property, which would move if one before it were deleted and put back.
	// The others have a propertyRecord, and only defineProperty takes them out of the table.
	entries    []entry
	exposed    int32
	privates   int32
	origin     Origin
	extensible bool
	// public is set for a package's object.
	public bool
}

type entry struct {
	name  unistring.String
	value goja.Value
}

func (r *objectRecord) base() *base { return (*base)(r.self[1]) }

func (r *objectRecord) take() {
	r.self = r.object.self
	b := r.base()
	r.prototype, r.symbols, r.privates, r.extensible = b.prototype, b.symValues, int32(len(b.privateElements)), b.extensible
	r.names, r.entries = slices.Clone(b.propNames), make([]entry, 0, len(b.propNames))
	var properties []entry
	for _, name := range b.propNames {
		if e := (entry{name, b.values[name]}); asProperty(e.value) == nil {
			r.entries = append(r.entries, e)
		} else {
			properties = append(properties, e)
		}
	}
	slices.Reverse(properties)
	r.exposed = int32(len(r.entries) + min(len(properties), 1))
	r.entries = append(r.entries, properties...)
}

// unchanged must be thorough if defineProperty may have been called on the object.
func (r *objectRecord) unchanged(thorough bool) bool {
	b := r.base()
	if r.object.self != r.self || b.prototype != r.prototype || b.symValues != r.symbols || b.extensible != r.extensible ||
		len(b.privateElements) != int(r.privates) || memoryOf(b.propNames) != memoryOf(r.names) && !slices.Equal(b.propNames, r.names) {
		return false
	}
	entries := r.entries
	if !thorough {
		entries = entries[:r.exposed]
	}
	for i := range entries {
		if !same(b.values[entries[i].name], entries[i].value) {
			return false
		}
	}
	return true
}

// memoryOf lets lists that hold the very same things be compared at once.
func memoryOf[T any](list []T) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(list[0])))
}

// onlyCached reports whether a package's object has changed only as one does that works out its parts on first use:
// an accessor, an inherited one too, or a hidden property may have become anything, and a missing one may be a hidden one.
func (r *objectRecord) onlyCached() bool {
	b := r.base()
	if r.object.self != r.self || b.prototype != r.prototype {
		return false
	}
	for _, old := range r.entries {
		if !isCache(old.value, b.values[old.name]) {
			return false
		}
	}
	for _, name := range b.propNames {
		if !slices.Contains(r.names, name) && !isCache(inheritedAccessor(b, name), b.values[name]) {
			return false
		}
	}
	return true
}

// inheritedAccessor returns nil unless the nearest prototype that has the name has it as an accessor.
func inheritedAccessor(b *base, name unistring.String) goja.Value {
	for b.prototype != nil && kindOf(b.prototype).hasBase {
		b = (*base)(mirror(b.prototype).self[1])
		if value := b.values[name]; value != nil {
			if p := asProperty(value); p != nil && p.accessor {
				return value
			}
			break
		}
	}
	return nil
}

func isCache(before, after goja.Value) bool {
	if same(before, after) || asProperty(before) != nil {
		return true
	}
	added := asProperty(after)
	return before == nil && added != nil && !added.enumerable
}

// methodRecord is a function of the language, the library or the bundler that has only its name and length. These make up most of
// a runtime, and those two cannot be assigned to, so they need a look only after defineProperty.
type methodRecord struct {
	method    *base
	prototype *goja.Object
	origin    Origin
}

// nameRecord is a method's name or length.
type nameRecord struct {
	method *base
	entry
	was property
}

func (r *nameRecord) unchanged() bool {
	return same(r.method.values[r.name], r.value) && (&propertyRecord{property: asProperty(r.value), was: r.was}).unchanged()
}

func isPlainMethod(b *base) bool {
	return len(b.propNames) == 2 && b.extensible && b.symValues == nil && b.privateElements == nil
}

func (r methodRecord) unchanged() bool {
	return r.method.prototype == r.prototype && isPlainMethod(r.method)
}

// propertyRecord is an accessor, or a value with its attributes.
type propertyRecord struct {
	property *property
	was      property
	origin   Origin
}

// propertyWords is a property as plain memory, which is quicker to compare.
type propertyWords [unsafe.Sizeof(property{}) / unsafe.Sizeof(uintptr(0))]uintptr

func (r *propertyRecord) unchanged() bool {
	p, was := r.property, &r.was
	if *(*propertyWords)(unsafe.Pointer(p)) == *(*propertyWords)(unsafe.Pointer(was)) {
		return true
	}
	return same(p.value, was.value) && p.getterFunc == was.getterFunc && p.setterFunc == was.setterFunc &&
		p.writable == was.writable && p.configurable == was.configurable && p.enumerable == was.enumerable && p.accessor == was.accessor
}

// record is any other piece of state, with the test that it is as it was.
type record struct {
	unchanged func() bool
	origin    Origin
}

// listRecord is for an array's elements, a scope's variables or an object's private fields.
func listRecord(list *[]goja.Value) func() bool {
	was := slices.Clone(*list)
	return func() bool { return memoryOf(*list) == memoryOf(was) || slices.EqualFunc(*list, was, same) }
}

func memoryRecord(at unsafe.Pointer, size uintptr) func() bool {
	memory := unsafe.Slice((*byte)(at), size)
	return bytesRecord(&memory)
}

func bytesRecord(bytes *[]byte) func() bool {
	was := string(*bytes)
	return func() bool { return string(*bytes) == was }
}

// pairs lists keys and values in turn.
func (m *orderedMap) pairs() (pairs []goja.Value) {
	for e := m.iterFirst; e != nil; e = e.iterNext {
		pairs = append(pairs, e.key, e.value)
	}
	return pairs
}

func mapRecord(m *orderedMap, pairs []goja.Value) func() bool {
	return func() bool {
		rest := pairs
		for e := m.iterFirst; e != nil; e = e.iterNext {
			if len(rest) == 0 || !same(e.key, rest[0]) || !same(e.value, rest[1]) {
				return false
			}
			rest = rest[2:]
		}
		return len(rest) == 0
	}
}

// values returns nil for an object that no WeakMap has ever had as a key.
func (w *weakEntries) values() map[weakMap]goja.Value {
	if w == nil {
		return nil
	}
	w.Lock()
	defer w.Unlock()
	values := make(map[weakMap]goja.Value, len(w.m))
	for in, e := range w.m {
		values[in] = e.value
	}
	return values
}

// sameInWeakMaps reports whether the given WeakMaps hold what they did under the object. Others are a run's or a package's.
func (r *objectRecord) sameInWeakMaps(recorded []weakMap) bool {
	if r.public || r.object.weakMapRefs == nil {
		return true
	}
	now := r.object.weakMapRefs.values()
	return !slices.ContainsFunc(recorded, func(in weakMap) bool { return !same(now[in], r.weak[in]) })
}
