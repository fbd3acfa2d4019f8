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

// The values of tools.Tool.Lists.
const (
	listsResources = "resources"
	listsPrompts   = "prompts"
)

// Resource is a resource that a server lists, or a template for its URIs.
type Resource struct {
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

// Library is the resources and prompts of a server or plugin. A nil Resources or Prompts means that it has none.
type Library struct {
	Resources    func(context.Context) ([]Resource, error)
	ReadResource func(ctx context.Context, uri string) (tools.Result, error)
	Prompts      func(context.Context) ([]Prompt, error)
	GetPrompt    func(ctx context.Context, name string, arguments map[string]string) (tools.Result, error)
}

// Tools offers the library to a model, behind the gate like any tool.
func (l Library) Tools() []tools.Tool {
	define := func(name, description string, arguments ...mcp.ToolOption) mcp.Tool {
		return mcp.NewTool(name, append(arguments, mcp.WithDescription(description), mcp.WithReadOnlyHintAnnotation(true))...)
	}
	var list []tools.Tool
	if l.Resources != nil {
		list = append(list,
			listTool(listsResources, define("list_resources", "List this server's resources and URI templates."), l.Resources),
			tools.Define(define("read_resource", "Read one of this server's resources.", mcp.WithString("uri", mcp.Required())),
				tools.Edits, l.readResource))
	}
	if l.Prompts != nil {
		list = append(list,
			listTool(listsPrompts, define("list_prompts", "List this server's prompts; ? marks an optional argument."), l.Prompts),
			tools.Define(define("get_prompt", "Get one of this server's prompts, filled in.",
				mcp.WithString("name", mcp.Required()), mcp.WithObject("arguments")), tools.Edits, l.getPrompt))
	}
	return list
}

// listTool defines the tool that lists one kind of item, a line for each.
func listTool[T fmt.Stringer](kind string, definition mcp.Tool, list func(context.Context) ([]T, error)) tools.Tool {
	tool := tools.Define(definition, tools.Edits, func(ctx context.Context, _ struct{}) (tools.Result, error) {
		items, err := list(ctx)
		var lines []string
		for _, item := range items {
			lines = append(lines, item.String())
		}
		if len(lines) == 0 && ctx.Value(gatheringKey{}) == nil {
			lines = []string{"There are none."}
		}
		return tools.Result{Text: strings.Join(lines, "\n")}, err
	})
	tool.Lists = kind
	return tool
}

// gatheringKey marks the calls of gather, for which an empty list is an empty text.
type gatheringKey struct{}

func (l Library) readResource(ctx context.Context, args struct{ URI string }) (tools.Result, error) {
	return l.ReadResource(ctx, args.URI)
}

type promptArgs struct {
	Name      string
	Arguments map[string]json.RawMessage
}

func (l Library) getPrompt(ctx context.Context, args promptArgs) (tools.Result, error) {
	values := map[string]string{}
	for name, raw := range args.Arguments {
		value := string(raw) // the protocol takes only strings, and models also write numbers
		_ = json.Unmarshal(raw, &value)
		values[name] = value
	}
	return l.GetPrompt(ctx, args.Name, values)
}

// Listed is a line of a listing for the owner.
type Listed string

func (l Listed) String() string { return string(l) }

// Resources lists for the owner the resources of every library in the hub, as "SERVER URI (name): description".
// Even with an error, it returns those that it could get.
func (c *Clients) Resources(ctx context.Context) ([]Listed, error) {
	return gather(ctx, c.hub, listsResources, " ")
}

// Prompts is Resources for prompts, as "SERVER/NAME(arguments): description".
func (c *Clients) Prompts(ctx context.Context) ([]Listed, error) {
	return gather(ctx, c.hub, listsPrompts, "/")
}

// gather calls each library's listing tool through the gate.
func gather(ctx context.Context, hub *tools.Hub, kind, separator string) ([]Listed, error) {
	all, caller := hub.Catalog().Tools, tools.CallerOf(ctx)
	caller.Author = tools.Owner
	ctx = context.WithValue(tools.WithCaller(ctx, caller), gatheringKey{}, true)
	lists, errs := make([][]Listed, len(all)), make([]error, len(all))
	var group sync.WaitGroup
	for i, tool := range all {
		if tool.Lists != kind || hub.Denies(tool.FullName) || !caller.May(tool) {
			continue
		}
		group.Go(func() {
			result, err := hub.Call(ctx, tool.FullName, nil)
			if result.IsError {
				err = errors.New(result.Text)
			}
			if errs[i] = err; err == nil && result.Text != "" {
				for line := range strings.SplitSeq(result.Text, "\n") {
					lists[i] = append(lists[i], Listed(tool.Server+separator+line))
				}
			}
		})
	}
	group.Wait()
	return slices.Concat(lists...), errors.Join(errs...)
}
