package fetch

import (
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxTags bounds a page's tree, which takes some twenty times the memory of its tags.
const maxTags = 500_000

// plainMark is put before the name of a formatting element. HTML reopens an unclosed one in every later block, so a
// small page could make millions. Under another name it is an ordinary element.
const plainMark = "plain-"

// renameFormatting also cuts a page that has too many tags.
func renameFormatting(source string) (renamed string, cut bool) {
	var page strings.Builder
	page.Grow(len(source) + len(source)/8)
	for range maxTags {
		text, rest, found := strings.Cut(source, "<")
		if page.WriteString(text); !found {
			return page.String(), false
		}
		source = strings.TrimPrefix(rest, "/")
		page.WriteByte('<')
		page.WriteString(rest[:len(rest)-len(source)])
		start := source[:min(len(source), len("strong>"))]
		switch strings.ToLower(start[:max(strings.IndexAny(start, " \t\n\f\r/>"), 0)]) {
		case "a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u":
			page.WriteString(plainMark)
		}
	}
	text, _, cut := strings.Cut(source, "<")
	return page.String() + text, cut
}

// parse returns a page's tree, and whether the page had to be cut.
func parse(ctx context.Context, source string) (document *html.Node, cut bool, err error) {
	source, cut = renameFormatting(source)
	if document, err = html.ParseWithOptions(stoppable{ctx, strings.NewReader(source)}, html.ParseOptionEnableScripting(false)); err != nil {
		return nil, false, err
	}
	restore := strings.NewReplacer("<"+plainMark, "<", "</"+plainMark, "</")
	for n := range document.Descendants() {
		if name, renamed := strings.CutPrefix(n.Data, plainMark); renamed && n.Type == html.ElementNode {
			n.DataAtom = atom.Lookup([]byte(name))
			n.Data = name
		} else if n.Type == html.TextNode && is(atom.Textarea, atom.Title, atom.Xmp)(n.Parent) { // where a tag is text
			n.Data = restore.Replace(n.Data)
		}
	}
	return document, cut, nil
}

// stoppable lets a context end the parser, which takes time quadratic in some tags, such as a repeated <html>.
type stoppable struct {
	ctx context.Context
	io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	return s.Reader.Read(p[:min(len(p), 1<<10)])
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
