package markdown

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

const (
	// Past these, a text is shown as it is: the parser's time and the page's stack grow with them.
	maxMarkdown = 256 << 10
	maxIndent   = 200
	maxDepth    = 40
)

// An element is [tag, attributes, children…], where a child is an element or a text. Pages get these and never HTML,
// so there is no way for markup in an answer to become part of one.
type element []any

type attributes map[string]string

func tag(name string, children ...any) element { return append(element{name, nil}, children...) }

func (e element) with(attrs attributes) element {
	e[1] = attrs
	return e
}

// Elements turns Markdown into elements.
func Elements(text string) []any {
	if len(text) > maxMarkdown || nestsDeeply(text) {
		return []any{plain(text)}
	}
	source := document(text)
	return source.blocks(Parse(source))
}

func plain(text string) element { return tag("p", text).with(attributes{"class": "plain"}) }

func nestsDeeply(text string) bool {
	for line := range strings.Lines(text) {
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*0123456789.)"))]
		if strings.Count(markers, " ")+strings.Count(markers, "\t")+strings.Count(markers, ">") > maxIndent {
			return true
		}
	}
	return false
}

// document is the source to which parsed nodes refer.
type document []byte

func (d document) blocks(parent ast.Node) (nodes []any) {
	for block := range parent.Children() {
		switch b := block.(type) {
		case *ast.Paragraph:
			nodes = append(nodes, d.paragraph(b)...)
		case *ast.Heading:
			nodes = append(nodes, tag("h"+strconv.Itoa(b.Level), d.inlines(b, 0)...))
		case *ast.Blockquote:
			nodes = append(nodes, tag("blockquote", d.blocks(b)...))
		case *ast.List:
			if b.IsOrdered() {
				nodes = append(nodes, tag("ol", d.blocks(b)...).with(attributes{"start": strconv.Itoa(b.Start)}))
			} else {
				nodes = append(nodes, tag("ul", d.blocks(b)...))
			}
		case *ast.ListItem:
			nodes = append(nodes, tag("li", d.blocks(b)...))
		case *ast.CodeBlock:
			nodes = append(nodes, tag("pre", strings.TrimSuffix(b.Value.Str(d), "\n")).with(attributes{"language": b.Info.Value(d)}))
		case *ast.HTMLBlock:
			nodes = append(nodes, plain(strings.TrimSuffix(b.Value.Str(d), "\n")))
		case *ast.ThematicBreak:
			nodes = append(nodes, tag("hr"))
		case *gfm.Table:
			nodes = append(nodes, tag("div", tag("table", d.blocks(b)...)).with(attributes{"class": "scrolls"}))
		case *gfm.TableHeader:
			nodes = append(nodes, tag("thead", d.row("th", b)))
		case *gfm.TableBody:
			nodes = append(nodes, tag("tbody", d.blocks(b)...))
		case *gfm.TableRow:
			nodes = append(nodes, d.row("td", b))
		}
	}
	return nodes
}

func (d document) paragraph(p *ast.Paragraph) (nodes []any) {
	if status, isTask := extension.TaskStatusOf(p.Parent()); isTask && p.PreviousSibling() == nil {
		nodes = []any{map[bool]string{true: "☐ ", false: "☑ "}[status == extension.TaskStatusActive]}
	}
	nodes = append(nodes, d.inlines(p, 0)...)
	if list, inList := p.Parent().Parent().(*ast.List); inList && list.IsTight {
		return nodes
	}
	return []any{tag("p", nodes...)}
}

func (d document) row(kind string, cells ast.Node) element {
	row := tag("tr")
	for node := range cells.Children() {
		if cell, ok := node.(*gfm.TableCell); ok {
			row = append(row, tag(kind, d.inlines(cell, 0)...).with(attributes{"class": cell.Alignment.String()}))
		}
	}
	return row
}

func (d document) inlines(parent ast.Node, depth int) (nodes []any) {
	if depth++; depth > maxDepth {
		return []any{"…"}
	}
	for inline := range parent.Children() {
		switch x := inline.(type) {
		case *ast.Text:
			if nodes = append(nodes, x.Value.Value(d)); x.SoftLineBreak() || x.HardLineBreak() {
				nodes = append(nodes, tag("br"))
			}
		case *ast.Strong:
			nodes = append(nodes, tag("strong", d.inlines(x, depth)...))
		case *ast.Emphasis:
			nodes = append(nodes, tag("em", d.inlines(x, depth)...))
		case *gfm.Strikethrough:
			nodes = append(nodes, tag("del", d.inlines(x, depth)...))
		case *ast.CodeSpan:
			nodes = append(nodes, tag("code", x.Value.Value(d)))
		case *ast.AutoLink:
			nodes = append(nodes, link(x.Destination.Value(d), []any{x.Label.Value(d)}))
		case *ast.Link:
			nodes = append(nodes, link(x.Destination.Value(d), d.inlines(x, depth)))
		case *ast.Image: // loading it would tell its host whatever the address holds
			nodes = append(nodes, link(x.Destination.Value(d), append([]any{"🖼 "}, d.inlines(x, depth)...)))
		case *ast.RawHTML:
			if html := x.Value.Str(d); strings.Trim(strings.ToLower(html), "</ >") == "br" { // the only way to break a line in a table
				nodes = append(nodes, tag("br"))
			} else {
				nodes = append(nodes, html)
			}
		}
	}
	return nodes
}

func link(address string, children []any) element {
	if target, err := url.Parse(address); err != nil || target.Scheme != "http" && target.Scheme != "https" && target.Scheme != "mailto" {
		return tag("span", children...)
	}
	return tag("a", children...).with(attributes{"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"})
}
