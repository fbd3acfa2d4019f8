package language

import "github.com/dop251/goja"

// Library returns what a file of the Node layer exports under a name. It loads the file on first use.
type Library func(file, name string) goja.Value

// Support is what this package adds to one runtime.
type Support struct {
	rt       *goja.Runtime
	programs []*Sites
	overflow *goja.Object // the latest
}

// Install replaces the built-ins of a new runtime that are missing, wrong or slow. It must come before any script.
func Install(rt *goja.Runtime, library Library) *Support {
	s, b := &Support{rt: rt}, builtins{rt, library}
	rt.SetMaxCallStackSize(gojaCallDepth)
	b.installArrays()
	b.installKeys()
	b.installMath()
	b.installDate()
	b.installRegExp()
	b.installLocales()
	b.replace(b.global("JSON"), "parse", b.jsonParse)
	b.replace(b.prototype("Promise"), "then", s.rewordingThen)
	b.fromLibrary(b.global("Error"), "language", "Error", "captureStackTrace")
	return s
}

type builtins struct {
	rt      *goja.Runtime
	library Library
}

func (b builtins) global(name string) *goja.Object {
	return b.rt.GlobalObject().Get(name).(*goja.Object)
}

func (b builtins) prototype(class string) *goja.Object {
	return b.global(class).Get("prototype").(*goja.Object)
}

// Defining a property cannot fail below, since no script has yet run that could have frozen its object.

func (b builtins) function(name string, body native) *goja.Object {
	function := b.rt.ToValue(body).(*goja.Object)
	_ = function.DefineDataProperty("name", b.rt.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	return function
}

// define sets a property that is not enumerable, as built-in ones are not.
func define(holder *goja.Object, name string, value goja.Value) {
	_ = holder.DefineDataProperty(name, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE)
}

// replace swaps a method for the one that wrap makes from it.
func (b builtins) replace(holder *goja.Object, name string, wrap func(original native) native) {
	original := holder.Get(name).(*goja.Object)
	method := b.function(name, wrap(direct(original)))
	_ = method.DefineDataProperty("length", original.Get("length"), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	define(holder, name, method)
}

// fromLibrary sets methods that a file exports under their class's name, as in {Array: {fromAsync}}.
func (b builtins) fromLibrary(holder *goja.Object, file, class string, names ...string) {
	for _, name := range names {
		define(holder, name, b.function(name, func(c goja.FunctionCall) goja.Value {
			return direct(b.library(file, class).ToObject(b.rt).Get(name))(c)
		}))
	}
}

// intercept puts a proxy in the place of a global class, and returns it. That is the one way to see every call of
// the constructor, under any name and from subclasses, and to leave its instances as goja makes them.
func (b builtins) intercept(class string, traps *goja.ProxyTrapConfig) *goja.Object {
	proxy := b.rt.ToValue(b.rt.NewProxy(b.global(class), traps)).(*goja.Object)
	hasInstance := b.function("[Symbol.hasInstance]", b.hasInstance) // goja's instanceof refuses a proxy
	_ = b.global(class).DefineDataPropertySymbol(goja.SymHasInstance, hasInstance, goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	define(b.prototype(class), "constructor", proxy)
	define(b.rt.GlobalObject(), class, proxy)
	return proxy
}

func (b builtins) hasInstance(c goja.FunctionCall) goja.Value {
	wanted := c.This.ToObject(b.rt).Get("prototype")
	for object, _ := c.Argument(0).(*goja.Object); object != nil; {
		if object = object.Prototype(); object != nil && object.SameAs(wanted) {
			return b.rt.ToValue(true)
		}
	}
	return b.rt.ToValue(false)
}
