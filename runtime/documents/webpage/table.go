package webpage

import (
	"maps"
	"math"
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
	above := map[int]tallCell{} // by column
	for row := range group.ChildNodes() {
		if !is(atom.Tr)(row) {
			continue
		}
		maps.DeleteFunc(above, func(_ int, cell tallCell) bool { return cell.lastRow < len(rows) })
		rows = append(rows, placeCells(row, len(rows), above, render))
	}
	return rows
}

// tallCell is what a cell with a rowspan leaves in one column of the rows below it.
type tallCell struct {
	text    string
	lastRow int
}

func placeCells(row *html.Node, number int, above map[int]tallCell, render func(*html.Node) string) (cells []string) {
	for cell := range row.ChildNodes() {
		if !is(atom.Td, atom.Th)(cell) {
			continue
		}
		for tall, covered := above[len(cells)]; covered; tall, covered = above[len(cells)] {
			cells = append(cells, tall.text)
		}
		text, lastRow := render(cell), number+span(cell, "rowspan")-1
		if attribute(cell, "rowspan") == "0" { // to the end of the group
			lastRow = math.MaxInt
		}
		below := layout.MergedBelow(text)
		for range min(span(cell, "colspan"), maxSpan) {
			above[len(cells)] = tallCell{below, lastRow}
			cells, text, below = append(cells, text), layout.MergedLeft, layout.MergedLeft
		}
	}
	for column := range above {
		for len(cells) <= column {
			cells = append(cells, above[len(cells)].text)
		}
	}
	return cells
}

func span(cell *html.Node, name string) int {
	count, _ := strconv.Atoi(strings.TrimSpace(attribute(cell, name)))
	return min(max(count, 1), 1<<30)
}
