package markdown

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// Span is a run of text in one style.
type Span struct {
	Text string
	Style
}

// Style is what a chat with no Markdown of its own can show.
type Style struct {
	Bold, Italic, Strike, Code, Quote bool
	// Block marks a code block, which has no other style.
	Block    bool
	Language string
	// Link is an HTTP address.
	Link string
}

// Spans renders a message's Markdown as styled text, in which no character has a meaning. Headings become bold, lists
// get their marks as text, and a table becomes a code block. Markdown that would show nothing is returned as it is.
func Spans(text string) []Span {
	w := spanWriter{source: []byte(text)}
	w.blocks(Parse(w.source), Style{}, "", "\n\n")
	if strings.TrimSpace(Join(w.spans)) == "" {
		return []Span{{Text: text}}
	}
	return w.spans
}

// Join returns the spans' text.
func Join(spans []Span) string {
	var text strings.Builder
	for _, span := range spans {
		text.WriteString(span.Text)
	}
	return text.String()
}

type spanWriter struct {
	source []byte
	spans  []Span
}

func (w *spanWriter) write(text string, style Style) {
	if last := len(w.spans) - 1; last >= 0 && w.spans[last].Style == style {
		w.spans[last].Text += text
	} else if text != "" {
		w.spans = append(w.spans, Span{text, style})
	}
}

// blocks writes the children of parent with gap between them. Each but the first begins with indent.
func (w *spanWriter) blocks(parent ast.Node, style Style, indent, gap string) {
	for block := range parent.Children() {
		if block.PreviousSibling() != nil {
			w.write(gap+indent, style)
		}
		switch b := block.(type) {
		case *ast.Heading:
			bold := style
			bold.Bold = true
			w.inlines(b, bold)
		case *ast.Blockquote:
			w.blocks(b, Style{Quote: true}, "", "\n\n")
		case *ast.List:
			w.list(b, style, indent)
		case *ast.CodeBlock:
			language, _, _ := strings.Cut(b.Info.Value(w.source), " ")
			w.write(strings.TrimSuffix(b.Value.Str(w.source), "\n"), Style{Block: true, Language: language})
		case *ast.HTMLBlock:
			w.write(strings.TrimSuffix(b.Value.Str(w.source), "\n"), style)
		case *ast.LinkReferenceDefinition:
			w.write(fmt.Sprintf("[%s]: %s", b.Label.Value(w.source), b.Destination.Value(w.source)), style)
		case *ast.ThematicBreak:
			w.write("———", style)
		case *gfm.Table:
			w.write(w.table(b), Style{Block: true})
		default:
			w.inlines(b, style)
		}
	}
}

func (w *spanWriter) list(list *ast.List, style Style, indent string) {
	number := list.Start
	for item := range list.Children() {
		mark := "• "
		if list.IsOrdered() {
			mark = fmt.Sprintf("%d%c ", number, list.Marker)
		}
		if status, isTask := extension.TaskStatusOf(item); isTask {
			mark = map[bool]string{true: "☐ ", false: "☑ "}[status == extension.TaskStatusActive]
		}
		if number++; item.PreviousSibling() != nil {
			mark = "\n" + indent + mark
		}
		w.write(mark, style)
		w.blocks(item, style, indent+"   ", "\n")
	}
}

func (w *spanWriter) table(table ast.Node) string {
	rows := w.rows(table)
	var widths []int
	for _, row := range rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], displaywidth.String(cell))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			row[column] += strings.Repeat(" ", widths[column]-displaywidth.String(cell))
		}
		lines[i] = strings.TrimRight(strings.Join(row, " | "), " ")
	}
	return strings.Join(lines, "\n")
}

// rows returns the text of the cells under a node. A link there shows its address, since a code block has no links.
func (w *spanWriter) rows(parent ast.Node) (rows [][]string) {
	var row []string
	for child := range parent.Children() {
		if _, isCell := child.(*gfm.TableCell); !isCell {
			rows = append(rows, w.rows(child)...)
			continue
		}
		cell := spanWriter{source: w.source}
		cell.inlines(child, Style{})
		text := Join(cell.spans)
		for _, span := range cell.spans {
			if !strings.Contains(text, span.Link) {
				text += " (" + span.Link + ")"
			}
		}
		row = append(row, text)
	}
	if row != nil {
		return [][]string{row}
	}
	return rows
}

func (w *spanWriter) inlines(parent ast.Node, outer Style) {
	for inline := range parent.Children() {
		style := outer
		switch x := inline.(type) {
		case *ast.Text:
			if w.write(x.Value.Value(w.source), style); x.SoftLineBreak() || x.HardLineBreak() {
				w.write("\n", style)
			}
		case *ast.RawHTML:
			w.write(x.Value.Str(w.source), style)
		case *ast.CodeSpan:
			style.Code = true
			w.write(x.Value.Value(w.source), style)
		case *ast.AutoLink:
			style.Link = webAddress(x.Destination.Value(w.source))
			w.write(x.Label.Value(w.source), style)
		case *ast.Link:
			w.link(x, x.Destination.Value(w.source), style)
		case *ast.Image:
			w.link(x, x.Destination.Value(w.source), style)
		case *ast.Strong:
			style.Bold = true
			w.inlines(x, style)
		case *ast.Emphasis:
			style.Italic = true
			w.inlines(x, style)
		case *gfm.Strikethrough:
			style.Strike = true
			w.inlines(x, style)
		}
	}
}

// link shows any other address than the web's as text: a chat's own schemes can mention people.
func (w *spanWriter) link(label ast.Node, address string, style Style) {
	linked := style
	linked.Link = webAddress(address)
	words := spanWriter{source: w.source}
	words.inlines(label, linked)
	for _, span := range words.spans {
		w.write(span.Text, span.Style)
	}
	if words.spans == nil {
		w.write(address, linked)
	} else if linked.Link == "" && address != "" {
		w.write(" ("+address+")", style)
	}
}

func webAddress(address string) string {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || !slices.Contains([]string{"http", "https"}, parsed.Scheme) {
		return ""
	}
	return address
}
