package search

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// provider is one search service.
type provider struct {
	name string
	// flag chooses it. Its value is the key, or for a provider with no baseURL the address.
	flag, baseURL string
	request       func(baseURL, key, query string) (*http.Request, error)
	// read takes an answer with the status 200.
	read func(answer gjson.Result) ([]hit, error)
	// complaint is the path of the provider's words in a refusal, and remedies what to do about each status.
	complaint string
	remedies  map[int]string
}

const remedyCredit = "The account's quota or credit is spent."

var providers = []provider{{
	name: "SearXNG", flag: "searxng",
	request: func(baseURL, _, query string) (*http.Request, error) {
		return get(strings.TrimSuffix(baseURL, "/search")+"/search", url.Values{"q": {query}, "format": {"json"}})
	},
	read:      readSearXNG,
	complaint: "error",
	remedies: map[int]string{
		http.StatusForbidden:       "Add json to search.formats in its settings.yml.",
		http.StatusNotFound:        "Check the address in --searxng.",
		http.StatusTooManyRequests: "Its limiter turns programs away: set server.limiter to false, or add this machine to pass_ip in limiter.toml.",
	},
}, {
	name: "Brave Search", flag: "brave-key", baseURL: "https://api.search.brave.com",
	request: func(baseURL, key, query string) (*http.Request, error) {
		request, err := get(baseURL+"/res/v1/web/search", url.Values{"q": {query}, "count": {strconv.Itoa(maxHits)}, "text_decorations": {"false"}})
		if err == nil {
			request.Header.Set("X-Subscription-Token", key)
		}
		return request, err
	},
	read: func(answer gjson.Result) ([]hit, error) {
		hits := readHits(answer.Get("web.results"), "title", "description", "page_age")
		for i := range hits { // they are HTML
			hits[i].Title, hits[i].Snippet = html.UnescapeString(hits[i].Title), html.UnescapeString(hits[i].Snippet)
		}
		return hits, nil
	},
	complaint: "error.detail",
	remedies: map[int]string{
		http.StatusUnprocessableEntity: "Check --brave-key, and keep a query within 50 words.",
		http.StatusPaymentRequired:     remedyCredit,
	},
}, {
	name: "Tavily", flag: "tavily-key", baseURL: "https://api.tavily.com",
	request: func(baseURL, key, query string) (*http.Request, error) {
		return post(baseURL+"/search", key, map[string]any{"query": query, "max_results": maxHits})
	},
	read: func(answer gjson.Result) ([]hit, error) {
		return readHits(answer.Get("results"), "title", "content", "published_date"), nil
	},
	complaint: "detail.error",
	remedies:  map[int]string{http.StatusUnauthorized: "Check --tavily-key.", 432: remedyCredit, 433: remedyCredit},
}, {
	name: "Bocha", flag: "bocha-key", baseURL: "https://api.bochaai.com",
	request: func(baseURL, key, query string) (*http.Request, error) {
		return post(baseURL+"/v1/web-search", key, map[string]any{"query": query, "count": maxHits, "summary": true})
	},
	read: func(answer gjson.Result) ([]hit, error) {
		if code := answer.Get("code"); code.Exists() && code.Int() != http.StatusOK {
			return nil, fmt.Errorf("code %s: %s", code, cmp.Or(answer.Get("message").Str, answer.Get("msg").Str))
		}
		return readHits(answer.Get("data.webPages.value"), "name", "summary", "datePublished"), nil
	},
	complaint: "message",
	remedies:  map[int]string{http.StatusUnauthorized: "Check --bocha-key.", http.StatusForbidden: remedyCredit},
}}

// readSearXNG tells a search that found nothing from one whose engines failed, as they do when they are blocked.
func readSearXNG(answer gjson.Result) ([]hit, error) {
	hits := readHits(answer.Get("results"), "title", "content", "publishedDate")
	var failed []string
	for _, engine := range answer.Get("unresponsive_engines").Array() {
		failed = append(failed, fmt.Sprintf("%s (%s)", engine.Get("0").Str, engine.Get("1").Str))
	}
	if len(hits) == 0 && len(failed) > 0 {
		return nil, fmt.Errorf("no results, and these engines failed: %s", strings.Join(failed, ", "))
	}
	return hits, nil
}

// readHits reads a list of results by the provider's names for their fields.
func readHits(list gjson.Result, title, snippet, date string) (hits []hit) {
	list.ForEach(func(_, item gjson.Result) bool {
		if address := item.Get("url").Str; address != "" {
			hits = append(hits, hit{item.Get(title).Str, address, cmp.Or(item.Get(snippet).Str, item.Get("snippet").Str), item.Get(date).Str})
		}
		return len(hits) < maxHits
	})
	return hits
}

func get(address string, query url.Values) (*http.Request, error) {
	return http.NewRequest(http.MethodGet, address+"?"+query.Encode(), nil)
}

func post(address, key string, body map[string]any) (*http.Request, error) {
	encoded, _ := json.Marshal(body) // strings, numbers and booleans
	request, err := http.NewRequest(http.MethodPost, address, bytes.NewReader(encoded))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return request, err
}
