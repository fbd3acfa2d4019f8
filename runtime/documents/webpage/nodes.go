package webpage

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"mcp-agent/runtime/tools"
)

func attribute(n *html.Node, name string) string { return dom.GetAttributeOr(n, name, "") }

// is matches HTML elements, and not those of SVG that have the same names.
func is(kinds ...atom.Atom) func(*html.Node) bool {
	return func(n *html.Node) bool { return n.Namespace == "" && slices.Contains(kinds, n.DataAtom) }
}

func find(n *html.Node, wanted func(*html.Node) bool) *html.Node {
	for descendant := range n.Descendants() {
		if wanted(descendant) {
			return descendant
		}
	}
	return nil
}

func removeAll(n *html.Node, unwanted func(*html.Node) bool) {
	for _, child := range slices.Collect(n.ChildNodes()) {
		if unwanted(child) {
			n.RemoveChild(child)
		} else {
			removeAll(child, unwanted)
		}
	}
}

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

// setApart keeps an element's text from running into its neighbours'.
func setApart(n *html.Node) {
	n.InsertBefore(textNode(" "), n.FirstChild)
	n.AppendChild(textNode(" "))
}

// textSize counts the bytes of text below n, without the indentation of its source.
func textSize(n *html.Node) (size int) {
	for descendant := range n.Descendants() {
		if descendant.Type == html.TextNode {
			for word := range strings.FieldsSeq(descendant.Data) {
				size += len(word)
			}
		}
	}
	return size
}

// resolve returns where a link leads, or nil if that is nowhere a reader can go.
func resolve(base *url.URL, reference string) *url.URL {
	reference = strings.TrimSpace(reference)
	target, err := base.Parse(reference)
	if err != nil || reference == "" || reference[0] == '#' || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
		return nil
	}
	target.RawQuery = tools.EscapeQuery(target.RawQuery)
	return target
}
