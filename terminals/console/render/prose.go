package render

import (
	"fmt"
	"strings"

	"rsc.io/markdown"
)

const ruleWidth = 40

// prose renders one line of Markdown outside code blocks and tables.
func prose(text string, width int, margin Line) []Line {
	if len(text) <= parsedBytes {
		parser := markdown.Parser{Strikethrough: true, TaskListItems: true}
		if rows := block(parser.Parse(text).Blocks, width, margin, margin); rows != nil {
			return rows
		}
	}
	return Plain.Of(text).Wrap(width, margin, margin)
}

// block renders the one block that a line can hold. It returns nil for what is best shown as it was written, such as HTML.
func block(blocks []markdown.Block, width int, first, rest Line) []Line {
	if len(blocks) != 1 || rest.Width() > width {
		return nil
	}
	switch b := blocks[0].(type) {
	case *markdown.Text:
		return inline(b.Inline, Plain).Wrap(width, first, rest)
	case *markdown.Paragraph:
		return inline(b.Text.Inline, Plain).Wrap(width, first, rest)
	case *markdown.Heading:
		style := Bold
		if b.Level <= 2 {
			style |= Magenta
		}
		return inline(b.Text.Inline, style).Wrap(width, first, rest)
	case *markdown.ThematicBreak:
		return []Line{Join(first, Dim.Of(strings.Repeat("─", min(ruleWidth, width-rest.Width()))))}
	case *markdown.Quote:
		bar := Dim.Of("│ ")
		if len(b.Blocks) == 0 {
			return []Line{Join(first, bar)}
		}
		return block(b.Blocks, width, Join(first, bar), Join(rest, bar))
	case *markdown.List:
		mark := Dim.Of("• ")
		if b.Bullet == '.' || b.Bullet == ')' {
			mark = Dim.Of(fmt.Sprintf("%d%c ", b.Start, b.Bullet))
		}
		if item, ok := b.Items[0].(*markdown.Item); ok {
			return block(item.Blocks, width, Join(first, mark), Join(rest, Spaces(mark.Width())))
		}
	}
	return nil
}

func inline(parts []markdown.Inline, style Style) (line Line) {
	for _, part := range parts {
		line = append(line, inlinePart(part, style)...)
	}
	return line
}

func inlinePart(part markdown.Inline, style Style) Line {
	switch p := part.(type) {
	case *markdown.Plain:
		return style.Of(p.Text)
	case *markdown.Escaped:
		return style.Of(p.Text)
	case *markdown.HTMLTag:
		return style.Of(p.Text)
	case *markdown.Code:
		return (style&^Magenta | Cyan).Of(p.Text)
	case *markdown.Strong:
		return inline(p.Inner, style|Bold)
	case *markdown.Emph:
		return inline(p.Inner, style|Italic)
	case *markdown.Del:
		return inline(p.Inner, style|Strike)
	case *markdown.AutoLink:
		return (style | Underline).Of(p.Text)
	case *markdown.Link:
		return link(p.Inner, p.URL, style)
	case *markdown.Image:
		return link(p.Inner, p.URL, style)
	case *markdown.Task:
		if p.Checked {
			return Green.Of("[✓]")
		}
		return Dim.Of("[ ]")
	}
	return Spaces(1)
}

// link always shows where it leads.
func link(parts []markdown.Inline, url string, style Style) Line {
	label := inline(parts, style|Underline)
	if label.Text() == url {
		return label
	}
	return Join(label, Dim.Of(" ("+url+")"))
}
