// Package node is the part of Node.js that scripts get: modules and globals written in JavaScript under lib,
// and the Go functions that they rest on.
package node

import (
	"embed"
	"strings"
)

//go:embed lib/*.js
var library embed.FS

// Source returns the text of lib/FILE.js, a CommonJS module. It may require its neighbours, and "./native".
func Source(file string) (string, error) {
	text, err := library.ReadFile("lib/" + file + ".js")
	return string(text), err
}

// Export names a value in the library. An empty Export is the whole file's.
type Export struct{ File, Export string }

// Global says where a global comes from.
func Global(name string) (Export, bool) {
	switch name {
	case "process":
		return Export{"process", ""}, true
	case "crypto":
		return Export{"webcrypto", ""}, true
	case "Intl":
		return Export{"intl", ""}, true
	}
	file := globalFile(name)
	return Export{file, name}, file != ""
}

func globalFile(name string) string {
	switch name {
	case "require", "module", "exports", "__filename", "__dirname", "__link":
		return "require"
	case "setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "clearImmediate", "queueMicrotask":
		return "timers"
	case "Buffer":
		return "buffer"
	case "TextEncoder", "TextDecoder", "atob", "btoa":
		return "text"
	case "URL":
		return "url-class"
	case "URLSearchParams":
		return "search-params"
	case "fetch", "Request", "Response":
		return "fetch"
	case "Headers":
		return "headers"
	case "Blob", "File", "FormData":
		return "blob"
	case "AbortController", "AbortSignal", "Event", "CustomEvent", "EventTarget":
		return "event-target"
	case "ReadableStream", "ReadableStreamDefaultReader", "ReadableStreamDefaultController":
		return "web-readable"
	case "WritableStream", "WritableStreamDefaultWriter", "WritableStreamDefaultController":
		return "web-writable"
	case "TransformStream", "TextEncoderStream", "TextDecoderStream", "CompressionStream", "DecompressionStream":
		return "web-transform"
	case "CountQueuingStrategy", "ByteLengthQueuingStrategy":
		return "web-queue"
	case "SharedArrayBuffer", "Atomics":
		return "atomics"
	case "MessageChannel", "MessagePort", "MessageEvent":
		return "message-channel"
	case "CryptoKey":
		return "webcrypto-keys"
	case "DOMException":
		return "errors"
	case "structuredClone":
		return "clone"
	case "performance":
		return "perf_hooks"
	case "WebAssembly":
		return "webassembly"
	case "__regexp":
		return "regexp"
	case "WeakRef", "FinalizationRegistry", "__asGenerator", "__asGeneratorFunction":
		return "language"
	}
	return ""
}

// modules are those that scripts can require.
const modules = "assert assert/strict async_hooks buffer console constants crypto diagnostics_channel events fs fs/promises http https module os " +
	"path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises stream stream/consumers stream/promises " +
	"stream/web string_decoder timers timers/promises url util util/types wasi zlib"

// Builtin reports whether a specifier names one of Node's modules, present here or not, and drops its prefix.
func Builtin(specifier string) (name string, ok bool) {
	name, prefixed := strings.CutPrefix(specifier, "node:")
	// Packages have the names that Node has only with the prefix, and such paths as domain/lib.
	lacking := workaround(name) != "" && name != "test" && name != "sqlite" && (!strings.Contains(name, "/") || strings.HasSuffix(name, "/promises"))
	return name, prefixed || hasWord(modules, name) || lacking
}

// builtinName is Builtin for require. It is empty for any other specifier.
func builtinName(specifier string) string {
	if name, ok := Builtin(specifier); ok {
		return name
	}
	return ""
}

func hasWord(list, word string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }
