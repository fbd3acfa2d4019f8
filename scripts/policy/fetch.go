package policy

import (
	"context"
	"encoding/json"
	"net/http"

	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/scripts/system"
)

// fetch reaches any host, since the owner wrote the call.
func fetch(job inbox.Job, args []byte) ([]byte, error) {
	var method string
	_ = json.Unmarshal(args, &[]any{&method}) // Fetch reports bad arguments
	acts := method != http.MethodGet && method != http.MethodHead
	return job.Record(args, acts, func(ctx context.Context) ([]byte, error) {
		return system.Fetch(ctx, guard.Network{Private: true}, args)
	})
}
