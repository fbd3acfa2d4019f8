package render

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"mcp-agent/terminals/markdown"
)

const (
	columnGap = 2
	// narrowestColumn is where squeezing stops, and each row becomes a list of its cells.
	narrowestColumn = 12
)

// table renders lines that begin with a bar.
func table(lines []string, width int) (rows []Line) {
	source := parsed(strings.Join(lines, "\n"))
	if blocks := markdown.Parse(source); blocks.ChildCount() == 1 && blocks.FirstChild().Kind() == gfm.KindTable {
		return source.grid(blocks.FirstChild(), width)
	}
	for _, line := range lines {
		rows = append(rows, prose(line, width, Spaces(Margin))...)
	}
	return rows
}

func (p parsed) grid(table ast.Node, width int) (rows []Line) {
	header := table.FirstChild()
	var align []gfm.Alignment
	for cell := range header.Children() {
		align = append(align, cell.(*gfm.TableCell).Alignment)
	}
	sources := []ast.Node{header}
	if body := header.NextSibling(); body != nil {
		sources = slices.AppendSeq(sources, body.Children())
	}
	widths := make([]int, len(align))
	var records [][]Line
	style := Bold
	for _, cells := range sources {
		record := make([]Line, len(widths))
		for i, cell := range slices.Collect(cells.Children()) {
			record[i] = p.inline(cell, style)
			widths[i] = max(widths[i], min(record[i].Width(), width), 1)
		}
		records, style = append(records, record), Plain
	}
	if !squeeze(widths, width-Margin-columnGap*(len(widths)-1)) {
		return listed(records, width)
	}
	rule := make([]Line, len(widths))
	for i := range rule {
		rule[i] = Dim.Of(strings.Repeat("─", widths[i]))
	}
	for _, record := range slices.Insert(records, 1, rule) {
		rows = append(rows, gridRows(record, widths, align)...)
	}
	return rows
}

// squeeze narrows the widest columns until all fit, and reports whether they do.
func squeeze(widths []int, room int) bool {
	for _, width := range widths {
		room -= width
	}
	for ; room < 0; room++ {
		widest := slices.Max(widths)
		if widest <= narrowestColumn {
			return false
		}
		widths[slices.Index(widths, widest)]--
	}
	return true
}

func gridRows(record []Line, widths []int, align []gfm.Alignment) (rows []Line) {
	start := Margin
	for column, text := range record {
		for i, part := range text.Wrap(widths[column], nil, nil) {
			if i == len(rows) {
				rows = append(rows, nil)
			}
			at := start
			switch spare := widths[column] - part.Width(); align[column] {
			case gfm.AlignRight:
				at += spare
			case gfm.AlignCenter:
				at += spare / 2
			}
			rows[i] = Join(rows[i], Spaces(at-rows[i].Width()), part)
		}
		start += widths[column] + columnGap
	}
	return rows
}

func listed(records [][]Line, width int) (rows []Line) {
	for i, record := range records[min(1, len(records)-1):] {
		if i > 0 {
			rows = append(rows, nil)
		}
		for column, text := range record {
			rows = append(rows, Join(records[0][column], Dim.Of(": "), text).Wrap(width, Spaces(Margin), Spaces(2*Margin))...)
		}
	}
	return rows
}
