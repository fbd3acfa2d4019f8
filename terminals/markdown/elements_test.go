package markdown

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// outline writes elements as tag(children).
func outline(nodes []any) (text string) {
	for _, node := range nodes {
		if e, isElement := node.(element); isElement {
			node = fmt.Sprintf("%s(%s)", e[0], outline(e[2:]))
		}
		text += fmt.Sprint(node)
	}
	return text
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"# Hi\r\n\r\n*a* `b<c` ~~d~~ \\* &amp;":     "h1(Hi)p(em(a) code(b<c) del(d) * &)",
		"3. a\n   - [x] b":                          "ol(li(aul(li(☑ b))))",
		"```js\nnot closed yet":                     "pre(not closed yet)",
		"|a|b|\n|-|-|\n|1<br>2|":                    "div(table(thead(tr(th(a)th(b)))tbody(tr(td(1br()2)td()))))",
		"<div>\nraw\n</div>":                        "p(<div>\nraw\n</div>)",
		"[a](/api/pause) [b](https://x.test)":       "p(span(a) a(b))",
		"**注意：**不要，2 ** 3 ** 4":                     "p(strong(注意：)不要，2 ** 3 ** 4)",
		"a_b_c, 5~10 和 20~30, *.go or *.js":         "p(a_b_c, 5~10 和 20~30, *.go or *.js)",
		"(https://x.test/北京). <a@x.test> `a\nb`\nc": "p((a(https://x.test/北京)). a(a@x.test) code(a b)br()c)",
		"a~\nb ~~~ c":                               "p(a~br()b ~~~ c)",
		"见 https://x.test/a，谢谢":                     "p(见 a(https://x.test/a)，谢谢)",
	} {
		if got := outline(Elements(source)); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	for _, piece := range []string{">", "- ", "*a ", "[", "**a *", "|a|\n|-|\n", "1. [ ] ", "\t>", "<a "} {
		f.Add(piece, uint16(20_000))
	}
	f.Fuzz(func(t *testing.T, piece string, times uint16) {
		text := strings.Repeat(piece, int(times)%(1+100_000/(len(piece)+1)))
		if encoded, err := json.Marshal(Elements(text + "x" + strings.Repeat("*", int(times)))); err != nil || !json.Valid(encoded) {
			t.Errorf("%q × %d cannot be sent: %v", piece, times, err)
		}
	})
}

func TestHTMLKeepsTextAsTextAndLoadsNothing(t *testing.T) {
	for source, want := range map[string]string{
		"**a** <b>\nc":                  "<p><strong>a</strong> &lt;b&gt;<br>c</p>",
		"![x](https://x.test/?q=\"a\")": `<p><a href="https://x.test/?q=&#34;a&#34;" title="https://x.test/?q=&#34;a&#34;">🖼 x</a></p>`,
		"[a](javascript:b)":             "<p><span>a</span></p>",
		"<script>\na</script>":          `<p style="white-space:pre-wrap">&lt;script&gt;` + "\na&lt;/script&gt;</p>",
	} {
		if got := HTML(source); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}
