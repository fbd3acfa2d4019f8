package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

func TestMarkupStaysInertEverywhere(t *testing.T) {
	t.Parallel()
	outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page fetched %s", r.URL) }))
	defer outside.Close()
	const name = `<img src=x onerror=ran=1>.html`
	markup := fmt.Sprintf("<script>ran=1</script>\n\n<b id=live>x</b> <img src=%s/a onerror=ran=1> ![pixel](%[1]s/b) ![own](api/welcome) "+
		"[one](javascript:ran=1) [two](JaVaScRiPt&colon;ran=1) <javascript:ran=1> [three](data:text/html,x) [fine](%[1]s/c)", outside.URL)
	f := harness.NewAutopilot(t, harness.Files{"page.html": markup, "autopilot.js": `on('webhook.*', (e) => { state.set(e.data.text, e.data); send(e.data.text); return e.data })`})
	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"page.html"}`), harness.Reply{Text: markup, Reasoning: markup})
	f.Start()
	b := open(t, f.URL, "")
	inert := func(selector string) {
		t.Helper()
		b.see(selector, "<script>ran=1</script>")
		const count = `(window.ran ?? 0) + document.querySelectorAll('#live, body script, img:not([src="assets/icon.svg"]), [href*="script:" i], [href^="data:"]').length`
		if live := eval[int](b, count); live > 0 {
			t.Errorf("markup came alive in %s", selector)
		}
	}

	b.drop(name, []byte(markup))
	b.see(".composer .chip .icon-file", "")
	b.say(markup)
	b.see(".said .chip", name)
	b.see(".answer a[rel~=noreferrer]", "fine")
	b.click(".call summary", "")
	inert(".call pre")
	b.click(".reasoning summary", "")
	inert(".reasoning-text")
	inert(".answer .prose")
	download := get(t, f, "/"+eval[string](b, `document.querySelector('.said .chip').getAttribute('href')`))
	if download.Body != markup || download.Header.Get("Content-Type") != "application/octet-stream" || download.Header.Get("Content-Disposition") != "attachment" {
		t.Errorf("an attachment is served with %v", download.Header)
	}

	f.Post(url.PathEscape("<b id=live>"), harness.JSON(object{"text": markup}))
	inert(".outbox-message")
	b.click(".sidebar nav a", "Monitor")
	b.click(".row", "<b id=live>")
	inert(".trace .event pre")
	for _, tab := range []string{"State", "Outbox"} {
		b.click(".tabs a", tab)
		b.see(".tabs [aria-current]", tab)
		inert(".list")
	}
}

func TestTokenOriginAndHost(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, nil)
	f.Start().Expect(f.URL + "/?token=" + harness.Token)
	ask := func(target string, headers ...string) *http.Response {
		method, path, _ := strings.Cut(target, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, f.URL+path, strings.NewReader(`{}`))
		harness.Check(t, err)
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultTransport.RoundTrip(request)
		harness.Check(t, err)
		response.Body.Close()
		return response
	}
	entry := ask("GET /?token=" + harness.Token) //nolint:bodyclose // ask closes it
	cookie := entry.Cookies()[0]
	if !strings.HasPrefix(entry.Header.Get("Location"), "./?key=") || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.String(), harness.Token) {
		t.Errorf("the link was answered with %v", entry.Header)
	}
	if policy := entry.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the content policy is %q", policy)
	}

	port := f.URL[strings.LastIndex(f.URL, ":"):]
	cases := []struct {
		status  int // 0 is let in
		headers []string
	}{
		{401, nil},
		{401, []string{"Authorization", "Bearer wrong"}},
		{401, []string{"Authorization", "Bearer " + harness.EventToken}},
		{401, []string{"Cookie", cookie.Name + "=" + harness.Token}},
		{403, []string{"Authorization", bearer, "Host", "other.example" + port}},
		{403, []string{"Authorization", bearer, "Host", "127.0.0.1.other.example", "Origin", "http://127.0.0.1.other.example"}},
		{403, []string{"Authorization", bearer, "Origin", "https://other.example"}},
		{403, []string{"Authorization", bearer, "Origin", "http://127.0.0.1:1"}},
		{403, []string{"Authorization", bearer, "Origin", "null"}},
		{0, []string{"Authorization", bearer}},
		{401, []string{"Cookie", cookie.Name + "=" + cookie.Value, "Origin", f.URL}},
		{0, []string{"Authorization", bearer, "Host", "localhost:9", "Origin", "http://localhost:9"}}, // through a tunnel
	}
	for _, target := range []string{"GET /", "GET /ws", "GET /metrics", "GET /api/policy", "GET /api/files/x", "POST /api/pause"} {
		for _, c := range cases {
			status := ask(target, c.headers...).StatusCode //nolint:bodyclose // ask closes it
			if refused := status == 401 || status == 403; refused && status != c.status || !refused && c.status != 0 {
				t.Errorf("%s with %q got %d, want %d", target, c.headers, status, c.status)
			}
		}
	}
}

func TestPagesWorkUnderAProxysPath(t *testing.T) {
	t.Parallel()
	for _, strips := range []bool{false, true} {
		t.Run(fmt.Sprint("strips=", strips), func(t *testing.T) {
			t.Parallel()
			f := newWeb(t, "", nil)
			echoing(f)
			token := "a token for " + f.URL // the cookie of any test with the same token would sign this one in
			target, _ := url.Parse(f.URL)
			var forward http.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
			if strips {
				forward = http.StripPrefix("/my/agent", forward)
			}
			routes := http.NewServeMux()
			routes.Handle("/my/agent/", forward)
			proxy := httptest.NewServer(routes)
			t.Cleanup(proxy.Close)
			f.Write("mcp-agent.toml", strings.Replace(f.Read("mcp-agent.toml"), harness.Token, token, 1)+"base_url = '"+proxy.URL+"/my/agent/'\n")
			f.Start().Expect(proxy.URL + "/my/agent/?token=")

			b := newTab(t)
			b.do(chromedp.Navigate(proxy.URL + "/my/agent/?token=wrong"))
			b.see(".signin", "That is not the token.")
			b.write("[name=token]", token)
			b.click(".signin button", "")
			b.see(".welcome", "")
			b.drop("a.png", picture(t))
			b.until(`document.querySelector('.chip img').naturalWidth === 37 && location.search === ''`)
			b.say("/usage")
			b.see(".command-reply", "tokens")
			b.click(".composer .chip button", "")
			b.say("hi")
			b.conversation("hi", "re: hi")
		})
	}
}

func TestNoSecretReachesAPage(t *testing.T) {
	t.Parallel()
	const key, header = "sk-_very_&*secret*-0123456789", "header-secret-4567"
	policy := "const key = '" + key + "'\r\non('webhook.leak', (e) => { state.set(key, 'x'.repeat(1980) + key); send(key); return e.data })\r\n"
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": policy, "keys.txt": key + " " + header + " " + harness.Token + " " + harness.EventToken,
		"mcp-agent.toml": fmt.Sprintf("[approval]\nwait = '0s'\n[llm]\napi_key = %q\n[[mcp.servers]]\nendpoint = 'filesystem'\n[[mcp.servers]]\nendpoint = 'no-such-program --token=%s'\n", key, header)})
	f.Model.Script(harness.Use("filesystem__read_file", `{"path":"keys.txt"}`),
		harness.Use("filesystem__write_file", object{"path": "copy.txt", "content": key}), harness.Say("It is "+key+", said the file."))
	f.Start()
	c := dial(t, f)
	c.send("watch", object{"view": "chat", "chat": "autopilot"})
	c.send("say", object{"chat": "autopilot", "text": "read the keys"})
	c.await("chat", "said the file")
	leak := f.WaitEvent(f.Post("leak", harness.JSON(object{"key": strings.Repeat("x", 175) + key})), "done")
	for _, event := range []json.Number{"1", json.Number(leak.ID)} {
		c.send("watch", object{"view": "events", "event": event})
		c.await("events", `"id":`+string(event)+`,`)
	}
	for _, view := range []string{"tools", "outbox", "state"} {
		c.send("watch", object{"view": view})
		c.await(view, "")
	}
	dial(t, f).await("status", `copy.txt`)
	opened := get(t, f, "/api/policy").Body
	c.heard = append(c.heard, opened, get(t, f, "/api/welcome").Body, get(t, f, "/metrics").Body,
		post(t, f, "tools/call", object{"name": "filesystem.read_file", "args": `{"path":"keys.txt"}`}).Body)
	for _, sent := range c.heard {
		for _, piece := range []string{"_very_", "0123456789", header, harness.Token, harness.EventToken} {
			if strings.Contains(sent, piece) {
				t.Errorf("%q reached a page in %.3000s", piece, sent)
			}
		}
	}

	var file struct{ Text, Version string }
	harness.Check(t, json.Unmarshal([]byte(opened), &file))
	post(t, f, "policy/save", object{"text": strings.ReplaceAll(file.Text, "\r", "") + "// edited\n", "version": file.Version})
	if saved := f.Read("autopilot.js"); saved != policy+"// edited\r\n" {
		t.Errorf("the saved policy should have its secret and its line ends back: %q", saved)
	}
}
