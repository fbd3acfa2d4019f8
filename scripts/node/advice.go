package node

import (
	"fmt"
	"strings"
)

// workaround says what to do without one of Node's modules that is not here.
func workaround(module string) string {
	switch module, _, _ = strings.Cut(module, "/"); module {
	case "http2", "net", "tls", "dgram", "dns":
		return "a script has no sockets; use fetch(), http or https"
	case "child_process":
		return "run programs with a tool, such as tools.command.run({command, args}), if there is one"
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
	case "domain", "inspector", "repl", "trace_events", "sqlite":
		return "use plain JavaScript"
	}
	return ""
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
	case hasWord("XMLHttpRequest WebSocket EventSource", name):
		advice = "use fetch()"
	case hasWord("window document navigator localStorage DOMParser", name):
		advice = "this is not a browser: read HTML with an npm package, if there is one, or with string methods"
	case hasWord("Worker BroadcastChannel", name):
		advice = "a script has one thread: use promises"
	case name == "Temporal":
		advice = "use Date and Intl.DateTimeFormat"
	default:
		return ""
	}
	return " (" + advice + ")"
}
