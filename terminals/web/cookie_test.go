package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

func TestWhatAnotherPortGetsOpensNothing(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Start()
	taken := make(chan string, 8)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		taken <- r.Header.Get("Cookie")
		_, _ = w.Write([]byte("<!doctype html><p>other"))
	}))
	defer other.Close()

	b := open(t, f.URL, "")
	key := eval[string](b, `localStorage.getItem('key /')`)
	b.do(chromedp.Navigate(other.URL))
	cookie := <-taken
	if !strings.Contains(cookie, "mcp-agent-") || eval[int](b, "localStorage.length") != 0 {
		t.Fatalf("the other port should get the cookie, and no storage; its cookie is %q", cookie)
	}
	for _, path := range []string{"/", "/ws", "/metrics", "/api/welcome", "/api/policy", "/api/files/x", "/api/images/1/0"} {
		for _, half := range [][2]string{{"", cookie}, {"?key=wrong", cookie}, {"?key=" + key, ""}} {
			response, err := f.Try(http.MethodGet, path+half[0], "", "Cookie", half[1])
			if err != nil || response.Status != http.StatusUnauthorized || strings.Contains(response.Body, key) {
				t.Errorf("%s with %q got %d, %v", path, half, response.Status, err)
			}
		}
	}

	b.do(chromedp.Navigate(f.URL + "/#/tools"))
	b.see(".page", "filesystem")
	b.until(`location.search === '' && location.hash === '#/tools'`)
	eval[bool](b, `(localStorage.setItem('key /', 'stale'), true)`)
	b.do(chromedp.Navigate(f.URL))
	b.see(".signin", "")
}
