package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/tools"
)

// Resource is a resource that a server lists, or a template for its URIs.
type Resource struct {
	Server      string `json:"-"`
	URI         string `json:"uri"`
	URITemplate string `json:"uriTemplate"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (r Resource) String() string {
	return summary(cmp.Or(r.URI, r.URITemplate)+" ("+r.Name+")", r.Description)
}

// Prompt is a message template that a server offers.
type Prompt struct {
	Server      string `json:"-"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Arguments   []struct {
		Name     string `json:"name"`
		Required bool   `json:"required"`
	} `json:"arguments"`
}

func (p Prompt) String() string {
	var names []string
	for _, argument := range p.Arguments {
		if !argument.Required {
			argument.Name += "?"
		}
		names = append(names, argument.Name)
	}
	return summary(p.Name+"("+strings.Join(names, ", ")+")", p.Description)
}

func summary(head, description string) string {
	if description != "" {
		head += ": " + description
	}
	return printable(strings.Join(strings.Fields(head), " "))
}

// Resources lists every server's resources. It returns those that it could get, even with an error.
// The tool SERVER.read_resource reads one.
func (c *Clients) Resources(ctx context.Context) ([]Resource, error) {
	return gather(ctx, c.servers, func(l listing) bool { return l.HasResources }, (*connection).listResources)
}

// Prompts is Resources for prompts. The tool SERVER.get_prompt fills one in.
func (c *Clients) Prompts(ctx context.Context) ([]Prompt, error) {
	return gather(ctx, c.servers, func(l listing) bool { return l.HasPrompts }, (*connection).listPrompts)
}

type lister[T any] func(conn *connection, ctx context.Context, firstPage bool) ([]T, error)

func gather[T any](ctx context.Context, servers []*server, has func(listing) bool, list lister[T]) ([]T, error) {
	lists, errs := make([][]T, len(servers)), make([]error, len(servers))
	var group sync.WaitGroup
	for i, s := range servers {
		if has(s.currentListing()) {
			group.Go(func() { lists[i], errs[i] = listOf(ctx, s, list) })
		}
	}
	group.Wait()
	return slices.Concat(lists...), errors.Join(errs...)
}

func listOf[T any](ctx context.Context, s *server, list lister[T]) (items []T, err error) {
	err = s.request(ctx, func(conn *connection, call *activeCall) (err error) {
		items, err = list(conn, call.ctx, false)
		return err
	})
	return items, err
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
	resources = append(resources, templates...)
	for i := range resources {
		resources[i].Server = c.server.Name
	}
	return resources, nil
}

func (c *connection) listPrompts(ctx context.Context, firstPage bool) ([]Prompt, error) {
	if c.info.Capabilities.Prompts == nil {
		return nil, nil
	}
	prompts, err := listAll[Prompt](ctx, "prompts", firstPage, func(ctx context.Context, page mcp.PaginatedRequest) error {
		_, err := c.client.ListPromptsByPage(ctx, mcp.ListPromptsRequest{PaginatedRequest: page})
		return err
	})
	for i := range prompts {
		prompts[i].Server = c.server.Name
	}
	return prompts, err
}

// libraryTools give a model the server's resources and prompts, behind the gate like its tools. A tool of the
// server's own with the same name wins. It needs mu.
func (s *server) libraryTools() []tools.Tool {
	readOnly := mcp.WithReadOnlyHintAnnotation(true)
	var list []tools.Tool
	if s.listing.HasResources {
		list = append(list,
			tools.Define(mcp.NewTool("list_resources", readOnly, mcp.WithDescription("List this server's resources and URI templates.")),
				tools.Edits, listTool(s, (*connection).listResources)),
			tools.Define(mcp.NewTool("read_resource", readOnly, mcp.WithDescription("Read one of this server's resources."),
				mcp.WithString("uri", mcp.Required())), tools.Edits, s.readResource))
	}
	if s.listing.HasPrompts {
		list = append(list,
			tools.Define(mcp.NewTool("list_prompts", readOnly, mcp.WithDescription("List this server's prompts; ? marks an optional argument.")),
				tools.Edits, listTool(s, (*connection).listPrompts)),
			tools.Define(mcp.NewTool("get_prompt", readOnly, mcp.WithDescription("Get one of this server's prompts, filled in."),
				mcp.WithString("name", mcp.Required()), mcp.WithObject("arguments")), tools.Edits, s.getPrompt))
	}
	return list
}

func listTool[T fmt.Stringer](s *server, list lister[T]) func(context.Context, struct{}) (tools.Result, error) {
	return func(ctx context.Context, _ struct{}) (tools.Result, error) {
		items, err := listOf(ctx, s, list)
		var lines []string
		for _, item := range items {
			lines = append(lines, item.String())
		}
		return tools.Result{Text: cmp.Or(strings.Join(lines, "\n"), "There are none.")}, err
	}
}

func (s *server) readResource(ctx context.Context, args struct{ URI string }) (tools.Result, error) {
	return s.fetch(ctx, func(ctx context.Context, conn *connection, meta *mcp.Meta) error {
		_, err := conn.client.ReadResource(ctx, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: args.URI, Meta: meta}})
		return err
	})
}

type promptArgs struct {
	Name      string
	Arguments map[string]json.RawMessage
}

func (s *server) getPrompt(ctx context.Context, args promptArgs) (tools.Result, error) {
	values := map[string]string{}
	for name, raw := range args.Arguments {
		value := string(raw) // the protocol takes only strings, and models also write numbers
		_ = json.Unmarshal(raw, &value)
		values[name] = value
	}
	return s.fetch(ctx, func(ctx context.Context, conn *connection, meta *mcp.Meta) error {
		_, err := conn.client.GetPrompt(ctx, mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: args.Name, Arguments: values, Meta: meta}})
		return err
	})
}
