package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAbortedFetchDoesNotHoldItsRun(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(site.Close)
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": fmt.Sprintf(
		`on('webhook.x', () => fetch(%q, { signal: AbortSignal.timeout(50) }).catch((error) => error.name))`, site.URL)})
	f.Start()
	mustHold(t, string(f.WaitEvent(f.Post("x", "{}"), "done").Result), "TimeoutError")
}
