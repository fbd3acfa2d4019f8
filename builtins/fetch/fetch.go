// Package fetch is the built-in server that reads web pages as text or Markdown.
package fetch

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// keepFor is how long the last long page is kept, so that its parts fit together and cost one request.
const keepFor = 5 * time.Minute

type fetchArgs struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty"`
}

// fetcher is one of the two tools.
type fetcher struct {
	name     string // server.tool
	markdown bool
	network  guard.Network
	hub      *tools.Hub

	mu      sync.Mutex
	keptURL string
	kept    tools.Result
	expiry  *time.Timer
}

// New returns the server for `fetch [--allow-host=HOST,…]`. It will be published in hub under name, and puts a
// redirect to another host to that gate like a call of its own.
func New(args []string, hub *tools.Hub, name string) (tools.Server, error) {
	network, err := Network(args)
	if err != nil {
		return tools.Server{}, err
	}
	define := func(tool, description string, markdown bool) tools.Tool {
		f := &fetcher{name: name + "." + tool, markdown: markdown, network: network, hub: hub}
		defined := tools.Define(mcp.NewTool(tool, mcp.WithDescription(description), mcp.WithReadOnlyHintAnnotation(true),
			mcp.WithString("url", mcp.Required()), mcp.WithInteger("offset", mcp.Description("Only to read on in a page that was cut"))), tools.Harmless, f.fetch)
		defined.Review, defined.Public = review, true
		return defined
	}
	return tools.Server{Tools: []tools.Tool{
		define("fetch_url", "Get the main text of a web page.", false),
		define("fetch_markdown", "Get a whole web page as Markdown, with its links.", true),
	}}, nil
}

// Network returns where a server with these arguments may go, for a script that acts as that server.
func Network(args []string) (guard.Network, error) {
	var hosts []string
	_, err := flags.Parse("fetch [--allow-host=HOST,…]", args, func(set *pflag.FlagSet) {
		set.StringSliceVar(&hosts, "allow-host", nil, "")
	})
	return guard.Network{Hosts: hosts, Public: true}, err
}

func review(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[struct {
		URL string
		// Headers and Body come from a script's fetch, which passes the gate as this tool.
		Headers, Body json.RawMessage
	}](raw, "url")
	if err != nil {
		return tools.Review{}, err
	}
	address, err := tools.ParseAddress(args.URL)
	if err != nil {
		return tools.Review{}, err
	}
	if args.Headers != nil || args.Body != nil {
		return tools.Review{Host: guard.HostName(address)}, nil
	}
	return tools.Review{Host: guard.HostName(address), Address: address}, nil
}

func (f *fetcher) fetch(ctx context.Context, args fetchArgs) (tools.Result, error) {
	address, err := tools.ParseAddress(args.URL)
	if err != nil {
		return tools.Result{}, err
	}
	whole := f.recall(args)
	if whole.Text == "" {
		if whole, err = f.load(ctx, address); err != nil || whole.Images != nil {
			return whole, err
		}
	}
	text, start := whole.Text, args.Offset
	if start < 0 || start > 0 && start >= len(text) {
		return tools.Result{}, fmt.Errorf("offset %d is outside the text, which has %d bytes", start, len(text))
	}
	start = len(tools.Clip(text, start))
	page := tools.Clip(text[start:], tools.PageSize(ctx))
	if end := start + len(page); end < len(text) {
		f.keep(args.URL, whole)
		page += fmt.Sprintf("\n[Cut at byte %d of %d. Read on with offset=%[1]d.]", end, len(text))
	}
	return tools.Result{Text: page, Source: whole.Source}, nil
}

func (f *fetcher) recall(args fetchArgs) tools.Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	if args.Offset > 0 && args.URL == f.keptURL {
		return f.kept
	}
	f.keptURL, f.kept = "", tools.Result{}
	return f.kept
}

func (f *fetcher) keep(address string, page tools.Result) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keptURL, f.kept = address, page
	if f.expiry != nil {
		f.expiry.Stop()
	}
	f.expiry = time.AfterFunc(keepFor, func() { f.recall(fetchArgs{}) })
}
