package snapshot

import (
	"reflect"
	"slices"
	"unsafe"
	"weak"

	"github.com/dop251/goja"
)

// depth is how much of an object is recorded.
type depth uint8

const (
	_ depth = iota
	// searched is a package's inner state. Nothing is recorded, but the user's functions are looked for.
	searched
	// public is a package's object that the user holds: its enumerable data is recorded.
	public
	whole
)

// What goja takes for an object, a property and any other value, in bytes. They were measured with zod and mathjs.
const objectSize, entrySize, valueSize = 320, 50, 20

// visit is the way in which something was reached.
type visit struct {
	object *goja.Object
	depth  depth
	origin Origin
	// trusted is set for the variables of code that is not the user's.
	trusted bool
	// evaluable is set for the variables that a direct eval can reach.
	evaluable bool
}

// walker adds to a snapshot all that some roots lead to, the deepest recording first.
type walker struct {
	*Snapshot
	search  bool
	builtIn []*goja.Object
	pending [whole + 1][]visit
	doubt   *Doubt
}

func (w *walker) watch(root Root) {
	if root.Shared {
		return
	}
	w.value(root.Value, visit{depth: whole, origin: root.Origin})
	for len(w.pending[whole]) > 0 {
		w.next(whole)
	}
}

func (w *walker) finish() {
	for at := whole; at >= searched; {
		if len(w.pending[at]) == 0 {
			at--
			continue
		}
		w.next(at)
		at = whole
	}
}

func (w *walker) next(at depth) {
	last := len(w.pending[at]) - 1
	v := w.pending[at][last]
	w.pending[at] = w.pending[at][:last]
	w.object(v)
}

// share has the scopes of the shared roots searched, and never recorded.
func (w *walker) share(roots []Root) {
	for _, root := range roots {
		if !root.Shared {
			continue
		}
		for s := fieldOf[*scope](root.Value, asScope); w.enter(unsafe.Pointer(s), whole); s = s.outer {
			w.list(&s.values, visit{depth: searched, origin: Globals})
		}
	}
}

// enter reports whether something has yet to be visited at that depth.
func (w *walker) enter(pointer unsafe.Pointer, at depth) bool {
	if pointer == nil || w.seen[pointer] >= at {
		return false
	}
	w.seen[pointer] = at
	return true
}

func (w *walker) add(unchanged func() bool, origin Origin) {
	w.others = append(w.others, record{unchanged, origin})
}

func (w *walker) suspect(what string, v visit) {
	if w.doubt == nil && v.depth == whole {
		w.doubt = &Doubt{what, v.origin}
	}
}

func (w *walker) value(value goja.Value, v visit) {
	if object, isObject := value.(*goja.Object); isObject {
		if object != nil && w.seen[unsafe.Pointer(object)] < v.depth && (w.search || v.depth > searched) {
			v.object = object
			w.pending[v.depth] = append(w.pending[v.depth], v)
		}
		return
	}
	p := asProperty(value)
	switch {
	case p == nil:
		if text, isText := value.(goja.String); isText {
			w.Size += text.Length()
		}
		return
	case v.depth == whole && w.enter(unsafe.Pointer(p), whole):
		w.properties = append(w.properties, propertyRecord{p, *p, v.origin})
	case v.depth == public && !p.enumerable:
		v.depth = searched
	}
	w.held(p, v)
}

func (w *walker) held(p *property, v visit) {
	w.value(p.value, v)
	w.value(p.getterFunc, v)
	w.value(p.setterFunc, v)
}

func (w *walker) list(list *[]goja.Value, v visit) {
	w.Size += valueSize * len(*list)
	if v.depth > searched {
		w.add(listRecord(list), v.origin)
	}
	for _, value := range *list {
		w.value(value, v)
	}
}

func (w *walker) orderedMap(m *orderedMap, v visit) {
	if m == nil {
		return
	}
	pairs := m.pairs()
	w.Size += entrySize * len(pairs)
	if v.depth > searched {
		w.add(mapRecord(m, pairs), v.origin)
	}
	for _, value := range pairs {
		w.value(value, v)
	}
}

func (w *walker) scope(s *scope, v visit) {
	for ; w.enter(unsafe.Pointer(s), v.depth); s = s.outer {
		v.evaluable = s.names != nil
		w.list(&s.values, v)
		w.value(s.obj, v)
	}
}

// owner is Library for anything but a function that is written in JavaScript.
func (w *walker) owner(o *goja.Object, k *kind) (Owner, Origin) {
	if k.source == 0 {
		return Library, Globals
	}
	return w.options.Owner(*(*string)(unsafe.Add(mirror(o).self[1], k.source)))
}

// maker finds an object's class by the nearest property `constructor`, so it holds for the class's prototype too.
func (w *walker) maker(o *goja.Object) (Owner, Origin) {
	for o != nil && kindOf(o).hasBase {
		b := (*base)(mirror(o).self[1])
		value := b.values["constructor"]
		if p := asProperty(value); p != nil {
			value = p.value
		}
		if class, isObject := value.(*goja.Object); isObject {
			return w.owner(class, kindOf(class))
		}
		o = b.prototype
	}
	return Library, Globals
}

// classify settles how deeply an object is recorded, now that it is known what it is.
func (w *walker) classify(v visit, k *kind, owner Owner, at Origin) visit {
	switch {
	case owner == User || owner == WatchedPackage:
		if v.depth < whole || v.origin == Globals {
			v.origin = at
		}
		v.depth = whole
	case v.depth == public && (k.source != 0 || !k.readable):
		v.depth = searched
	case v.depth > searched:
		if maker, _ := w.maker(v.object); owner == Package || maker == Package {
			v.depth-- // so one that only a package's object holds is inner state
		}
	}
	return v
}

func (w *walker) object(v visit) {
	o := v.object
	if w.seen[unsafe.Pointer(o)] >= v.depth {
		return
	}
	k := kindOf(o)
	owner, at := w.owner(o, k)
	if v = w.classify(v, k, owner, at); !w.enter(unsafe.Pointer(o), v.depth) {
		return
	}
	if owner == User {
		w.Functions = append(w.Functions, at)
	}
	w.Size += objectSize
	w.inspect(k, v)
	v.trusted, v.evaluable = false, false
	switch {
	case k.hasBase:
		w.table(k, owner, v)
	case k.readable && v.depth == whole:
		d := (*dynamic)(mirror(o).self[1])
		w.add(memoryRecord(unsafe.Pointer(d), unsafe.Sizeof(*d)), v.origin)
		w.value(d.prototype, v)
	}
	if k.source != 0 {
		if v.trusted = owner != User; owner == Package {
			v.depth = searched
		}
	}
	for _, f := range k.fields {
		w.field(f, v)
	}
	if v.depth < whole {
		v.depth = searched
	}
	for _, argument := range w.options.Bound[o] {
		w.value(argument, v)
	}
}

// inspect raises a doubt about the objects whose state is out of reach.
func (w *walker) inspect(k *kind, v visit) {
	switch o := v.object; {
	case v.depth < whole:
	case k.name == "sparseArrayObject":
		w.suspect("an array with long gaps", v)
	case k.name == "argumentsObject" && v.evaluable:
		w.suspect("what a direct eval can reach", v)
	case k.name == "argumentsObject":
		w.suspect("a function's arguments object", v)
	case !k.readable:
		w.suspect("a generator, an iterator or a like object", v)
	case k.name == "Promise" && o.Export().(*goja.Promise).State() == goja.PromiseStatePending:
		w.suspect("a pending promise", v)
	case (k.name == "weakMapObject" || k.name == "weakSetObject") && !v.trusted:
		// Entries are recorded with their keys. That is enough for a library, whose keys are its own objects.
		w.suspect("a WeakMap or WeakSet", v)
	case k.name == "nativeFuncObject" && !slices.Contains(w.builtIn, o):
		// The language's own closures, such as a promise's resolve, are the native functions without a name.
		if name := asProperty((*base)(mirror(o).self[1]).values["name"]); name != nil && name.value != nil && name.value.String() == "" {
			w.suspect("the function that settles a promise or revokes a proxy", v)
		}
	}
}

// table visits an object's prototype and properties.
func (w *walker) table(k *kind, owner Owner, v visit) {
	o := v.object
	b := (*base)(mirror(o).self[1])
	if v.depth > searched {
		settle(o, k)
	}
	isMethod := owner == Library && (k.source != 0 || k.name == "nativeFuncObject") && mirror(o).weakMapRefs == nil
	if v.depth == whole && isMethod && isPlainMethod(b) && asProperty(b.values["name"]) != nil && asProperty(b.values["length"]) != nil {
		w.methods = append(w.methods, methodRecord{b, b.prototype, v.origin})
		for name, value := range b.values {
			w.names = append(w.names, nameRecord{b, entry{name, value}, *asProperty(value)})
		}
		w.value(b.prototype, v)
		w.Size += 10 * entrySize
		return
	}
	if v.depth > searched {
		r := objectRecord{object: mirror(o), origin: v.origin, public: v.depth == public, weak: mirror(o).weakMapRefs.values()}
		r.take()
		w.objects = append(w.objects, r)
		w.Size += entrySize * len(b.values)
	}
	w.Size += entrySize * len(b.values)
	for _, name := range b.propNames {
		if name != "length" || k.name != "arrayObject" { // which is brought up to date when it is read
			w.value(b.values[name], v)
		}
	}
	fields := v
	if v.depth == public {
		v.depth = searched
		if maker, _ := w.maker(o); maker == Package || owner == Package { // and not, say, a URL that a package's object shows
			fields = v
		}
	}
	w.value(b.prototype, v)
	w.orderedMap(b.symValues, v)
	for _, private := range b.privateElements {
		owner, class := w.owner(o, k)
		if owner != User {
			owner, class = w.maker(o)
		}
		if owner == User && !slices.Contains(w.Classes, class) {
			w.Classes = append(w.Classes, class)
		}
		w.list(&private.fields, fields)
	}
	for _, value := range mirror(o).weakMapRefs.values() {
		w.value(value, v)
	}
}

// settle has goja make what it would otherwise make when a script first reads an object, which is no change:
// built-in methods, a function's prototype, an error's stack and the order of keys.
func settle(o *goja.Object, k *kind) {
	switch k.name {
	case "arrayObject", "typedArrayObject", "stringObject", "proxyObject", "objectGoReflect":
	default:
		if k.readable {
			o.GetOwnPropertyNames()
			o.Symbols()
			o.Prototype()
		}
	}
}

func (w *walker) field(f field, v visit) {
	at := unsafe.Add(mirror(v.object).self[1], f.offset)
	watchMemory := func(at unsafe.Pointer, size uintptr) {
		if v.depth > searched {
			w.add(memoryRecord(at, size), v.origin)
		}
	}
	switch f.role {
	case asMemory:
		watchMemory(at, f.size)
	case asLength:
		watchMemory(unsafe.Pointer(&(*property)(at).writable), 1)
	case asValue:
		w.value(*(*goja.Value)(at), v)
	case asObject:
		w.value(*(**goja.Object)(at), v)
	case asBuffer:
		w.value((*(**base)(at)).val, v)
	case asList:
		w.list((*[]goja.Value)(at), v)
	case asMap:
		w.orderedMap(*(**orderedMap)(at), v)
	case asScope:
		w.scope(*(**scope)(at), v)
	case asBytes:
		w.Size += len(*(*[]byte)(at))
		if v.depth > searched {
			w.add(bytesRecord((*[]byte)(at)), v.origin)
		}
	case asWeakMap:
		if v.depth == whole {
			w.weakMaps = append(w.weakMaps, weak.Make((*byte)(at)))
		}
	case asProxyHandler:
		watchMemory(at, f.size)
		if handler := self(v.object).Elem().FieldByName("handler"); !handler.IsNil() {
			if script := handler.Elem().Elem().Field(0); script.Type() == reflect.TypeFor[*goja.Object]() {
				w.value((*goja.Object)(script.UnsafePointer()), v)
			}
		}
	}
}
