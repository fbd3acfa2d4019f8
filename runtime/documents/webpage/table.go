package webpage

import (
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"mcp-agent/runtime/documents/layout"
)

// maxSpan is the most columns that one cell takes. Pages say 100 or 999 to mean all of them.
const maxSpan = 20

// renderTable takes the place of the library's plugin, which gives up on a table that has a list in a cell or is
// itself inside a link.
func renderTable(ctx converter.Context, w converter.Writer, table *html.Node) converter.RenderStatus {
	if laysOutPage(table) {
		return converter.RenderTryNext
	}
	render := func(n *html.Node) string {
		var text strings.Builder
		ctx.RenderChildNodes(ctx, &text, n)
		return strings.TrimSpace(text.String())
	}
	var rows [][]string
	var caption string
	for group := range table.ChildNodes() {
		if is(atom.Caption)(group) {
			caption = render(group) + "\n\n"
		} else {
			rows = append(rows, grid(group, render)...)
		}
	}
	_, _ = w.WriteString("\n\n" + caption + layout.Rows(rows) + "\n") // to memory
	return converter.RenderSuccess
}

// laysOutPage knows a table that holds no data.
func laysOutPage(table *html.Node) bool {
	return attribute(table, "role") == "presentation" || find(table, func(n *html.Node) bool {
		return is(atom.Table, atom.Pre, atom.H1, atom.H2)(n)
	}) != nil && find(table, func(n *html.Node) bool { return is(atom.Th)(n) && n.Parent.Parent.Parent == table }) == nil
}

// grid puts each cell of a head, body or foot in its column.
func grid(group *html.Node, render func(*html.Node) string) (rows [][]string) {
	type tall struct {
		text    string
		lastRow int
	}
	var above []tall // by column
	for row := range group.ChildNodes() {
		var cells []string
		covered := func() bool { return len(cells) < len(above) && above[len(cells)].lastRow >= len(rows) }
		for cell := range row.ChildNodes() {
			if !is(atom.Td, atom.Th)(cell) {
				continue
			}
			for covered() {
				cells = append(cells, above[len(cells)].text)
			}
			text, height := render(cell), span(cell, "rowspan")
			if attribute(cell, "rowspan") == "0" { // to the end of the group
				height = 1 << 30
			}
			for range min(span(cell, "colspan"), maxSpan) {
				if len(cells) == len(above) {
					above = append(above, tall{})
				}
				below := layout.MergedBelow(text)
				if text == layout.MergedLeft {
					below = text
				}
				above[len(cells)] = tall{below, len(rows) + height - 1}
				cells, text = append(cells, text), layout.MergedLeft
			}
		}
		for last := len(above) - 1; last >= 0 && above[last].lastRow < len(rows); last-- {
			above = above[:last]
		}
		for len(cells) < len(above) {
			if covered() {
				cells = append(cells, above[len(cells)].text)
			} else {
				cells = append(cells, "")
			}
		}
		if is(atom.Tr)(row) {
			rows = append(rows, cells)
		}
	}
	return rows
}

func span(cell *html.Node, name string) int {
	count, _ := strconv.Atoi(strings.TrimSpace(attribute(cell, name)))
	return min(max(count, 1), 1<<30)
}
