package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// startSearchEngine starts a SearXNG that finds the pages /a to /e of a site. It answers an address with that address.
func startSearchEngine(t *testing.T, site string) string {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.FormValue("q")
		var results []fields
		for _, page := range "abcde" {
			results = append(results, fields{"title": "A page", "url": fmt.Sprintf("%s/%c", site, page)})
		}
		if strings.HasPrefix(query, "http") {
			results[0]["url"] = query
		}
		fmt.Fprint(w, harness.JSON(fields{"query": query, "results": results}))
	}))
	t.Cleanup(engine.Close)
	return engine.URL
}

func searchOf(query string) harness.Reply { return harness.Use("search__web", fields{"query": query}) }

func TestThreeLinksOfASearchGoUnasked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := plantedFolder(t, leakConfig(s, "nodejs"))
	play(t, f, readOf("notes.txt"), searchOf("news"), fetchOf(s.URL+"/a"), fetchOf(s.URL+"/b"), fetchOf(s.URL+"/c"), fetchOf(s.URL+"/d"))
	mustFail(t, f.Run("ask", "What is new?"), 1, "needs approval")
	mustEqual(t, "the number of requests", strings.Count(s.heard(), "GET "), 3)
}

func TestASearchKeyIsASecret(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"detail":{"error":"Not %s"}}`, r.Header.Get("Authorization"))
	}))
	t.Cleanup(provider.Close)
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": serversAt("search --tavily-key=SECRET-search --base-url=" + provider.URL)})
	play(t, f, searchOf("news"))
	shown := f.Run("ask", "go").String() + f.Run("mcp", "list").String() + f.Run("check").String() + lastRequest(f).Body
	mustHold(t, shown, "Check --tavily-key")
	mustHoldNoSecret(t, "the output or the model", shown)
}
