package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"mcp-agent/runtime/sandbox/guard"

	"mcp-agent/runtime/tools"
)

// renderer turns a page into text or Markdown in one pass. It runs in the agent's own process on pages from anyone,
// so it pads no table and stops at a fixed size, or when its context ends.
type renderer struct {
	writer
	ctx      context.Context
	base     *url.URL
	markdown bool
}

// rendering admits two pages at once, since a tree takes many times the memory of its page.
var rendering = make(chan struct{}, 2)

func render(ctx context.Context, source string, address *url.URL, markdown bool) (string, error) {
	select {
	case rendering <- struct{}{}:
		defer func() { <-rendering }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	document, cut, err := parse(ctx, source)
	if err != nil {
		return "", fmt.Errorf("the page cannot be read as HTML: %w", err)
	}
	r := &renderer{ctx: ctx, base: address, markdown: markdown}
	if base := find(document, is(atom.Base)); base != nil {
		r.base = cmp.Or(r.resolve(attribute(base, "href")), address)
	}
	main := find(document, func(n *html.Node) bool {
		return (n.DataAtom == atom.Main || attribute(n, "role") == "main") && !hidden(n)
	})
	if !markdown && main != nil {
		r.children(main)
	}
	if r.Len() == 0 {
		r.children(document)
	}
	text := r.String()
	if title := find(document, is(atom.Title)); title != nil && text != "" {
		name := strings.Join(strings.Fields(rawText(title)), " ")
		if first, _, _ := strings.Cut(text, "\n"); name != "" && strings.TrimLeft(first, "# ") != name {
			text = name + "\n\n" + text
		}
	}
	if cut || r.Len() > guard.MaxBody {
		text += "\n[The page passes the limit of 500,000 tags or 32 MiB of text; the rest is left out.]"
	}
	return text, context.Cause(ctx)
}

func (r *renderer) children(n *html.Node) {
	for child := n.FirstChild; child != nil && r.Len() <= guard.MaxBody && r.ctx.Err() == nil; child = child.NextSibling {
		if child.Type == html.TextNode {
			r.words(child.Data)
		} else if child.Type == html.ElementNode && !r.skips(child) {
			r.element(child)
		}
	}
}

func (r *renderer) skips(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Template, atom.Svg, atom.Iframe, atom.Select, atom.Annotation:
		return true
	case atom.Nav, atom.Footer, atom.Aside:
		// Inside an article, an aside or a footer is a note that belongs to it.
		if !r.markdown && (n.DataAtom == atom.Nav || !inside(n, atom.Main, atom.Article, atom.Section, atom.Blockquote)) {
			return true
		}
	}
	return hidden(n)
}

func (r *renderer) element(n *html.Node) {
	content := func() { r.children(n) }
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		r.block(2, func() { r.styled(strings.Repeat("#", int(n.Data[1]-'0'))+" ", "", content) })
	case atom.P, atom.Dl, atom.Figure, atom.Hr:
		r.block(2, content)
	case atom.Div, atom.Section, atom.Article, atom.Main, atom.Header, atom.Footer, atom.Nav, atom.Aside, atom.Form, atom.Br,
		atom.Dt, atom.Dd, atom.Li, atom.Tr, atom.Caption, atom.Figcaption, atom.Details, atom.Summary, atom.Address:
		r.block(1, content)
	case atom.Td, atom.Th, atom.Button, atom.Label:
		r.space = true
		content()
		r.space = true
	case atom.Blockquote:
		r.block(2, func() { r.indented("> ", content) })
	case atom.Ul, atom.Ol:
		r.list(n)
	case atom.Table:
		r.block(2, func() { r.table(n) })
	case atom.Pre:
		r.block(2, func() { r.preformatted(n) })
	case atom.Sup:
		r.wrap("^", "", content)
	case atom.Del, atom.S:
		r.oneLine(func() { r.wrap("~~", "~~", content) }) // a struck price must not read as the price
	default:
		r.phrase(n, content)
	}
}

// phrase writes an element that lies within a line.
func (r *renderer) phrase(n *html.Node, content func()) {
	if !r.markdown {
		content()
		return
	}
	switch n.DataAtom {
	case atom.B, atom.Strong:
		r.wrap("**", "**", content)
	case atom.I, atom.Em:
		r.wrap("*", "*", content)
	case atom.Code, atom.Kbd:
		r.styled("`", "`", content)
	case atom.A:
		if target := r.resolve(attribute(n, "href")); target != nil {
			r.styled("[", "]("+linkTarget(target)+")", content)
		} else {
			content()
		}
	case atom.Img:
		if source := r.resolve(attribute(n, "src")); source != nil {
			r.put("![" + strings.Join(strings.Fields(attribute(n, "alt")), " ") + "](" + linkTarget(source) + ")")
		}
	default:
		content()
	}
}

func (r *renderer) block(breaks int, content func()) {
	r.lineBreak(breaks)
	content()
	r.lineBreak(breaks)
}

func (r *renderer) styled(open, end string, content func()) {
	if !r.markdown || r.inline && end == "" {
		open, end = "", ""
	}
	r.oneLine(func() { r.wrap(open, end, content) })
}

func (r *renderer) list(n *html.Node) {
	number, err := strconv.Atoi(attribute(n, "start"))
	if err != nil {
		number = 1
	}
	breaks := 2
	if r.indent != "" {
		breaks = 1
	}
	r.lineBreak(breaks)
	for item := range n.ChildNodes() {
		switch {
		case item.Type == html.TextNode:
			r.words(item.Data)
		case item.Type != html.ElementNode || r.skips(item):
		case item.DataAtom != atom.Li || r.inline:
			r.element(item)
		default:
			if r.bullet = "- "; n.DataAtom == atom.Ol {
				r.bullet = strconv.Itoa(number) + ". "
				number++
			}
			r.block(1, func() { r.indented(strings.Repeat(" ", len(r.bullet)), func() { r.children(item) }) })
			r.bullet = ""
		}
	}
	r.lineBreak(breaks)
}

func (r *renderer) table(n *html.Node) {
	const maxSpan = 20
	if r.inline || attribute(n, "role") == "presentation" || find(n, is(atom.Table, atom.Pre, atom.H1, atom.H2, atom.H3)) != nil {
		r.children(n) // it lays out the page, and holds no data
		return
	}
	first := true
	for row := range n.Descendants() {
		if row.DataAtom == atom.Caption {
			r.block(2, func() { r.children(row) })
		}
		if row.DataAtom != atom.Tr || hidden(row) || r.Len() > guard.MaxBody {
			continue
		}
		r.put("|")
		columns := 0
		for cell := range row.ChildNodes() {
			if is(atom.Td, atom.Th)(cell) && !hidden(cell) {
				span, _ := strconv.Atoi(attribute(cell, "colspan"))
				span = min(max(span, 1), maxSpan)
				r.space, columns = true, columns+span
				r.oneLine(func() { r.children(cell) })
				r.WriteString(strings.Repeat(" |", span))
			}
		}
		if r.lineBreak(1); first && r.markdown {
			r.put("|" + strings.Repeat(" --- |", columns))
			r.lineBreak(1)
		}
		first = false
	}
}

func (r *renderer) preformatted(n *html.Node) {
	text := strings.Trim(rawText(n), "\n")
	if r.markdown && !r.inline {
		fence := "```"
		if strings.Contains(text, fence) {
			fence = "~~~~"
		}
		_, language, _ := strings.Cut(attribute(cmp.Or(find(n, is(atom.Code)), n), "class"), "language-")
		language, _, _ = strings.Cut(language, " ")
		text = fence + language + "\n" + text + "\n" + fence
	}
	for line := range strings.SplitSeq(text, "\n") {
		if r.Len() <= guard.MaxBody {
			r.put(line)
			r.lineBreak(1)
		}
	}
}

// resolve returns where a link leads, or nil if that is nowhere a reader can go.
func (r *renderer) resolve(reference string) *url.URL {
	reference = strings.TrimSpace(reference)
	target, err := r.base.Parse(reference)
	if err != nil || reference == "" || reference[0] == '#' || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
		return nil
	}
	target.RawQuery = tools.EscapeQuery(target.RawQuery)
	return target
}

func linkTarget(target *url.URL) string {
	return strings.ReplaceAll(strings.ReplaceAll(target.String(), "(", "%28"), ")", "%29")
}
