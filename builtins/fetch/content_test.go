package fetch

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
)

func TestCharsetIsWhatWasDeclaredElseUTF8(t *testing.T) {
	t.Parallel()
	const gbk = "\xd6\xd0\xce\xc4"
	late := "<style>" + strings.Repeat("p{}", 1000) + "</style>"
	cases := []struct{ kind, body, want string }{
		{"application/xml", `<?xml version="1.0" encoding='GB2312'?><a>` + gbk, `<?xml version="1.0" encoding='GB2312'?><a>中文`},
		{"application/xhtml+xml", `<?xml version="1.0" encoding="gbk"?><p>` + gbk, "中文"},
		{"text/html", late + "<META charset=gbk><p>" + gbk, "中文"},
		{"text/html", late + `<meta content="text/html; charset=GBK" http-equiv=Content-Type><p>` + gbk, "中文"},
		{"text/html", "<!-- <meta charset=gbk> --><script>'<meta charset=gbk>'</script><p>中文", "中文"},
		{"text/html", "<meta charset=utf-16><p>中文", "中文"},
		{"text/html; charset=utf-8", "<meta charset=gbk><p>中文", "中文"},
		{"text/html; charset=gbk", "\ufeff<p>中文", "中文"},
		{"text/html; charset=nonsense", "<p>中\xff文", "中\ufffd文"},
		{"text/plain", "<meta charset=gbk>中\xff文", "<meta charset=gbk>中\ufffd文"},
	}
	g, site := serve(t, tools.FullAccess, func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Type", cases[i].kind)
		io.WriteString(w, cases[i].body)
	}, "--allow-host=127.0.0.1")
	for i, c := range cases {
		g.Gives("fetch_url", args{"url": fmt.Sprint(site, "/", i)}, c.want)
	}
}

func FuzzDeclaredEncoding(f *testing.F) {
	harness.Seed(f, `<?xml encoding="gbk"?><meta http-equiv=content-type content="a; charset='big5'"><meta charset=x>`)
	f.Fuzz(func(t *testing.T, body []byte) {
		if declaredEncoding("", body, true) == nil {
			t.Error("no encoding")
		}
	})
}

func TestMetaRefreshIsARedirect(t *testing.T) {
	t.Parallel()
	g, site := serve(t, tools.Default, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		target := map[string]string{"/": "new", "/a": "/b", "/b": "/a", "/away": "http://" + strings.Replace(r.Host, "127.0.0.1", "localhost", 1) + "/new"}[r.URL.Path]
		if target == "" {
			io.WriteString(w, "<p>arrived")
			return
		}
		fmt.Fprintf(w, `<meta http-equiv="Refresh" content="0; URL='%s'"><p>Moved.`, target)
	}, "--allow-host=127.0.0.1,localhost")
	g.Caller.Said = "look at " + site
	g.Gives("fetch_url", args{"url": site}, "arrived")
	g.Fails("fetch_url", args{"url": site + "/a"}, "10 redirects")
	g.Fails("fetch_url", args{"url": site + "/away"}, "redirects to http://localhost")
}

func TestDocumentComesInPartsFromOneRequest(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	pages := []string{samples.Text("cover")}
	for range 5 {
		pages = append(pages, samples.Scan)
	}
	files := map[string]string{"/paper": samples.PDF(pages...), "/download": samples.File(t, "openpyxl.xlsx"), "/n.ipynb": `{"cells":[{"cell_type":"raw","source":"tea"}]}`}
	g, site := serve(t, tools.FullAccess, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/octet-stream")
		io.WriteString(w, files[r.URL.Path])
	}, "--allow-host=127.0.0.1")
	first := g.Result("fetch_url", args{"url": site + "/paper"})
	note := regexp.MustCompile(`offset=(\d+)\.\]$`).FindStringSubmatch(first.Text)
	if note == nil || !strings.HasPrefix(first.Text, "[Page 1 of 6]\ncover\n") || len(first.Images) != 4 {
		t.Fatalf("%d images and %q", len(first.Images), first.Text)
	}
	offset, _ := strconv.Atoi(note[1])
	if rest := g.Result("fetch_url", args{"url": site + "/paper", "offset": offset}); !strings.HasPrefix(rest.Text, "[Page 6 of 6: scanned") || len(rest.Images) != 1 || requests.Load() != 1 {
		t.Errorf("%d images and %q in %d requests", len(rest.Images), rest.Text, requests.Load())
	}
	g.Shows("fetch_markdown", args{"url": site + "/download"}, "| 华东 | 茶 |")
	g.Gives("fetch_url", args{"url": site + "/n.ipynb"}, "[Cell 1 of 1: raw]\ntea\n")
}
