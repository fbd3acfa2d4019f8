package web

import (
	"bytes"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"rsc.io/markdown"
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

// render turns Markdown into elements.
func render(text string) []any {
	if len(text) > maxMarkdown || nestsDeeply(text) {
		return []any{tag("p", text).with(attributes{"class": "plain"})}
	}
	parser := markdown.Parser{Table: true, Strikethrough: true, TaskListItems: true, AutoLinkText: true}
	return blocks(parser.Parse(text).Blocks)
}

func nestsDeeply(text string) bool {
	for line := range strings.Lines(text) {
		markers := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*0123456789.)"))]
		if strings.Count(markers, " ")+strings.Count(markers, "\t")+strings.Count(markers, ">") > maxIndent {
			return true
		}
	}
	return false
}

func blocks(list []markdown.Block) (nodes []any) {
	for _, block := range list {
		switch b := block.(type) {
		case *markdown.Text:
			nodes = append(nodes, inlines(b.Inline, 0)...)
		case *markdown.Paragraph:
			nodes = append(nodes, tag("p", inlines(b.Text.Inline, 0)...))
		case *markdown.Heading:
			nodes = append(nodes, tag("h"+strconv.Itoa(b.Level), inlines(b.Text.Inline, 0)...))
		case *markdown.Quote:
			nodes = append(nodes, tag("blockquote", blocks(b.Blocks)...))
		case *markdown.List:
			if b.Bullet == '.' || b.Bullet == ')' {
				nodes = append(nodes, tag("ol", blocks(b.Items)...).with(attributes{"start": strconv.Itoa(b.Start)}))
			} else {
				nodes = append(nodes, tag("ul", blocks(b.Items)...))
			}
		case *markdown.Item:
			nodes = append(nodes, tag("li", blocks(b.Blocks)...))
		case *markdown.CodeBlock:
			nodes = append(nodes, tag("pre", strings.Join(b.Text, "\n")).with(attributes{"language": b.Info}))
		case *markdown.HTMLBlock:
			nodes = append(nodes, tag("p", strings.Join(b.Text, "\n")).with(attributes{"class": "plain"}))
		case *markdown.ThematicBreak:
			nodes = append(nodes, tag("hr"))
		case *markdown.Table:
			nodes = append(nodes, table(b))
		}
	}
	return nodes
}

func table(t *markdown.Table) element {
	row := func(kind string, cells []*markdown.Text) element {
		row := tag("tr")
		for i, cell := range cells {
			row = append(row, tag(kind, inlines(cell.Inline, 0)...).with(attributes{"class": t.Align[i]}))
		}
		return row
	}
	body := tag("tbody")
	for _, cells := range t.Rows {
		body = append(body, row("td", cells))
	}
	return tag("div", tag("table", tag("thead", row("th", t.Header)), body)).with(attributes{"class": "scrolls"})
}

func inlines(list []markdown.Inline, depth int) (nodes []any) {
	if depth++; depth > maxDepth {
		return []any{"…"}
	}
	for _, inline := range list {
		switch x := inline.(type) {
		case *markdown.Plain:
			nodes = append(nodes, boldInChinese(x.Text)...)
		case *markdown.Strong:
			nodes = append(nodes, tag("strong", inlines(x.Inner, depth)...))
		case *markdown.Emph:
			nodes = append(nodes, tag("em", inlines(x.Inner, depth)...))
		case *markdown.Del:
			nodes = append(nodes, tag("del", inlines(x.Inner, depth)...))
		case *markdown.Code:
			nodes = append(nodes, tag("code", x.Text))
		case *markdown.SoftBreak, *markdown.HardBreak:
			nodes = append(nodes, tag("br"))
		case *markdown.Task:
			nodes = append(nodes, map[bool]string{true: "☑", false: "☐"}[x.Checked])
		case *markdown.AutoLink:
			nodes = append(nodes, link(x.URL, []any{x.Text}))
		case *markdown.Link:
			nodes = append(nodes, textLink(x.URL, inlines(x.Inner, depth))...)
		case *markdown.Image: // loading it would tell its host whatever the address holds
			nodes = append(nodes, link(x.URL, append([]any{"🖼 "}, inlines(x.Inner, depth)...)))
		case *markdown.HTMLTag:
			if strings.Trim(strings.ToLower(x.Text), "</ >") == "br" { // the only way to break a line in a table
				nodes = append(nodes, tag("br"))
			} else {
				nodes = append(nodes, x.Text)
			}
		default:
			var text bytes.Buffer
			inline.PrintText(&text)
			nodes = append(nodes, text.String())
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

// textLink ends a bare address at Chinese punctuation, which has no space after it.
func textLink(address string, children []any) []any {
	if end := strings.IndexAny(address, "，。；：！？、（）“”"); end > 0 && len(children) == 1 {
		if text, _ := children[0].(string); text == address {
			return []any{link(address[:end], []any{address[:end]}), address[end:]}
		}
	}
	return []any{link(address, children)}
}

// boldInChinese mends "**注意：**不要", which CommonMark leaves alone for want of a space after the stars.
func boldInChinese(text string) (nodes []any) {
	for {
		before, rest, _ := strings.Cut(text, "**")
		bold, after, closed := strings.Cut(rest, "**")
		if !closed || !strings.ContainsFunc(bold, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
			return append(nodes, text)
		}
		nodes, text = append(nodes, before, tag("strong", bold)), after
	}
}
