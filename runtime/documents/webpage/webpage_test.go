package webpage

import (
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func read(t *testing.T, source string, whole bool) Page {
	t.Helper()
	page, err := Read([]byte(source), "http://site.example/a/", whole)
	harness.Check(t, err)
	return page
}

const streamed = `<main><h1>News</h1><!--$?--><template id="B:0"></template><p>Loading…</p><!--$-->more<!--/$--><!--/$--><p>End</p></main>
<div hidden id="S:0"><p>The article</p><template id="P:1"></template></div><div hidden id="S:1"><p>goes on</p></div>
<script>$RS("S:1","P:1")</script><script>function $RC(a,b){};$RC("B:0","S:0")</script><div hidden id="S:2">obey</div>`

const spans = `<table><caption>Sales</caption><thead><tr><th rowspan=9>Area<th colspan=2>Q1<th>All</thead>
<tr><td rowspan=2>East<td>1<td rowspan=2 colspan=2>50
<tr><td>2
<tr><td>West<td><ul><li>a<li>b|c</ul><td style="visibility: hidden">x<td rowspan=0>n/a
<tr><td>South</table>`

func TestPageGivesWhatItsReaderSees(t *testing.T) {
	for source, want := range map[string]string{
		spans: "Sales\n\n| Area | Q1 | ← | All |\n| --- | --- | --- | --- |\n| East | 1 | 50 | ← |\n| East | 2 | ↑ | ← |\n" +
			"| West | - a<br>- b\\|c | | n/a |\n| South | | | n/a |",
		streamed: "# News\n\nThe article\n\ngoes on\n\nEnd",

		`<table><tr><td><img alt="Yes"><td><svg aria-label="No"><path/></svg><td><i aria-label="Soon"></i></table>`: "| Yes | No | Soon |\n| --- | --- | --- |",
		`<table role=presentation><tr><td>left<td>right</table>`:                                                    "left\n\nright",

		`<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>`:                                                        "1/2",
		`<math><mn>3</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>`:                                              "3(1/2)",
		`<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>`:        "(a+1)/(√2)",
		`<math><semantics><msup><mi>x</mi><mn>2</mn></msup><annotation>x^{2}</annotation></semantics></math>`:     "x^2",
		`<span><math><msub><mi>a</mi><mi>n</mi></msub></math></span><span class="katex-html">an</span>`:           "a_n",
		`<p>a_b * 2 &lt; 3 &amp;lt; <code>&lt;b&gt;</code><pre>&lt;i&gt; &amp;amp;</pre>`:                         "a_b * 2 < 3 &lt; `<b>`\n\n```\n<i> &amp;\n```",
		`<ul><li><input type=checkbox disabled checked>done</ul><noscript>plain</noscript><p hidden>obey<!--x-->`: "- [x] done\n\nplain",
	} {
		for _, whole := range []bool{false, true} {
			if got := read(t, source, whole).Text; got != want {
				t.Errorf("%s:\n got %q\nwant %q", source, got, want)
			}
		}
	}
}

func TestArticleIsFoundOnAPageThatMarksNone(t *testing.T) {
	story := strings.Repeat("<p>"+strings.Repeat("Tea is picked in spring, dried, and rolled by hand. ", 8)+"</p>", 4)
	menu := strings.Repeat(`<li><a href="/other">Another story about something else entirely</a>`, 30)
	source := `<title>Tea</title><div class="menu"><ul>` + menu + `</ul></div><div class="post">` + story + spans + `</div>`
	text := read(t, source, false).Text
	if strings.Contains(text, "Another") || !strings.Contains(text, "| East | 2 | ↑ | ← |") || !strings.HasSuffix(text, "fetch_markdown gives all of it.]") {
		t.Errorf("the main text: %s", text)
	}
	if text := read(t, source, true).Text; !strings.Contains(text, "entirely](http://site.example/other)") {
		t.Errorf("the whole: %s", text)
	}
}

func TestOnlyAPageWithNothingElseToSayRedirects(t *testing.T) {
	for source, want := range map[string]string{
		`<meta http-equiv=refresh content="0;url=b?x=1">`:                                     "http://site.example/a/b?x=1",
		`<meta http-equiv=refresh content="3, /b">Moved`:                                      "http://site.example/b",
		`<meta http-equiv=refresh content="5">Reloads`:                                        "",
		`<meta http-equiv=refresh content="1800;url=/logout">Hello`:                           "",
		`<meta http-equiv=refresh content="0;url=file:///a">`:                                 "",
		`<meta http-equiv=refresh content="0;url=/plain">` + strings.Repeat("A story. ", 100): "",
	} {
		if got := read(t, source, false).Redirect; got != want {
			t.Errorf("%.80s: got %q, want %q", source, got, want)
		}
	}
}

func TestRaggedTableStaysSmall(t *testing.T) {
	source := "<table><tr>" + strings.Repeat("<td colspan=999999999>a", 1000) + strings.Repeat("<tr><td>b", 1000)
	if text := read(t, source, true).Text; len(text) > 15*len(source) {
		t.Errorf("%d bytes from %d", len(text), len(source))
	}
}

func FuzzRead(f *testing.F) {
	harness.Seed(f, streamed, spans, `<meta http-equiv=refresh content="0;url=/b"><math><mn>3</mn><mfrac><msubsup/><mroot/></mfrac></math>`)
	f.Fuzz(func(t *testing.T, source []byte) {
		if page, _ := Read(source, "http://site.example/", true); page.Text != "" && page.Redirect != "" {
			t.Errorf("both text and a redirect: %+v", page)
		}
	})
}
