package webassembly

import (
	"math"
	"math/big"

	"github.com/dop251/goja"
	"github.com/tetratelabs/wazero/api"
)

// valueTypes has the names that descriptors use for the types that JavaScript has values of.
var valueTypes = [...]struct {
	name      string
	valueType api.ValueType
}{
	{"i32", api.ValueTypeI32}, {"i64", api.ValueTypeI64}, {"f32", api.ValueTypeF32}, {"f64", api.ValueTypeF64},
	{"externref", api.ValueTypeExternref}, {"anyfunc", typeFuncref},
}

// crosses reports whether JavaScript has values of a type.
func crosses(valueType api.ValueType) bool {
	for _, known := range valueTypes {
		if known.valueType == valueType {
			return true
		}
	}
	return false
}

func isReference(valueType api.ValueType) bool {
	return valueType == api.ValueTypeExternref || valueType == typeFuncref
}

func (r *Realm) valueType(name string) api.ValueType {
	for _, known := range valueTypes {
		if known.name == name {
			return known.valueType
		}
	}
	panic(r.error("TypeError", "%q is none of i32, i64, f32, f64, externref and anyfunc", name))
}

func (r *Realm) cannotCross() *goja.Object {
	return r.error("TypeError", "a v128 or exnref value cannot pass between JavaScript and WebAssembly")
}

// toWasm converts a value that the owner is to get. It may run the script's code.
func (o *owner) toWasm(valueType api.ValueType, value goja.Value) uint64 {
	switch valueType {
	case api.ValueTypeI32:
		n := value.ToFloat()
		if !(math.Abs(n) < 1<<53) {
			if n = math.Mod(n, 1<<32); math.IsNaN(n) {
				return 0
			}
		}
		return uint64(uint32(int64(n)))
	case api.ValueTypeI64:
		if goja.IsBigInt(value) {
			if n := value.Export().(*big.Int); n.IsInt64() {
				return uint64(n.Int64())
			}
		}
		toInt64, _ := goja.AssertFunction(o.realm.library.Get("toInt64"))
		return uint64(must(toInt64(nil, value)).Export().(*big.Int).Int64())
	case api.ValueTypeF32:
		return api.EncodeF32(float32(value.ToFloat()))
	case api.ValueTypeF64:
		return api.EncodeF64(value.ToFloat())
	case api.ValueTypeExternref:
		return o.externref(value)
	case typeFuncref:
		return o.funcref(value)
	}
	panic(o.realm.cannotCross())
}

// orDefault is toWasm for an argument that may be left out.
func (o *owner) orDefault(valueType api.ValueType, value goja.Value) uint64 {
	if goja.IsUndefined(value) && valueType != api.ValueTypeExternref {
		return 0
	}
	return o.toWasm(valueType, value)
}

// toJS converts a value that comes from the owner.
func (o *owner) toJS(valueType api.ValueType, value uint64) goja.Value {
	rt := o.realm.rt
	switch {
	case valueType == api.ValueTypeI32:
		return rt.ToValue(int64(int32(value)))
	case valueType == api.ValueTypeI64:
		return rt.ToValue(big.NewInt(int64(value)))
	case valueType == api.ValueTypeF32:
		return rt.ToValue(float64(api.DecodeF32(value)))
	case valueType == api.ValueTypeF64:
		return rt.ToValue(api.DecodeF64(value))
	case !isReference(valueType):
		panic(o.realm.cannotCross())
	case value == 0:
		return goja.Null()
	case valueType == typeFuncref:
		return o.functionAt(value).object
	}
	return o.group.values[value]
}

// externref numbers a value, which then lasts as long as the group: wazero does not tell when a module lets go of it.
func (o *owner) externref(value goja.Value) uint64 {
	if goja.IsNull(value) {
		return 0
	}
	object, isObject := value.(*goja.Object)
	if id, known := o.group.ids[object]; known {
		return id
	}
	o.realm.lastID++
	if o.group.values[o.realm.lastID] = value; isObject {
		o.group.ids[object] = o.realm.lastID
	}
	return o.realm.lastID
}
