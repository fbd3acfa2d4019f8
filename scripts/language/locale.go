package language

import (
	"errors"
	"strings"

	"github.com/dop251/goja"

	"mcp-agent/scripts/intl"
)

func (b builtins) installLocales() {
	const file = "intl-core"
	for _, class := range [...]string{"Date", "Number", "BigInt", "Array"} {
		b.fromLibrary(b.prototype(class), file, class, "toLocaleString")
	}
	b.fromLibrary(b.prototype("Date"), file, "Date", "toLocaleDateString", "toLocaleTimeString")
	b.fromLibrary(b.prototype("String"), file, "String", "toLocaleUpperCase", "toLocaleLowerCase")
	b.replace(b.prototype("String"), "localeCompare", b.localeCompare)
}

// localeCompare is all in Go, because a sort calls it for every comparison.
func (b builtins) localeCompare(native) native {
	var collator *intl.Formatter
	var lastTags, lastOptions string
	return func(c goja.FunctionCall) goja.Value {
		var tags, options string
		if locales := c.Argument(1); !goja.IsUndefined(locales) {
			tags = strings.ReplaceAll(locales.String(), ",", " ")
		}
		if object, ok := c.Argument(2).(*goja.Object); ok {
			encoded, err := object.MarshalJSON()
			check(err)
			options = string(encoded)
		}
		if collator == nil || tags != lastTags || options != lastOptions {
			made, err := intl.New("collator", tags, options)
			if failure, ok := errors.AsType[*intl.Error](err); ok {
				throw(b.rt, failure.Class, "%s", failure.Message)
			}
			collator, lastTags, lastOptions = made, tags, options
		}
		return b.rt.ToValue(collator.Compare(c.This.String(), c.Argument(0).String()))
	}
}
