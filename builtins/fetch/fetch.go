// Package fetch is the built-in server that reads web pages as text or Markdown.
package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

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

	mu            sync.Mutex
	keptURL, kept string
	expiry        *time.Timer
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
		defined.Review = review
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
	args, err := tools.Decode[fetchArgs](raw, "url")
	if err != nil {
		return tools.Review{}, err
	}
	address, err := parseAddress(args.URL)
	if err != nil {
		return tools.Review{}, err
	}
	return tools.Review{Host: guard.HostName(address)}, nil
}

// parseAddress takes an address with no scheme, as people type it, for https.
func parseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if scheme, _, ok := strings.Cut(text, "://"); !ok || strings.ContainsAny(scheme, "/?") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || guard.HostName(address) == "" {
		return nil, errors.New("url must be an http:// or https:// address")
	}
	address.RawQuery = escapeQuery(address.RawQuery)
	return address, nil
}

// escapeQuery encodes what a browser would: servers refuse a raw space or character beyond ASCII.
func escapeQuery(query string) string {
	var escaped []byte
	for _, b := range []byte(query) {
		if b == ' ' || b >= utf8.RuneSelf {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

func (f *fetcher) fetch(ctx context.Context, args fetchArgs) (tools.Result, error) {
	address, err := parseAddress(args.URL)
	if err != nil {
		return tools.Result{}, err
	}
	text := f.recall(args)
	if text == "" {
		result, err := f.load(ctx, address)
		if err != nil || result.Images != nil {
			return result, err
		}
		text = result.Text
	}
	start := args.Offset
	if start < 0 || start > 0 && start >= len(text) {
		return tools.Result{}, fmt.Errorf("offset %d is outside the text, which has %d bytes", start, len(text))
	}
	start = len(tools.Clip(text, start))
	page := tools.Clip(text[start:], tools.PageSize(ctx))
	if end := start + len(page); end < len(text) {
		f.keep(args.URL, text)
		page += fmt.Sprintf("\n[Cut at byte %d of %d. Read on with offset=%[1]d.]", end, len(text))
	}
	return tools.Result{Text: page}, nil
}

func (f *fetcher) recall(args fetchArgs) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if args.Offset > 0 && args.URL == f.keptURL {
		return f.kept
	}
	f.keptURL, f.kept = "", ""
	return ""
}

func (f *fetcher) keep(address, text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keptURL, f.kept = address, text
	if f.expiry != nil {
		f.expiry.Stop()
	}
	f.expiry = time.AfterFunc(keepFor, func() { f.recall(fetchArgs{}) })
}
