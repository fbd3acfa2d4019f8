package search

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

const key = "key-of-the-test"

// fakes has, for each provider, how its documentation says that a request looks and how it answers.
var fakes = map[string]struct {
	route string
	// query returns "" for a request that the provider refuses.
	query           func(*http.Request, gjson.Result) string
	found, empty    string
	status          int
	refusal, advice string
}{
	"searxng": {
		route: "GET /search",
		query: func(r *http.Request, _ gjson.Result) string {
			return only(r.FormValue("format") == "json", r.FormValue("q"))
		},
		found:  `{"query":"天气 & more","results":[{"title":"Rain & sun","url":"https://a.example/1","content":"Wet\n today.","publishedDate":null}]}`,
		empty:  `{"query":"nothing","results":[],"unresponsive_engines":[]}`,
		status: 403, refusal: "<!doctype html><title>403 Forbidden</title>", advice: "search.formats",
	},
	"brave-key": {
		route: "GET /res/v1/web/search",
		query: func(r *http.Request, _ gjson.Result) string {
			return only(r.Header.Get("X-Subscription-Token") == key && r.Header.Get("Accept") == "application/json", r.FormValue("q"))
		},
		found:  `{"type":"search","query":{"original":"天气 & more"},"web":{"results":[{"title":"Rain &amp; sun","url":"https://a.example/1","description":"Wet today."}]}}`,
		empty:  `{"type":"search","query":{"original":"nothing"}}`,
		status: 422, refusal: `{"type":"ErrorResponse","error":{"code":"SUBSCRIPTION_TOKEN_INVALID","detail":"Bad token ` + key + `."}}`, advice: "Bad token ***. Check --brave-key",
	},
	"tavily-key": {
		route: "POST /search", query: bearerQuery,
		found:  `{"query":"天气 & more","results":[{"title":"Rain & sun","url":"https://a.example/1","content":"Wet today.","score":0.8}]}`,
		empty:  `{"query":"nothing","results":[]}`,
		status: 432, refusal: `{"detail":{"error":"Over the plan's limit."}}`, advice: "Over the plan's limit. The account's quota",
	},
	"bocha-key": {
		route: "POST /v1/web-search", query: bearerQuery,
		found:  `{"code":200,"msg":null,"data":{"webPages":{"value":[{"name":"Rain & sun","url":"https://a.example/1","snippet":"Wet today.","summary":null}]}}}`,
		empty:  `{"code":200,"msg":null,"data":{"queryContext":{"originalQuery":"nothing"},"webPages":null}}`,
		status: 401, refusal: `{"code":"401","message":"Invalid API KEY"}`, advice: "Invalid API KEY. Check --bocha-key",
	},
}

func only(valid bool, query string) string {
	if !valid {
		return ""
	}
	return query
}

func bearerQuery(r *http.Request, body gjson.Result) string {
	return only(r.Header.Get("Authorization") == "Bearer "+key && r.Header.Get("Content-Type") == "application/json", body.Get("query").Str)
}

func start(t testing.TB, flag string, handler http.Handler) func(query string) (tools.Result, error) {
	fake := httptest.NewServer(handler)
	t.Cleanup(fake.Close)
	args := []string{"--" + flag, key, "--base-url=" + fake.URL}
	if flag == "searxng" {
		args = []string{"--searxng=" + fake.URL + "/search?q=pasted"}
	}
	server, err := New(args)
	harness.Check(t, err)
	return func(query string) (tools.Result, error) {
		return server.Tools[0].Run(t.Context(), json.RawMessage(harness.JSON(map[string]string{"query": query})))
	}
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), key) {
		t.Errorf("got the error %v, want one with %q and without the key", err, part)
	}
}

func TestEachProvider(t *testing.T) {
	for flag, fake := range fakes {
		t.Run(flag, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.HandleFunc(fake.route, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				answer, known := map[string]string{"天气 & more": fake.found, "nothing": fake.empty}[fake.query(r, gjson.ParseBytes(body))]
				if !known {
					w.WriteHeader(fake.status)
					answer = fake.refusal
				}
				fmt.Fprint(w, answer)
			})
			search := start(t, flag, mux)
			for query, want := range map[string]string{"天气 & more": "1. Rain & sun\nhttps://a.example/1\nWet today.", "nothing": "Nothing was found. Try other words."} {
				if result, err := search(query); err != nil || result.Text != want || result.Source != tools.FromSearch {
					t.Errorf("%s gave %+v and %v, want %q", query, result, err, want)
				}
			}
			_, err := search("refused")
			wantError(t, err, fake.advice)
		})
	}
}

func TestFailuresAreNotEmptyResults(t *testing.T) {
	for _, test := range []struct {
		flag, want string
		handler    http.Handler
	}{
		{"searxng", "duckduckgo (CAPTCHA)", answering(`{"results":[],"unresponsive_engines":[["duckduckgo","CAPTCHA"]]}`)},
		{"searxng", "not JSON", answering("<html>")},
		{"searxng", "Redirects are not followed", http.RedirectHandler("/elsewhere", http.StatusFound)},
		{"bocha-key", "code 403: No money", answering(`{"code":403,"msg":"No money"}`)},
		{"tavily-key", "over the limit", answering(strings.Repeat(" ", maxAnswer+1))},
	} {
		_, err := start(t, test.flag, test.handler)("words")
		wantError(t, err, test.want)
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	result, err := start(t, "brave-key", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, fakes["brave-key"].found)
	}))("words")
	if err != nil || !strings.Contains(result.Text, "Rain") || requests.Load() != 2 {
		t.Errorf("got %+v and %v after %d requests", result, err, requests.Load())
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"": "needs a provider", "--brave-key=": "needs a provider", key: "does not take", "--searxng=localhost:8080": "must begin with http",
		"--brave-key=a --tavily-key=b": "one provider",
	} {
		_, err := New(strings.Fields(args))
		wantError(t, err, want)
	}
}

func TestOnlyAHostOfTheQueryIsAnEcho(t *testing.T) {
	const result = "1. Go 1.26\nhttps://Notes.Evil.example/a\nSee 192.0.2.7/a."
	for query, want := range map[string]bool{
		"go 1.26 notes": false, "other.example": false, "site:evil.example a": true, "https://notes.evil.example/a": true, "(192.0.2.7)": true,
	} {
		if mayEcho(result, query) != want {
			t.Errorf("%q: want %v", query, want)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, count := range []int{30, 300} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			item := `{"title":"A page","url":"https://a.example/","content":"` + strings.Repeat("word ", 200) + `"}`
			search := start(b, "searxng", answering(`{"results":[`+strings.Repeat(item+",", count-1)+item+`]}`))
			for b.Loop() {
				_, err := search("words")
				harness.Check(b, err)
			}
		})
	}
}
