package fetch

import (
	"bytes"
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
	"unicode/utf8"

	"golang.org/x/net/html/charset"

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
func (f *fetcher) load(ctx context.Context, address *url.URL) (tools.Result, error) {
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
				return tools.Result{}, fmt.Errorf("the page redirects to %s: %w", next.Redacted(), err)
			}
		}
		address = next
	}
	return tools.Result{}, fmt.Errorf("gave up after %d redirects", maxRedirects)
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
func (f *fetcher) get(ctx context.Context, client *http.Client, address *url.URL) (tools.Result, *url.URL, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errors.New("no complete answer within a minute"))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return tools.Result{}, nil, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; mcp-agent)")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return tools.Result{}, nil, err
	}
	defer response.Body.Close()
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		next.RawQuery = tools.EscapeQuery(next.RawQuery)
		return tools.Result{}, next, nil
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return tools.Result{}, nil, err
	}
	result, err := f.convert(ctx, body, response.Header.Get("Content-Type"), address)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s answered %s\n%s", address.Host, response.Status, tools.Clip(result.Text, errorExcerpt))
	}
	result.Source = tools.Origin(address)
	return result, nil, err
}

func (f *fetcher) convert(ctx context.Context, body []byte, contentType string, address *url.URL) (tools.Result, error) {
	kind, _, _ := mime.ParseMediaType(contentType)
	sniffed, _, _ := strings.Cut(http.DetectContentType(body), ";")
	switch sniffed {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return tools.Result{Text: fmt.Sprintf("%s, %d bytes", sniffed, len(body)), Images: []tools.Image{{MIME: sniffed, Data: body}}}, nil
	}
	// The library's last resort is Windows-1252, which it takes even for UTF-8 that merely begins in ASCII.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !utf8.Valid(body) {
		body, _ = encoding.NewDecoder().Bytes(body)
	}
	if sniffed == "application/pdf" || bytes.IndexByte(body[:min(len(body), 4096)], 0) >= 0 {
		return tools.Result{}, fmt.Errorf("this is %s, which cannot be read as text", sniffed)
	}
	text := strings.TrimPrefix(string(body), "\ufeff")
	if kind != "text/html" && kind != "application/xhtml+xml" && (kind != "" || sniffed != "text/html") {
		return tools.Result{Text: text}, nil
	}
	text, err := render(ctx, text, address, f.markdown)
	if err == nil && text == "" {
		text = "The page has no text. It may need a browser to run its scripts."
	}
	return tools.Result{Text: text}, err
}
