package mcpclient

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
)

// library returns the resources and prompts that the listing says there are. It needs mu.
func (s *server) library() Library {
	library := Library{ReadResource: s.readResource, GetPrompt: s.getPrompt}
	if s.listing.HasResources {
		library.Resources = listOf(s, (*connection).listResources)
	}
	if s.listing.HasPrompts {
		library.Prompts = listOf(s, (*connection).listPrompts)
	}
	return library
}

func listOf[T any](s *server, list func(conn *connection, ctx context.Context, firstPage bool) ([]T, error)) func(context.Context) ([]T, error) {
	return func(ctx context.Context) (items []T, err error) {
		s := s.beginCall(ctx)
		if s == nil {
			return nil, errStopped
		}
		defer s.endCall()
		err = s.request(ctx, func(conn *connection, call *activeCall) (err error) {
			items, err = list(conn, call.ctx, false)
			return err
		})
		return items, err
	}
}

func (c *connection) listResources(ctx context.Context, firstPage bool) ([]Resource, error) {
	if c.info.Capabilities.Resources == nil {
		return nil, nil
	}
	resources, err := listAll[Resource](ctx, "resources", firstPage, func(ctx context.Context, page mcp.PaginatedRequest) error {
		_, err := c.client.ListResourcesByPage(ctx, mcp.ListResourcesRequest{PaginatedRequest: page})
		return err
	})
	if err != nil || firstPage && len(resources) > 0 {
		return resources, err
	}
	// A server with no templates may refuse the request in any way.
	templates, _ := listAll[Resource](ctx, "resourceTemplates", firstPage, func(ctx context.Context, page mcp.PaginatedRequest) error {
		_, err := c.client.ListResourceTemplatesByPage(ctx, mcp.ListResourceTemplatesRequest{PaginatedRequest: page})
		return err
	})
	return append(resources, templates...), nil
}

func (c *connection) listPrompts(ctx context.Context, firstPage bool) ([]Prompt, error) {
	if c.info.Capabilities.Prompts == nil {
		return nil, nil
	}
	return listAll[Prompt](ctx, "prompts", firstPage, func(ctx context.Context, page mcp.PaginatedRequest) error {
		_, err := c.client.ListPromptsByPage(ctx, mcp.ListPromptsRequest{PaginatedRequest: page})
		return err
	})
}

func (s *server) readResource(ctx context.Context, uri string) (tools.Result, error) {
	return s.fetch(ctx, func(ctx context.Context, conn *connection, meta *mcp.Meta) error {
		_, err := conn.client.ReadResource(ctx, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri, Meta: meta}})
		return err
	})
}

func (s *server) getPrompt(ctx context.Context, name string, arguments map[string]string) (tools.Result, error) {
	return s.fetch(ctx, func(ctx context.Context, conn *connection, meta *mcp.Meta) error {
		_, err := conn.client.GetPrompt(ctx, mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: arguments, Meta: meta}})
		return err
	})
}
