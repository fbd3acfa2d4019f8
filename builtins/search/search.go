// Package search is the built-in server that searches the web, through one provider of the owner's choice.
package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cenkalti/backoff/v5"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"mcp-agent/builtins/internal/flags"
	"mcp-agent/runtime/tools"
)

const (
	usage = "search --searxng=URL | --brave-key=KEY | --tavily-key=KEY | --bocha-key=KEY [--base-url=URL]"

	maxHits = 8
	// maxQuery, in characters, is Brave's limit and Tavily's.
	maxQuery  = 400
	maxAnswer = 8 << 20
	// The limits on a hit's parts, in bytes, keep a result within one page.
	maxTitle, maxAddress, maxSnippet, maxDate = 300, 2000, 1000, 40

	timeLimit = 30 * time.Second
	// rateTries lets the searches of one round through a plan that allows one a second.
	rateTries = 5
)

type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet"`
	Date    string `json:"date,omitempty"`
}

type searcher struct {
	provider
	key string
}

// client follows no redirect, which could take the key or the query elsewhere: SearXNG answers "!!g words" with one to Google.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// New returns the server for the arguments of its endpoint.
func New(args []string) (tools.Server, error) {
	s, err := newSearcher(args)
	if err != nil {
		return tools.Server{}, err
	}
	web := tools.Define(mcp.NewTool("web", mcp.WithDescription("Search the web. Gives titles, addresses and snippets."),
		mcp.WithReadOnlyHintAnnotation(true), mcp.WithString("query", mcp.Required())), tools.Harmless, s.search)
	web.Public = true
	return tools.Server{Tools: []tools.Tool{web}}, nil
}

func newSearcher(args []string) (s searcher, err error) {
	var baseURL string
	values := make([]string, len(providers))
	_, err = flags.Parse(usage, args, func(set *pflag.FlagSet) {
		set.StringVar(&baseURL, "base-url", "", "")
		for i, p := range providers {
			set.StringVar(&values[i], p.flag, "", "")
		}
	})
	if err != nil { // its words may quote a key
		return s, errors.New("it has an argument that it does not take; write: " + usage)
	}
	for i, value := range values {
		if value = strings.TrimSpace(value); value != "" && s.name != "" {
			return s, fmt.Errorf("it takes one provider, and has --%s and --%s; give each a server of its own", s.flag, providers[i].flag)
		} else if value != "" {
			s = searcher{providers[i], value}
		}
	}
	if s.name == "" {
		return s, errors.New("it needs a provider; write: " + usage)
	}
	if s.baseURL == "" {
		s.baseURL, s.key = s.key, ""
	}
	address, err := url.Parse(cmp.Or(baseURL, s.baseURL))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return s, errors.New("its address must begin with http:// or https://")
	}
	address.RawQuery, address.Fragment = "", "" // as pasted from a browser
	s.baseURL = strings.TrimRight(address.String(), "/")
	return s, nil
}

func (s searcher) search(ctx context.Context, args struct{ Query string }) (tools.Result, error) {
	query := strings.TrimSpace(args.Query)
	if query == "" || utf8.RuneCountInString(query) > maxQuery {
		return tools.Result{}, fmt.Errorf("query must have 1 to %d characters", maxQuery)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errors.New("no answer within 30 seconds"))
	defer cancel()
	hits, err := backoff.Retry(ctx, func() ([]hit, error) { return s.ask(ctx, query) }, backoff.WithMaxTries(rateTries))
	if err != nil {
		text := err.Error()
		if s.key != "" {
			text = strings.ReplaceAll(text, s.key, "***")
		}
		return tools.Result{}, fmt.Errorf("%s failed: %s", s.name, oneLine(text, maxSnippet))
	}
	result := describe(hits)
	if !tools.CallerOf(ctx).Taint.Private() || !mayEcho(result.Text, query) {
		result.Source = tools.FromSearch
	}
	return result, nil
}

// ask makes one request. Every error but a rate limit's is permanent.
func (s searcher) ask(ctx context.Context, query string) ([]hit, error) {
	status, body, err := s.exchange(ctx, query)
	switch {
	case err != nil:
		return nil, backoff.Permanent(err)
	case status == http.StatusTooManyRequests:
		return nil, s.refusal(status, body)
	case status != http.StatusOK:
		return nil, backoff.Permanent(s.refusal(status, body))
	case !json.Valid(body):
		return nil, backoff.Permanent(errors.New("its answer is not JSON; check the address"))
	}
	hits, err := s.read(gjson.ParseBytes(body))
	return hits, backoff.Permanent(err)
}

func (s searcher) exchange(ctx context.Context, query string) (status int, body []byte, err error) {
	request, err := s.request(s.baseURL, s.key, query)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "mcp-agent")
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return 0, nil, errors.Unwrap(err) // the wrapper quotes the address
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer+1)); len(body) > maxAnswer {
		err = fmt.Errorf("its answer is over the limit of %d MiB", maxAnswer>>20)
	}
	return response.StatusCode, body, err
}

func (s searcher) refusal(status int, body []byte) error {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if complaint := gjson.GetBytes(body, s.complaint).Str; complaint != "" {
		text += ": " + strings.TrimSuffix(complaint, ".")
	}
	if status < http.StatusBadRequest {
		return errors.New(text + ". Redirects are not followed: leave any !! out of the query, and check the address")
	}
	return errors.New(text + ". " + s.remedies[status])
}

// describe never repeats the query, since an address in its text may be fetched unasked.
func describe(hits []hit) tools.Result {
	shown, parts := []hit{}, []string{}
	for _, h := range hits {
		if len(h.URL) > maxAddress {
			continue
		}
		h = hit{oneLine(h.Title, maxTitle), oneLine(h.URL, maxAddress), oneLine(h.Snippet, maxSnippet), oneLine(h.Date, maxDate)}
		shown = append(shown, h)
		lines := slices.DeleteFunc([]string{h.Title, h.URL, h.Date, h.Snippet}, func(line string) bool { return line == "" })
		parts = append(parts, fmt.Sprintf("%d. %s", len(shown), strings.Join(lines, "\n")))
	}
	structured, _ := json.Marshal(map[string]any{"results": shown}) // only strings
	return tools.Result{Text: cmp.Or(strings.Join(parts, "\n\n"), "Nothing was found. Try other words."), Structured: structured, TextIsComplete: true}
}

func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > limit { // cut between words, or half an address would pass for a whole one
		text = tools.Clip(text, limit)
		text = strings.TrimRightFunc(text, func(r rune) bool { return r != ' ' && r < utf8.RuneSelf }) + "…"
	}
	return text
}

// mayEcho reports whether a result names a host that the query does. Providers answer an address with that address,
// which the model may have composed.
func mayEcho(result, query string) bool {
	result = strings.ToLower(result)
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return strings.ContainsRune(" \t\r\n/:@?#&=\"'()<>[],;!*", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		word = strings.Trim(word, ".-+")
		isHost := strings.Count(word, ".") >= 3 || strings.ContainsFunc(path.Ext(word), unicode.IsLetter) // and not a number or a version
		return isHost && strings.Contains(result, word)
	})
}
