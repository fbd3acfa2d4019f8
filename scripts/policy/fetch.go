package policy

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/system"
)

// fetch outlives its worker, so that a repeat of the run finds the answer, unless the script aborts it.
func fetch(call context.Context, job run.Job, network http.RoundTripper, args []byte) ([]byte, error) {
	var method string
	_ = json.Unmarshal(args, &[]any{&method}) // Fetch reports bad arguments
	acts := method != http.MethodGet && method != http.MethodHead
	return job.Record(args, acts, func(ctx context.Context) ([]byte, error) {
		ctx, abort := context.WithCancelCause(guard.WithShare(ctx, guard.ShareOf(call)))
		defer abort(nil)
		defer context.AfterFunc(call, func() {
			if errors.Is(context.Cause(call), sandbox.ErrAborted) {
				abort(sandbox.ErrAborted)
			}
		})()
		return system.Fetch(ctx, network, args)
	})
}
