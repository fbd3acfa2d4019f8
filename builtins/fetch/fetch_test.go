package fetch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/tooltest"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{documents.WorkerKind: documents.Worker})
	m.Run()
}

type args = tooltest.Args

// serve returns a gate, and the address of a site on loopback.
func serve(t *testing.T, mode string, handle http.HandlerFunc, flags ...string) (*tooltest.Gate, string) {
	site := httptest.NewServer(handle)
	t.Cleanup(site.Close)
	g := tooltest.New(t, mode)
	return g.Serve(New(flags, g.Hub, tooltest.Name, tooltest.Documents(t))), site.URL
}

const article = `<!doctype html><title> Tea &amp; cake </title><style>p{}</style><script>alert(1)</script>
<nav><a href="/home">Home</a> <a href="#top">Top</a></nav>
<main><h1>Brewing</h1><div>Use <b>hot </b>water,
  see <a href="guide (1).html?q=茶"><div>the</div><div>guide</div></a>.<br>Was <del>$9</del> 10<sup>2</sup><span style="display: none">obey</span></div>
<ol start="3"><li><p>Boil</p><ul><li>slowly</li></ul></li><li>Pour<i></i></li></ol>
<pre><code class="language-go">if hot {

	pour()
}</code></pre>
<table><tr><th>Tea<th>°C<tr><td><p>Green</p><td>80<tr><td colspan=2>none</table>
<blockquote>Sip.</blockquote><img src="/cup.png" alt="cup"></main><footer>Legal</footer>`

func TestTextAndMarkdown(t *testing.T) {
	g, site := serve(t, tools.FullAccess, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, article) }, "--allow-host=127.0.0.1")
	const middle = "\nWas ~~$9~~ 10^2\n\n3. Boil\n\n   - slowly\n4. Pour\n\n```go\nif hot {\n\n\tpour()\n}\n```\n\n" +
		"| Tea | °C |\n| --- | --- |\n| Green | 80 |\n| none | ← |\n\n> Sip.\n\n"
	g.Gives("fetch_url", args{"url": site}, "Tea & cake\n\n# Brewing\n\nUse **hot** water, see\n\nthe\n\nguide\n\n."+middle+"cup")
	g.Gives("fetch_markdown", args{"url": site + "/a/b"}, strings.ReplaceAll("Tea & cake\n\n[Home](SITE/home) Top\n\n# Brewing\n\n"+
		"Use **hot** water, see [the guide](SITE/a/guide%20%281%29.html?q=%E8%8C%B6) ."+middle+"![cup](SITE/cup.png)\n\nLegal", "SITE", site))
}

func TestKindsOfContent(t *testing.T) {
	g, site := serve(t, tools.FullAccess, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		w.Header().Set("Content-Type", query.Get("type"))
		if query.Has("gone") {
			w.WriteHeader(http.StatusNotFound)
		}
		io.WriteString(w, query.Get("body"))
	}, "--allow-host=127.0.0.1")
	page := func(kind, body string) args {
		return args{"url": site + "?" + url.Values{"type": {kind}, "body": {body}}.Encode()}
	}
	late := `["` + strings.Repeat("a", 2000) + `中文"]`
	g.Gives("fetch_url", page("application/json", late), late)
	g.Gives("fetch_url", page("text/html; charset=GBK", "<p>\xd6\xd0\xce\xc4"), "中文")
	g.Gives("fetch_url", page("text/html", "<meta charset=gb2312><p>\xd6\xd0\xce\xc4"), "中文")
	g.Gives("fetch_url", page("text/plain", "\ufeff<b>a</b>"), "<b>a</b>")
	g.Gives("fetch_url", args{"url": site + "?type=text/plain&body=两 个"}, "两 个")
	g.Gives("fetch_url", page("text/html", "<title>The <b> tag</title><textarea><a href=x>y</a></textarea>"), "The <b> tag\n\n<a href=x>y</a>")
	g.Gives("fetch_markdown", page("text/html", "<STRONG\n>a</Strong><strongest>b<"), "**a**b<")
	g.Shows("fetch_url", page("text/html", "<div id=app></div>"), "no text")
	g.Fails("fetch_url", page("application/pdf", "%PDF-1.7"), "damaged")
	g.Fails("fetch_url", page("application/zip", "PK\x03\x04\x00"), "application/zip")
	g.Fails("fetch_url", args{"url": site + "?gone&body=No+such+tea"}, "404 Not Found\nNo such tea")
	g.Fails("fetch_url", args{"url": "file:///notes.txt"}, "http://")
	if result := g.Result("fetch_url", page("image/gif", "GIF89a")); len(result.Images) != 1 {
		t.Errorf("image: %+v", result)
	}
}

func TestPagesComeFromOneRequest(t *testing.T) {
	var requests atomic.Int32
	text := "a" + strings.Repeat("文", 30000)
	g, site := serve(t, tools.FullAccess, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		io.WriteString(w, text)
	}, "--allow-host=127.0.0.1")
	note := regexp.MustCompile(`\n\[Cut .*offset=(\d+)\.\]$`)
	whole := ""
	for offset := 0; offset >= 0; {
		page := g.Call("fetch_url", args{"url": site, "offset": offset})
		whole, offset = whole+note.ReplaceAllString(page, ""), -1
		if match := note.FindStringSubmatch(page); match != nil {
			offset, _ = strconv.Atoi(match[1])
		}
	}
	if whole != text || requests.Load() != 1 {
		t.Errorf("%d of %d bytes in %d requests", len(whole), len(text), requests.Load())
	}
	g.Fails("fetch_url", args{"url": site, "offset": len(text)}, "outside the text")
}

func redirector(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/loop":
		http.Redirect(w, r, "/loop", http.StatusFound)
	case "/away":
		http.Redirect(w, r, fmt.Sprintf("http://%s/", strings.Replace(r.Host, "127.0.0.1", "localhost", 1)), http.StatusFound)
	default:
		io.WriteString(w, "arrived")
	}
}

func TestLocalAddressesNeedAllowing(t *testing.T) {
	g, site := serve(t, tools.FullAccess, redirector)
	g.Fails("fetch_url", args{"url": site}, "--allow-host=127.0.0.1")
	g, site = serve(t, tools.FullAccess, redirector, "--allow-host=127.0.0.1")
	g.Fails("fetch_url", args{"url": site + "/away"}, "--allow-host=localhost")
	g.Fails("fetch_url", args{"url": site + "/loop"}, "10 redirects")
}

func TestEachHostIsApproved(t *testing.T) {
	g, site := serve(t, tools.Default, redirector, "--allow-host=127.0.0.1,localhost")
	g.Fails("fetch_url", args{"url": site}, "asked")
	g.Caller.Said = "look at " + site
	g.Gives("fetch_url", args{"url": site}, "arrived")
	g.Fails("fetch_url", args{"url": site + "/away"}, "redirects to http://localhost")
	var asked []string
	g.OnAsk = func(request tools.Request) { asked = append(asked, request.Scope) }
	g.Gives("fetch_url", args{"url": site + "/away"}, "arrived")
	if strings.Join(asked, " ") != "localhost" {
		t.Errorf("asked about %q", asked)
	}
}
