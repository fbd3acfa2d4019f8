package node

import (
	"fmt"
	"strings"
)

// workaround says what to do without one of Node's modules that is not here.
func workaround(module string) string {
	switch module, _, _ = strings.Cut(module, "/"); module {
	case "http", "https", "http2", "net", "tls", "dgram", "dns":
		return "use fetch()"
	case "child_process":
		return "run programs with a tool, such as tools.command.run({command, args}), if there is one"
	case "stream":
		return "use stream and stream/promises"
	case "tty":
		return "a script has no terminal; print with console"
	case "worker_threads", "cluster":
		return "do the work in this script; tool calls overlap under Promise.all"
	case "vm":
		return "use eval() or new Function()"
	case "v8":
		return "use structuredClone() or JSON"
	case "test":
		return "call assert directly"
	case "async_hooks", "diagnostics_channel", "domain", "inspector", "repl", "trace_events", "sqlite":
		return "use plain JavaScript"
	}
	return ""
}

// checkModule returns a module's name without its prefix, or says why it cannot be had.
func checkModule(specifier string) (string, error) {
	name, builtin := Builtin(specifier)
	switch {
	case hasWord(modules, name):
		return name, nil
	case builtin && workaround(name) != "":
		return "", fmt.Errorf("the module '%s' is not available in this sandbox: %s", specifier, workaround(name))
	}
	return "", fmt.Errorf("Cannot find module '%s': this sandbox has no npm packages. Use plain JavaScript, fetch, tools, or: %s", //nolint:staticcheck // Node's words
		specifier, strings.ReplaceAll(modules, " ", ", "))
}

// Advice returns what to add to the message of an uncaught error, if it is about something that is not here.
// goja's ReferenceError has the missing name only in its message.
func Advice(message string) string {
	name, found := strings.CutPrefix(message, "ReferenceError: ")
	name, missing := strings.CutSuffix(name, " is not defined")
	var advice string
	switch {
	case !found || !missing:
		return ""
	case hasWord(modules, name):
		advice = fmt.Sprintf("add const %s = require('%s')", name, name)
	case strings.HasSuffix(name, "Stream"):
		advice = "web streams are not available in this sandbox: use the stream module, or whole strings and Buffers"
	case hasWord("XMLHttpRequest WebSocket EventSource", name):
		advice = "use fetch()"
	case hasWord("window document navigator localStorage DOMParser", name):
		advice = "this is not a browser: read HTML with string methods and regular expressions"
	case hasWord("Worker MessageChannel BroadcastChannel SharedArrayBuffer Atomics", name):
		advice = "a script has one thread: use promises and ArrayBuffer"
	case name == "Temporal":
		advice = "use Date and Intl.DateTimeFormat"
	default:
		return ""
	}
	return " (" + advice + ")"
}
