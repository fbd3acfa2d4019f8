package render

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"mcp-agent/terminals/markdown"
)

const ruleWidth = 40

// parsed is the source to which the parser's nodes refer.
type parsed []byte

// prose renders one line of Markdown outside code blocks and tables.
func prose(text string, width int, margin Line) []Line {
	if len(text) <= parsedBytes {
		source := parsed(text)
		if rows := source.block(markdown.Parse(source), width, margin, margin); rows != nil {
			return rows
		}
	}
	return Plain.Of(text).Wrap(width, margin, margin)
}

// block renders the one block that a line can hold. It returns nil for what is best shown as it was written, such as HTML.
func (p parsed) block(parent ast.Node, width int, first, rest Line) []Line {
	if parent.ChildCount() != 1 || rest.Width() > width {
		return nil
	}
	switch b := parent.FirstChild().(type) {
	case *ast.Paragraph:
		return Join(checkbox(parent), p.inline(b, Plain)).Wrap(width, first, rest)
	case *ast.Heading:
		style := Bold
		if b.Level <= 2 {
			style |= Magenta
		}
		return p.inline(b, style).Wrap(width, first, rest)
	case *ast.ThematicBreak:
		return []Line{Join(first, Dim.Of(strings.Repeat("─", min(ruleWidth, width-rest.Width()))))}
	case *ast.Blockquote:
		bar := Dim.Of("│ ")
		if !b.HasChildren() {
			return []Line{Join(first, bar)}
		}
		return p.block(b, width, Join(first, bar), Join(rest, bar))
	case *ast.List:
		mark := Dim.Of("• ")
		if b.IsOrdered() {
			mark = Dim.Of(fmt.Sprintf("%d%c ", b.Start, b.Marker))
		}
		return p.block(b.FirstChild(), width, Join(first, mark), Join(rest, Spaces(mark.Width())))
	}
	return nil
}

func checkbox(item ast.Node) Line {
	switch status, isTask := extension.TaskStatusOf(item); {
	case !isTask:
		return nil
	case status == extension.TaskStatusActive:
		return Dim.Of("[ ] ")
	}
	return Green.Of("[✓] ")
}

func (p parsed) inline(parent ast.Node, style Style) (line Line) {
	for part := range parent.Children() {
		line = append(line, p.inlinePart(part, style)...)
	}
	return line
}

func (p parsed) inlinePart(part ast.Node, style Style) Line {
	switch x := part.(type) {
	case *ast.Text:
		return style.Of(x.Value.Value(p))
	case *ast.RawHTML:
		return style.Of(x.Value.Str(p))
	case *ast.CodeSpan:
		return (style&^Magenta | Cyan).Of(x.Value.Value(p))
	case *ast.Strong:
		return p.inline(x, style|Bold)
	case *ast.Emphasis:
		return p.inline(x, style|Italic)
	case *gfm.Strikethrough:
		return p.inline(x, style|Strike)
	case *ast.AutoLink:
		return (style | Underline).Of(x.Label.Value(p))
	case *ast.Link:
		return p.link(x, x.Destination.Value(p), style)
	case *ast.Image:
		return p.link(x, x.Destination.Value(p), style)
	}
	return nil
}

// link always shows where it leads.
func (p parsed) link(node ast.Node, url string, style Style) Line {
	label := p.inline(node, style|Underline)
	if label.Text() == url {
		return label
	}
	return Join(label, Dim.Of(" ("+url+")"))
}
