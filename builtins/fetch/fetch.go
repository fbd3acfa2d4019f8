// Package fetch is the built-in server that reads web pages and documents as text or Markdown.
package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// keepFor is how long the last long page is kept, so that its parts fit together and cost one request.
const keepFor = 5 * time.Minute

type fetchArgs struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty"`
}

// page is what an address gave: a Result, or else a document's bytes.
type page struct {
	tools.Result
	kind documents.Kind
	body []byte
	// refresh is where a page that is only a meta refresh leads.
	refresh string
}

// fetcher is one of the two tools.
type fetcher struct {
	name      string // server.tool
	markdown  bool
	network   guard.Network
	hub       *tools.Hub
	documents *documents.Reader

	mu      sync.Mutex
	keptURL string
	kept    page
	expiry  *time.Timer
}

// New returns the server for `fetch [--allow-host=HOST,…]`. It will be published in hub under name, and puts a
// redirect to another host to that gate like a call of its own.
func New(args []string, hub *tools.Hub, name string, reader *documents.Reader) (tools.Server, error) {
	network, err := Network(args)
	if err != nil {
		return tools.Server{}, err
	}
	define := func(tool, description string, markdown bool) tools.Tool {
		f := &fetcher{name: name + "." + tool, markdown: markdown, network: network, hub: hub, documents: reader}
		defined := tools.Define(mcp.NewTool(tool, mcp.WithDescription(description), mcp.WithReadOnlyHintAnnotation(true),
			mcp.WithString("url", mcp.Required()), mcp.WithInteger("offset", mcp.Description("Only to read on in a page that was cut"))), tools.Harmless, f.fetch)
		defined.Review, defined.Public = review, true
		return defined
	}
	return tools.Server{Tools: []tools.Tool{
		define("fetch_url", "Get the main text of a web page or document.", false),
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
	if whole.Text == "" && whole.kind == "" {
		if whole, err = f.load(ctx, address); err != nil || whole.Images != nil {
			return whole.Result, err
		}
	}
	if whole.kind != "" {
		return f.readDocument(ctx, args, whole)
	}
	text, start := whole.Text, args.Offset
	if start < 0 || start > 0 && start >= len(text) {
		return tools.Result{}, fmt.Errorf("offset %d is outside the text, which has %d bytes", start, len(text))
	}
	start = len(tools.Clip(text, start))
	part := tools.Clip(text[start:], tools.PageSize(ctx))
	if end := start + len(part); end < len(text) {
		f.keep(args.URL, whole)
		part += fmt.Sprintf("\n[Cut at byte %d of %d. Read on with offset=%[1]d.]", end, len(text))
	}
	return tools.Result{Text: part, Source: whole.Source}, nil
}

func (f *fetcher) readDocument(ctx context.Context, args fetchArgs, whole page) (tools.Result, error) {
	if args.Offset < 0 {
		return tools.Result{}, fmt.Errorf("offset %d is outside the text", args.Offset)
	}
	document, err := f.documents.Open(ctx, whole.kind, io.NewSectionReader(bytes.NewReader(whole.body), 0, int64(len(whole.body))))
	if err != nil {
		return tools.Result{}, err
	}
	excerpt, err := document.Read(ctx, documents.Range{Offset: args.Offset, Size: tools.PageSize(ctx)})
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{Text: excerpt.Text, Images: excerpt.Images, Source: whole.Source}
	if excerpt.Cut {
		f.keep(args.URL, whole)
		result.Text += fmt.Sprintf("\n[Cut at byte %d. Read on with offset=%[1]d.]", excerpt.Offset+len(excerpt.Text))
	}
	return result, nil
}

func (f *fetcher) recall(args fetchArgs) page {
	f.mu.Lock()
	defer f.mu.Unlock()
	if args.Offset > 0 && args.URL == f.keptURL {
		return f.kept
	}
	f.keptURL, f.kept = "", page{}
	return f.kept
}

func (f *fetcher) keep(address string, whole page) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keptURL, f.kept = address, whole
	if f.expiry != nil {
		f.expiry.Stop()
	}
	f.expiry = time.AfterFunc(keepFor, func() { f.recall(fetchArgs{}) })
}
