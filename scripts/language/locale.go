package language

import (
	"errors"
	"strings"

	"github.com/dop251/goja"

	"mcp-agent/scripts/intl"
)

// LocaleCompare is String.prototype.localeCompare. It is all in Go, because a sort calls it for every comparison.
func LocaleCompare(rt *goja.Runtime, _ goja.Value) native {
	var collator *intl.Formatter
	var lastTags, lastOptions string
	return func(c goja.FunctionCall) goja.Value {
		var tags, options string
		if locales := c.Argument(1); !goja.IsUndefined(locales) {
			tags = strings.ReplaceAll(locales.String(), ",", " ")
		}
		if object, ok := c.Argument(2).(*goja.Object); ok {
			encoded, err := object.MarshalJSON()
			if options = string(encoded); err != nil {
				panic(err)
			}
		}
		if collator == nil || tags != lastTags || options != lastOptions {
			made, err := intl.New("collator", tags, options)
			if failure, ok := errors.AsType[*intl.Error](err); ok {
				throw(rt, failure.Class, "%s", failure.Message)
			}
			collator, lastTags, lastOptions = made, tags, options
		}
		return rt.ToValue(collator.Compare(c.This.String(), c.Argument(0).String()))
	}
}

// WithZoneName makes Date's toString or toTimeString end in the zone's full name, as in Node.
func WithZoneName(rt *goja.Runtime, original goja.Value) native {
	return func(c goja.FunctionCall) goja.Value {
		text := direct(original)(c)
		if before, _, found := strings.Cut(text.String(), " ("); found {
			return rt.ToValue(before + " (" + intl.LocalZoneName(c.This.ToInteger()) + ")")
		}
		return text
	}
}
