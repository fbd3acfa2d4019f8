package snapshot

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"
	"weak"

	"github.com/dop251/goja"
	"github.com/dop251/goja/unistring"
)

// goja's API shows neither a closure's variables nor private fields, and reads a property far too slowly to compare
// thousands after each run. So this package reads, and never writes, goja's own structures through the mirrors below.
// Each is checked against the real type before it is used, and a version of goja that differs gets no snapshots.

// object mirrors goja.Object.
type object struct {
	self        [2]unsafe.Pointer // an interface: its type, and a pointer to a struct that begins with base
	_           unsafe.Pointer
	weakMapRefs *weakEntries
}

// base mirrors goja's baseObject.
type base struct {
	_               string
	val, prototype  *goja.Object
	extensible      bool
	values          map[unistring.String]goja.Value
	propNames       []unistring.String
	_, _            int
	symValues       *orderedMap
	privateElements map[unsafe.Pointer]*privateElements
}

// dynamic mirrors goja's dynamicObject, the one kind that does not begin with base.
type dynamic struct {
	_         unsafe.Pointer
	prototype *goja.Object
}

// property mirrors goja's valueProperty, which stands in a table for an accessor or a value with attributes.
type property struct {
	value                                        goja.Value
	writable, configurable, enumerable, accessor bool
	getterFunc, setterFunc                       *goja.Object
}

type privateElements struct {
	_      []goja.Value
	fields []goja.Value
}

// scope mirrors goja's stash: the variables of a function or block that closures have captured.
type scope struct {
	values []goja.Value
	_      []goja.Value
	names  map[unistring.String]uint32 // only where eval or with may look a name up
	obj    *goja.Object
	outer  *scope
}

type orderedMap struct {
	_, _      unsafe.Pointer
	iterFirst *mapEntry
}

type mapEntry struct {
	key, value goja.Value
	_          unsafe.Pointer
	iterNext   *mapEntry
}

// weakEntries are what WeakMaps hold under one key, which goja keeps with the key. The collector removes entries.
type weakEntries struct {
	m map[weakMap]*weakEntry
	sync.Mutex
}

// weakMap identifies a WeakMap or a WeakSet.
type weakMap = weak.Pointer[byte]

type weakEntry struct{ value goja.Value }

// script has the fields of every function that is written in JavaScript.
var script = []string{"stash"}

// stateFields lists the kinds of object whose whole state can be read, each with the fields that hold it beyond base.
// Generators and iterators are not among them.
var stateFields = map[string][]string{
	"baseObject": nil, "guardedObject": nil, "templatedObject": nil, "templatedArrayObject": nil, "errorObject": nil,
	"primitiveValueObject": nil, "stringObject": nil, "dynamicObject": nil,
	"objectGoReflect": nil, // the Node layer's handles

	"nativeFuncObject": nil, "templatedFuncObject": nil, "wrappedFuncObject": nil, "iteratorNextFunction": nil,
	"boundFuncObject": {"wrapped"},
	"funcObject":      script, "asyncFuncObject": script, "generatorFuncObject": script, "classFuncObject": script,
	"arrowFuncObject": script, "asyncArrowFuncObject": script,
	"methodFuncObject": {"stash", "homeObject"}, "asyncMethodFuncObject": {"stash", "homeObject"},
	"generatorMethodFuncObject": {"stash", "homeObject"},

	"arrayObject": {"values", "length", "lengthProp"}, "mapObject": {"m"}, "setObject": {"m"},
	"weakMapObject": {"m"}, "weakSetObject": {"s"},
	"dateObject": {"msec"}, "regexpObject": {"pattern"}, "Promise": {"result"}, "proxyObject": {"target", "handler"},
	"arrayBufferObject": {"data"}, "typedArrayObject": {"viewedArrayBuf"}, "dataViewObject": {"viewedArrayBuf"},
}

// kind is what is known of one of goja's types of object.
type kind struct {
	name string
	// readable is set for those of stateFields, and hasBase if its properties can be read at least.
	readable, hasBase bool
	fields            []field
	// source is where a function that is written in JavaScript has its text, and otherwise 0.
	source uintptr
}

type field struct {
	offset, size uintptr
	role         role
}

// role says how a field is read.
type role int

const (
	asMemory role = iota // a number, or a pointer to what never changes
	asValue
	asObject
	asList
	asBytes
	asScope
	asMap
	asLength
	asBuffer
	asProxyHandler
	asWeakMap
)

// roles has the role of each type of field, and the mirror that it must match.
var roles = map[string]struct {
	role   role
	mirror any
}{
	"uint32": {asMemory, nil}, "int64": {asMemory, nil}, "*goja.regexpPattern": {asMemory, nil},
	"goja.Value": {asValue, nil}, "*goja.Object": {asObject, nil}, "[]goja.Value": {asList, nil}, "[]uint8": {asBytes, nil},
	"*goja.stash": {asScope, &scope{}}, "*goja.orderedMap": {asMap, &orderedMap{}}, "goja.valueProperty": {asLength, property{}},
	"*goja.arrayBufferObject": {asBuffer, &base{}}, "goja.proxyHandler": {asProxyHandler, nil},
	"goja.weakMap": {asWeakMap, nil},
}

var (
	kinds sync.Map // of each reflect.Type, its *kind

	// propertyType is that of a goja.Value which points to a property.
	propertyType = sync.OnceValue(func() reflect.Type {
		length, _ := selfType(goja.New().NewArray()).FieldByName("lengthProp")
		return reflect.PointerTo(length.Type)
	})

	// checkLayout says whether this version of goja can be read at all.
	checkLayout = sync.OnceValue(func() error {
		rt := goja.New()
		if !mirrors(reflect.TypeFor[object](), reflect.TypeFor[goja.Object]()) || !kindOf(rt.NewObject()).readable || !kindOf(rt.NewArray()).readable {
			return errors.New("this build's version of goja lays objects out in an unknown way")
		}
		return nil
	})
)

func self(o *goja.Object) reflect.Value { return reflect.ValueOf(o).Elem().Field(0).Elem() }

func selfType(o *goja.Object) reflect.Type { return self(o).Type().Elem() }

func mirror(o *goja.Object) *object { return (*object)(unsafe.Pointer(o)) }

func kindOf(o *goja.Object) *kind {
	actual := selfType(o)
	if known, found := kinds.Load(actual); found {
		return known.(*kind)
	}
	k := &kind{name: actual.Name(), hasBase: beginsWithBase(actual)}
	names, listed := stateFields[k.name]
	k.readable = listed && (k.hasBase || k.name == "dynamicObject" && mirrors(reflect.TypeFor[dynamic](), actual))
	for _, name := range names {
		offset, fieldType := locate(actual, name)
		how, known := roles[fmt.Sprint(fieldType)]
		if !known || how.mirror != nil && !mirrors(reflect.TypeOf(how.mirror), fieldType) {
			k.readable = false
			continue
		}
		k.fields = append(k.fields, field{offset, fieldType.Size(), how.role})
		if how.role == asScope {
			k.source, fieldType = locate(actual, "src")
			k.readable = k.readable && fieldType == reflect.TypeFor[string]()
		}
	}
	if !k.readable {
		k.fields, k.source = nil, 0
	}
	kinds.Store(actual, k)
	return k
}

// fieldOf reads an object's first field of some role, or gives zero.
func fieldOf[T any](value goja.Value, wanted role) (content T) {
	o := value.(*goja.Object)
	for _, f := range kindOf(o).fields {
		if f.role == wanted {
			return *(*T)(unsafe.Add(mirror(o).self[1], f.offset))
		}
	}
	return content
}

func beginsWithBase(actual reflect.Type) bool {
	for actual.Kind() == reflect.Struct && actual.Name() != "baseObject" && actual.NumField() > 0 {
		actual = actual.Field(0).Type
	}
	return mirrors(reflect.TypeFor[base](), actual)
}

// locate finds a field, in embedded structs too. The type is nil if there is none.
func locate(in reflect.Type, name string) (offset uintptr, fieldType reflect.Type) {
	found, exists := in.FieldByName(name)
	if !exists {
		return 0, nil
	}
	for _, index := range found.Index {
		if in.Kind() != reflect.Struct {
			return 0, nil
		}
		offset += in.Field(index).Offset
		in = in.Field(index).Type
	}
	return offset, in
}

// mirrors reports whether memory of the actual type can be read as the mirror.
func mirrors(mirror, actual reflect.Type) bool {
	return matches(mirror, actual, map[reflect.Type]bool{})
}

func matches(mirror, actual reflect.Type, entered map[reflect.Type]bool) bool {
	switch {
	case actual == nil:
		return false
	case mirror == actual || entered[mirror]:
		return true
	case mirror.Kind() == reflect.UnsafePointer || mirror.Kind() == reflect.Array:
		return mirror.Size() == actual.Size()
	case mirror.Kind() != actual.Kind():
		return false
	case mirror.Kind() == reflect.Map:
		return mirror.Key().Size() == actual.Key().Size() && matches(mirror.Elem(), actual.Elem(), entered)
	case mirror.Kind() == reflect.Pointer:
		return matches(mirror.Elem(), actual.Elem(), entered)
	case mirror.Kind() != reflect.Struct:
		return false
	}
	entered[mirror] = true
	for wanted := range mirror.Fields() {
		offset, fieldType := locate(actual, wanted.Name)
		if wanted.Name != "_" && (offset != wanted.Offset || !matches(wanted.Type, fieldType, entered)) {
			return false
		}
	}
	return true
}

// asProperty returns nil for a value that stands for itself.
func asProperty(value goja.Value) *property {
	if reflect.TypeOf(value) != propertyType() {
		return nil
	}
	return (*property)(reflect.ValueOf(value).UnsafePointer())
}

// same is Object.is, for the contents of tables and variables too, which may be nil or properties.
func same(a, b goja.Value) bool {
	return *(*[2]unsafe.Pointer)(unsafe.Pointer(&a)) == *(*[2]unsafe.Pointer)(unsafe.Pointer(&b)) || a != nil && b != nil && a.SameAs(b)
}

// intrinsics returns the table in which a runtime keeps the built-in objects that it has made: its memory and the objects.
func intrinsics(rt *goja.Runtime) (memory []byte, objects []*goja.Object) {
	table := reflect.ValueOf(rt).Elem().FieldByName("global")
	for _, entry := range table.Fields() {
		if entry.Type() == reflect.TypeFor[*goja.Object]() && !entry.IsNil() {
			objects = append(objects, (*goja.Object)(entry.UnsafePointer()))
		}
	}
	return unsafe.Slice((*byte)(table.Addr().UnsafePointer()), table.Type().Size()), objects
}
