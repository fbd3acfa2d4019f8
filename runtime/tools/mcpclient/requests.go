package mcpclient

import (
	"context"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
)

// ListRoots offers a local program the folder that it starts in. One whose command line names a folder gets no roots, since
// servers take roots in place of such arguments. A remote server has no use for local paths.
func (c *connection) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	dir, err := c.server.workDir()
	namesFolder := func(argument string) bool { return isFolderIn(dir, argument) }
	if err != nil || c.server.Remote() || slices.ContainsFunc(c.server.Command[1:], namesFolder) {
		return &mcp.ListRootsResult{}, nil
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	return &mcp.ListRootsResult{Roots: []mcp.Root{{URI: uri.String(), Name: filepath.Base(dir)}}}, nil
}

func isFolderIn(dir, argument string) bool {
	if flag, value, ok := strings.Cut(argument, "="); ok && strings.HasPrefix(flag, "-") {
		argument = value
	}
	if argument != "" && !filepath.IsAbs(argument) {
		argument = filepath.Join(dir, argument)
	}
	return isFolder(argument)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Elicit puts a server's form to the person behind the call. With nobody to ask, it declines.
func (c *connection) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	result := &mcp.ElicitationResult{}
	result.Action = mcp.ElicitationResponseActionDecline
	call, ok := ctx.Value(activeCallKey{}).(*activeCall)
	if !ok {
		call = c.calls.soleAsker()
	}
	if call == nil || request.Params.RequestedSchema == nil {
		return result, nil
	}
	ask := tools.CallbacksOf(call.ctx).Elicit
	if ask == nil {
		return result, nil
	}
	if call.timeout.Stop() { // the person's time is not the server's
		defer call.timeout.Reset(c.server.InvokeTimeout)
	}
	schema, _ := json.Marshal(request.Params.RequestedSchema) // it came from JSON
	answer, err := ask(call.ctx, c.server.Name+": "+printable(request.Params.Message), schema)
	var values map[string]json.RawMessage
	switch {
	case err != nil:
		result.Action = mcp.ElicitationResponseActionCancel
	case json.Unmarshal(answer, &values) == nil && values != nil:
		result.Action, result.Content = mcp.ElicitationResponseActionAccept, withDefaults(values, schema)
	}
	return result, nil
}

// soleAsker guesses the call behind a question that names none: the oldest, provided that all calls in flight are of
// one conversation. Otherwise a question could reach the wrong person.
func (a *activeCalls) soleAsker() (oldest *activeCall) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, call := range a.byID {
		if oldest != nil && !sameConversation(tools.CallerOf(call.ctx), tools.CallerOf(oldest.ctx)) {
			return nil
		}
		if oldest == nil || call.id < oldest.id {
			oldest = call
		}
	}
	return oldest
}

func sameConversation(a, b tools.Caller) bool {
	return a.Terminal == b.Terminal && a.Chat == b.Chat && a.Session == b.Session && a.Guest == b.Guest
}

func withDefaults(values map[string]json.RawMessage, schema json.RawMessage) map[string]json.RawMessage {
	var form struct {
		Properties map[string]struct{ Default json.RawMessage }
	}
	_ = json.Unmarshal(schema, &form)
	for name, field := range form.Properties {
		if values[name] == nil && field.Default != nil {
			values[name] = field.Default
		}
	}
	return values
}
