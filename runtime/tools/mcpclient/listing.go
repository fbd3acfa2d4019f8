package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// listing is what a server offers. It is also the cached form.
type listing struct {
	Protocol     string     `json:"protocol,omitempty"` // "" until the server has answered once
	Instructions string     `json:"instructions,omitempty"`
	Tools        []toolInfo `json:"tools,omitempty"`
	HasResources bool       `json:"has_resources,omitempty"`
	HasPrompts   bool       `json:"has_prompts,omitempty"`
	// Slow marks a server that kept a question waiting in vain.
	Slow bool `json:"slow,omitempty"`
}

type toolInfo struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	Annotations struct {
		ReadOnlyHint bool `json:"readOnlyHint,omitempty"`
	} `json:"annotations"`
}

// maxPages stops a server whose cursors never run out.
const maxPages = 1000

// listAll follows a list's pages; with firstPage, only to the first item. A field of the wrong type is left empty,
// and a list that the server does not know is an empty one.
func listAll[T any](ctx context.Context, key string, firstPage bool, send func(context.Context, mcp.PaginatedRequest) error) ([]T, error) {
	var items []T
	var cursor *mcp.Cursor // nil for the first page
	var first json.RawMessage
	seen := map[mcp.Cursor]bool{}
	for size := 0; len(seen) < maxPages; {
		raw, err := fetchPage(ctx, cursor, send)
		var page map[string]json.RawMessage
		_ = json.Unmarshal(raw, &page)
		// An empty cursor is a cursor. But some servers mean the end by it, and then refuse it or begin again.
		meantEnd := cursor != nil && *cursor == "" && (isRefusal(err) && ctx.Err() == nil || err == nil && bytes.Equal(page[key], first))
		if meantEnd || errors.Is(err, mcp.ErrMethodNotFound) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		if size += len(raw); size > maxMessage {
			return nil, fmt.Errorf("its list of %s is over the limit of %d MiB", key, maxMessage>>20)
		}
		if cursor == nil {
			first = page[key]
		}
		var more []T
		_ = json.Unmarshal(page[key], &more)
		items, cursor = append(items, more...), nil
		if json.Unmarshal(page["nextCursor"], &cursor) != nil || cursor == nil || seen[*cursor] || firstPage && len(items) > 0 {
			return items, nil
		}
		seen[*cursor] = true
	}
	return nil, fmt.Errorf("its list of %s is over the limit of %d pages", key, maxPages)
}

func fetchPage(ctx context.Context, cursor *mcp.Cursor, send func(context.Context, mcp.PaginatedRequest) error) (json.RawMessage, error) {
	var request mcp.PaginatedRequest
	if cursor != nil {
		if request.Params.Cursor = *cursor; *cursor == "" {
			ctx = context.WithValue(ctx, emptyCursorKey{}, true)
		}
	}
	return rawResult(ctx, func(ctx context.Context) error { return send(ctx, request) })
}

// isRefusal tells a server's own error from a failure to reach it.
func isRefusal(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code == http.StatusBadRequest
	}
	_, broken := errors.AsType[*transport.Error](err)
	return err != nil && !broken
}

func (c *connection) listTools(ctx context.Context) ([]toolInfo, error) {
	offers := c.info.Capabilities
	list, err := listAll[toolInfo](ctx, "tools", false, func(ctx context.Context, page mcp.PaginatedRequest) error {
		_, err := c.client.ListToolsByPage(ctx, mcp.ListToolsRequest{PaginatedRequest: page})
		return err
	})
	if err != nil && offers.Tools == nil && (offers.Resources != nil || offers.Prompts != nil) {
		return nil, nil // it was worth asking, since some servers forget to declare their tools
	}
	return slices.DeleteFunc(list, func(tool toolInfo) bool {
		if definition := c.mirroredDefinition(tool); definition != nil {
			if err := mcp.ValidateParamHeaderAnnotations(definition); err != nil {
				slog.Warn("an MCP tool is left out", "server", c.server.Name, "tool", tool.Name, "error", err)
				return true
			}
		}
		return tool.Name == ""
	}), err
}

// list asks the server for everything at once. Only its tools are essential.
func (c *connection) list(ctx context.Context) (listing, error) {
	offered := listing{Protocol: c.info.ProtocolVersion, Instructions: c.info.Instructions}
	extras, cancel := context.WithTimeout(ctx, c.server.Timeout/6)
	defer cancel()
	hasResources, hasPrompts := make(chan bool, 1), make(chan bool, 1)
	go func() {
		resources, err := c.listResources(extras, true)
		hasResources <- len(resources) > 0 || err != nil
	}()
	go func() {
		prompts, err := c.listPrompts(extras, true)
		hasPrompts <- len(prompts) > 0 || err != nil
	}()
	var err error
	if offered.Tools, err = c.listTools(ctx); err != nil {
		return listing{}, err
	}
	offered.HasResources, offered.HasPrompts = <-hasResources, <-hasPrompts
	return offered, nil
}
