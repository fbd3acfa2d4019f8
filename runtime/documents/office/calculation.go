package office

import (
	"strings"

	"mcp-agent/runtime/documents/formula"
)

// grid is a whole sheet, which is loaded only for a formula that has no saved value.
type grid struct {
	book    *workbook
	rows    [][]cell // from row 1
	columns int
}

// grid returns a sheet by its name, or nil.
func (b *workbook) grid(name string) formula.Sheet {
	for _, entry := range b.listed {
		if !strings.EqualFold(entry.attr("name"), name) {
			continue
		}
		if b.grids[entry] == nil {
			g := &grid{book: b}
			for r := range b.rows(b.read(b.byID[entry.linkID()].target)) {
				g.rows = append(append(g.rows, make([][]cell, r.number-len(g.rows)-1)...), r.cells)
				g.columns = max(g.columns, len(r.cells))
			}
			b.grids[entry] = g
		}
		return b.grids[entry]
	}
	return nil
}

func (g *grid) Size() (rows, columns int) { return len(g.rows), g.columns }

func (g *grid) Value(row, column int) formula.Value {
	if row > len(g.rows) || column > len(g.rows[row-1]) {
		return nil
	}
	c := &g.rows[row-1][column-1]
	if f := c.formula; f != nil {
		c.value, c.formula = formula.Unknown, nil // which is what a circular reference finds
		if !f.array {
			c.value = formula.Evaluate(f.text, formula.Place{Book: &g.book.Book, Sheet: g, Down: row - f.row, Right: column - f.column})
		}
	}
	return c.value
}
