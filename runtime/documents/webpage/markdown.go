package webpage

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// toMarkdown escapes nothing: a model reads the result as it stands, and quotes from it.
func toMarkdown(root *html.Node, address *url.URL, links bool) (string, error) {
	for _, n := range slices.Collect(root.Descendants()) {
		switch {
		case is(atom.A)(n) && (!links || !makeAbsolute(n, "href", address)):
			n.DataAtom, n.Data = atom.Span, "span"
		case is(atom.A)(n):
			joinLines(n)
		case is(atom.Img)(n) && (!links || !makeAbsolute(n, "src", address)):
			dom.ReplaceNode(n, textNode(description(n)))
		}
	}
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), strikethrough.NewStrikethroughPlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
	))
	// The base plugin writes < and > as entities. Doing so to & before it lets all three be put back exactly.
	c.Register.TextTransformer(replacing("&", "&amp;"), converter.PriorityEarly)
	c.Register.TextTransformer(replacing("&lt;", "<", "&gt;", ">", "&amp;", "&", "\u00a0", " "), converter.PriorityLate)
	c.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityEarly)
	for _, name := range []string{"tr", "td", "th", "dt", "dd", "caption", "summary"} {
		c.Register.TagType(name, converter.TagTypeBlock, converter.PriorityEarly)
	}
	converted, err := c.ConvertNode(root)
	var text strings.Builder
	for line := range bytes.SplitSeq(converted, []byte("\n")) {
		text.Write(bytes.TrimRight(line, " "))
		text.WriteByte('\n')
	}
	return strings.TrimSpace(text.String()), err
}

// joinLines puts the text of a link that is drawn as a card on one line.
func joinLines(link *html.Node) {
	if find(link, is(atom.Table, atom.Pre)) != nil {
		return
	}
	for _, n := range slices.Collect(link.Descendants()) {
		if is(atom.Br)(n) || dom.NameIsBlockNode(dom.NodeName(n)) {
			n.DataAtom, n.Data = atom.Span, "span"
			setApart(n)
		}
	}
}

func replacing(pairs ...string) converter.HandleTextTransformFunc {
	replacer := strings.NewReplacer(pairs...)
	return func(_ converter.Context, text string) string { return replacer.Replace(text) }
}

// makeAbsolute reports whether an element's address is one that a reader can follow.
func makeAbsolute(n *html.Node, key string, address *url.URL) bool {
	target := resolve(address, attribute(n, key))
	if target != nil {
		n.Attr = []html.Attribute{{Key: key, Val: target.String()}, {Key: "alt", Val: attribute(n, "alt")}}
	}
	return target != nil
}

// description stands for an image, such as a tick that is called "Yes".
func description(image *html.Node) string {
	if alt := strings.TrimSpace(attribute(image, "alt")); alt != "" {
		return " " + alt + " "
	}
	return ""
}
