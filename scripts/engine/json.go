package engine

import (
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"mcp-agent/scripts/language"
)

// FromJSON builds a value from outside, whose large integers become strings. Empty input is undefined.
func (vm *VM) FromJSON(data []byte) (value goja.Value, err error) {
	if thrown := vm.Runtime.Try(func() { value = vm.decode(data, language.ParseData) }); thrown != nil {
		return nil, vm.failure(thrown)
	}
	return value, nil
}

// ToJSON is JSON.stringify, except that undefined is null.
func (vm *VM) ToJSON(value goja.Value) ([]byte, error) {
	defer vm.meter.run(vm.meter.run(true)) // toJSON methods and getters are the script's
	data, err := vm.encode(value)
	return data, vm.failure(err)
}

// decode is FromJSON for native functions: it throws.
func (vm *VM) decode(data []byte, parse func(*goja.Runtime, string) goja.Value) goja.Value {
	if len(data) == 0 {
		return goja.Undefined()
	}
	return parse(vm.Runtime, string(data))
}

// encode is ToJSON for native functions: its error is goja's, ready to be thrown again.
func (vm *VM) encode(value goja.Value) ([]byte, error) {
	if value == nil || goja.IsUndefined(value) || goja.IsNull(value) {
		return []byte("null"), nil
	}
	// Most arguments are plain, and wrapping one would make its whole class in a fresh VM.
	if goja.IsNumber(value) && !goja.IsNaN(value) && !goja.IsInfinity(value) {
		return []byte(value.String()), nil
	}
	if goja.IsString(value) {
		if text := value.String(); !strings.ContainsFunc(text, needsEscape) {
			return []byte(`"` + text + `"`), nil
		}
	}
	return value.ToObject(vm.Runtime).MarshalJSON()
}

// needsEscape includes the replacement character, which may stand for half of a surrogate pair.
func needsEscape(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError }
