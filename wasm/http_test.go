package wasm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/engine"
)

func TestRecordLearnsWhetherARequestWasSent(t *testing.T) {
	dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dropping.Close()
	closed := fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	notGranted := fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	c := &call{plugin: &plugin{}}
	c.settings.Hosts = []string{dropping.Listener.Addr().String(), closed}
	for url, notSent := range map[string]bool{"http://" + closed: true, "http://" + notGranted: true, dropping.URL: false} {
		var recorded error
		c.job.Record = func(_ []byte, _ bool, do func(context.Context) ([]byte, error)) ([]byte, error) {
			_, recorded = do(t.Context())
			return nil, recorded
		}
		_, _ = c.fetch(t.Context(), engine.HTTPRequest{Method: http.MethodPost, URL: url})
		if recorded == nil || errors.Is(recorded, guard.ErrNotSent) != notSent {
			t.Errorf("%s: got %v, want an error for which ErrNotSent is %v", url, recorded, notSent)
		}
	}
}
