package fetch

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxTags bounds a page's tree, which takes some twenty times the memory of its tags.
const maxTags = 500_000

var formattingTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<(/?)((?i:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/>])`)
})

// parse returns a page's tree, and whether the page had to be cut.
func parse(source string) (document *html.Node, cut bool, err error) {
	tags := 0
	if end := strings.IndexFunc(source, func(r rune) bool {
		if r == '<' {
			tags++
		}
		return tags > maxTags
	}); end >= 0 {
		source, cut = source[:end], true
	}
	// HTML reopens unclosed formatting elements in every later block, so a small page could make millions.
	// Under another name they are ordinary elements.
	source = formattingTag().ReplaceAllString(source, "<${1}plain-$2")
	if document, err = html.ParseWithOptions(strings.NewReader(source), html.ParseOptionEnableScripting(false)); err != nil {
		return nil, false, err
	}
	for n := range document.Descendants() {
		if name, renamed := strings.CutPrefix(n.Data, "plain-"); renamed && n.Type == html.ElementNode {
			n.DataAtom = atom.Lookup([]byte(name))
			n.Data = name
		}
	}
	return document, cut, nil
}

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
