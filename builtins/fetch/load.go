package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	requestTimeout = time.Minute
	maxRedirects   = 10
	// errorExcerpt is how much of an error page is shown.
	errorExcerpt = 1000
)

// load follows redirects itself, since the wait for an approval must not count against a request's time.
func (f *fetcher) load(ctx context.Context, address *url.URL) (page, error) {
	client := f.network.Client()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client.Jar, _ = cookiejar.New(nil) // some sites redirect until their cookie comes back
	for range maxRedirects + 1 {
		result, next, err := f.get(ctx, client, address)
		if errors.Is(err, guard.ErrPrivate) {
			err = fmt.Errorf("%w; to allow it, the owner adds --allow-host=%s to the fetch server", err, guard.HostName(address))
		}
		if next == nil || err != nil {
			return result, err
		}
		if site(next) != site(address) {
			if err := f.admit(ctx, next); err != nil {
				return page{}, fmt.Errorf("the page redirects to %s: %w", next.Redacted(), err)
			}
		}
		address = next
	}
	return page{}, fmt.Errorf("gave up after %d redirects", maxRedirects)
}

func site(address *url.URL) string { return strings.TrimPrefix(guard.HostName(address), "www.") }

// admit keeps an open redirect on an approved host from carrying data to one that is not.
func (f *fetcher) admit(ctx context.Context, next *url.URL) error {
	args, _ := json.Marshal(fetchArgs{URL: next.String()})
	result, err := f.hub.CallAs(ctx, f.name, args, func(_ context.Context, judged json.RawMessage) (tools.Result, error) {
		if call, _ := tools.Decode[fetchArgs](judged); call.URL != next.String() {
			return tools.Result{}, errors.New("the policy's beforeTool hook changed that address")
		}
		return tools.Result{}, nil
	})
	if result.IsError {
		return errors.New(result.Text)
	}
	return err
}

// get makes one request, and returns its content or where it redirects to.
func (f *fetcher) get(ctx context.Context, client *http.Client, address *url.URL) (page, *url.URL, error) {
	limited, cancel := context.WithTimeoutCause(ctx, requestTimeout, errors.New("no complete answer within a minute"))
	defer cancel()
	request, err := http.NewRequestWithContext(limited, http.MethodGet, address.String(), nil)
	if err != nil {
		return page{}, nil, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; mcp-agent)")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return page{}, nil, err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		next.RawQuery = tools.EscapeQuery(next.RawQuery)
		return page{}, next, nil
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return page{}, nil, err
	}
	found, err := f.convert(ctx, body, response.Header.Get("Content-Type"), address)
	if response.StatusCode/100 != 2 {
		return page{}, nil, fmt.Errorf("%s answered %s\n%s", address.Host, response.Status, tools.Clip(found.Text, errorExcerpt))
	}
	if found.Source = tools.Origin(address); found.refresh != "" {
		next, err := tools.ParseAddress(found.refresh)
		return page{}, next, err
	}
	return found, nil, err
}

func (f *fetcher) convert(ctx context.Context, body []byte, contentType string, address *url.URL) (found page, err error) {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	sniffed, _, _ := strings.Cut(http.DetectContentType(body), ";")
	switch sniffed {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		found.Text, found.Images = fmt.Sprintf("%s, %d bytes", sniffed, len(body)), []tools.Image{{MIME: sniffed, Data: body}}
		return found, nil
	}
	isHTML := kind == "text/html" || kind == "application/xhtml+xml" || kind == "" && sniffed == "text/html"
	name := address.Path
	if isHTML { // a page about a notebook has the notebook's name
		name = ""
	}
	if found.kind = documents.Detect(name, body); found.kind != "" {
		found.body = body
		return found, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(declaredEncoding(parameters["charset"], body, isHTML).NewDecoder()), body)
	switch {
	case err != nil:
		return page{}, err
	case bytes.IndexByte(text[:min(len(text), 4096)], 0) >= 0:
		return page{}, fmt.Errorf("this is %s, which cannot be read as text", sniffed)
	case !isHTML:
		found.Text = string(text)
		return found, nil
	}
	found.Text, found.refresh, err = f.documents.WebPage(ctx, text, address.String(), f.markdown)
	found.Text = cmp.Or(found.Text, "The page has no text. It may need a browser to run its scripts.")
	return found, err
}
