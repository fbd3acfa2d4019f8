package language

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// lastMatchProperties would need a hook in exec, which takes every regular expression off goja's fast paths.
var lastMatchProperties = [...]string{
	"$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9", "$_", "$&", "$+", "$`", "$'",
	"input", "lastMatch", "lastParen", "leftContext", "rightContext",
}

func (b builtins) installRegExp() {
	class, prototype := b.global("RegExp"), b.prototype("RegExp")
	getter := invoke(direct(prototype.Get("__lookupGetter__")), prototype, b.rt.ToValue("source"))
	_ = prototype.DefineAccessorProperty("source", b.function("get source", source(direct(getter))), nil, goja.FLAG_TRUE, goja.FLAG_FALSE)
	b.replace(prototype, "toString", func(native) native {
		return func(c goja.FunctionCall) goja.Value {
			regexp := c.This.ToObject(b.rt)
			return b.rt.ToValue("/" + orUndefined(regexp.Get("source")).String() + "/" + orUndefined(regexp.Get("flags")).String())
		}
	})
	refuse := b.function("get", func(goja.FunctionCall) goja.Value {
		panic(b.rt.NewTypeError("RegExp.$1, RegExp.lastMatch and their like are not available in this sandbox: use the array that match or exec returns"))
	})
	for _, name := range lastMatchProperties {
		_ = class.DefineAccessorProperty(name, refuse, nil, goja.FLAG_TRUE, goja.FLAG_FALSE)
	}

	var proxy *goja.Object
	proxy = b.intercept("RegExp", &goja.ProxyTrapConfig{
		Construct: func(_ *goja.Object, args []goja.Value, newTarget *goja.Object) *goja.Object {
			return b.newRegExp(class, newTarget, goja.FunctionCall{Arguments: args})
		},
		Apply: func(_ *goja.Object, _ goja.Value, args []goja.Value) goja.Value {
			c := goja.FunctionCall{Arguments: args}
			if regexp := asRegExp(c.Argument(0)); regexp != nil && goja.IsUndefined(c.Argument(1)) && proxy.SameAs(regexp.Get("constructor")) {
				return regexp
			}
			return b.newRegExp(class, class, c)
		},
	})
	// split compiles its pattern anew on every call, unless the species is goja's own class.
	species := b.function("get [Symbol.species]", func(c goja.FunctionCall) goja.Value {
		if proxy.SameAs(c.This) {
			return class
		}
		return c.This
	})
	_ = class.DefineAccessorPropertySymbol(goja.SymSpecies, species, nil, goja.FLAG_TRUE, goja.FLAG_FALSE)

	// These compile a pattern that is given as a string, without the constructor.
	for _, name := range [...]string{"match", "matchAll", "search"} {
		b.replace(b.prototype("String"), name, func(original native) native {
			return func(c goja.FunctionCall) goja.Value {
				if pattern, ok := c.Argument(0).(goja.String); ok {
					return invoke(original, c.This, b.pattern(pattern, ""))
				}
				return original(c)
			}
		})
	}
}

func asRegExp(value goja.Value) *goja.Object {
	if object, ok := value.(*goja.Object); ok && object.ClassName() == "RegExp" {
		return object
	}
	return nil
}

func (b builtins) newRegExp(class, newTarget *goja.Object, c goja.FunctionCall) *goja.Object {
	pattern, flags := c.Argument(0), c.Argument(1)
	if regexp, ok := pattern.(*goja.Object); ok && (asRegExp(regexp) != nil || orUndefined(regexp.GetSymbol(goja.SymMatch)).ToBoolean()) {
		if pattern = orUndefined(regexp.Get("source")); goja.IsUndefined(flags) {
			flags = orUndefined(regexp.Get("flags"))
		}
	}
	var letters string
	if !goja.IsUndefined(flags) {
		letters = flags.ToString().String()
	}
	if hasNewFlag(letters) {
		return invoke(direct(b.library("regexp", regexpHelper)), goja.Undefined(), pattern, b.rt.ToValue(letters)).ToObject(b.rt)
	}
	if text, ok := pattern.ToString().(goja.String); ok {
		pattern = b.pattern(text, letters)
	}
	return construct(class, newTarget, pattern, b.rt.ToValue(letters))
}

// hasNewFlag reports whether the flags hold one that goja lacks and the Node layer supplies.
func hasNewFlag(flags string) bool { return strings.ContainsAny(flags, "dv") }

// pattern returns what goja must compile for the text.
func (b builtins) pattern(text goja.String, flags string) goja.Value {
	if problem := patternError(text.String(), flags); problem != "" {
		throw(b.rt, "SyntaxError", "%s", problem)
	}
	if guarded, changed := guardSurrogates(unitsOf(text), flags); changed {
		return b.rt.ToValue(guarded)
	}
	return text
}

func unitsOf(text goja.String) []uint16 {
	units := make([]uint16, text.Length())
	for i := range units {
		units[i] = text.CharAt(i)
	}
	return units
}

// source wraps the getter, to give the pattern as it was written.
func source(original native) native {
	return func(c goja.FunctionCall) goja.Value {
		text := original(c).(goja.String)
		units, guarded := unguardedPattern(text.String())
		if !guarded {
			units = unitsOf(text)
		}
		return goja.StringFromUTF16(escapeSlashes(units))
	}
}

// escapeSlashes writes slashes as V8 does: with a backslash outside classes. goja writes \u002f.
func escapeSlashes(pattern []uint16) (escaped []uint16) {
	gojaSlash := []uint16{'\\', 'u', '0', '0', '2', 'f'}
	for inClass := false; len(pattern) > 0; {
		atom, size := pattern[:1], 1
		if len(pattern) >= len(gojaSlash) && slices.Equal(pattern[:len(gojaSlash)], gojaSlash) {
			atom, size = []uint16{'/'}, len(gojaSlash)
		} else if pattern[0] == '\\' && len(pattern) > 1 {
			atom, size = pattern[:2], 2
		}
		if atom[0] == '/' && !inClass {
			escaped = append(escaped, '\\')
		}
		inClass = atom[0] == '[' || inClass && atom[0] != ']'
		escaped, pattern = append(escaped, atom...), pattern[size:]
	}
	return escaped
}
