package main

import (
	"net/http"
	"sync/atomic"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestOutsideServersStartAtAScriptsFirstToolCall(t *testing.T) {
	var requests atomic.Int32
	weather := weatherHandler()
	address := outsideServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		weather.ServeHTTP(w, r)
	}))
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": "[[mcp.servers]]\nname = 'w'\nendpoint = '" + address + "'"})
	f.Output("js", "-e", "await new Promise((done) => setTimeout(done, 200)) // tools.w.today() in ./other.js")
	mustEqual(t, "requests from a script that only names tools", requests.Load(), 0)

	const unnamed = "const { w } = globalThis['too' + 'ls']; console.log(...await Promise.all([w.today({ city: 'A' }), w.today({ city: 'B' })]))"
	mustEqual(t, "the answers", f.Output("js", "-e", unnamed), "Rain in A Rain in B")
}
