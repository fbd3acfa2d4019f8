package fetch

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// hidden reports an element that a person would not see, where instructions for a model like to hide.
func hidden(n *html.Node) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" && a.Val != "until-found" ||
			a.Key == "style" && strings.Contains(strings.ReplaceAll(a.Val, " ", ""), "display:none")
	})
}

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

func inside(n *html.Node, kinds ...atom.Atom) bool {
	return slices.ContainsFunc(slices.Collect(n.Ancestors()), is(kinds...))
}

// rawText keeps white space, and takes an element that holds a line of code for a line.
func rawText(n *html.Node) string {
	var text strings.Builder
	for descendant := range n.Descendants() {
		switch {
		case descendant.Type == html.TextNode:
			text.WriteString(descendant.Data)
		case descendant.DataAtom == atom.Br, descendant.DataAtom == atom.Div && !strings.HasSuffix(text.String(), "\n"):
			text.WriteByte('\n')
		}
	}
	return text.String()
}
