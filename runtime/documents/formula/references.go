package formula

import (
	"strconv"
	"strings"
)

// The size of a sheet.
const (
	MaxRows    = 1 << 20
	MaxColumns = 1 << 14
)

// Position reads a cell's name, such as B7. Rows and columns count from 1; one that the name lacks is 0.
func Position(name string) (row, column int, ok bool) {
	letters := 0
	for ; letters < len(name) && column <= MaxColumns; letters++ {
		letter := name[letters] &^ ('a' - 'A')
		if letter < 'A' || letter > 'Z' {
			break
		}
		column = column*26 + int(letter-'A') + 1
	}
	if letters < len(name) {
		if row, _ = strconv.Atoi(name[letters:]); row < 1 {
			return 0, 0, false
		}
	}
	return row, column, name != "" && row <= MaxRows && column <= MaxColumns
}

// area is a reference to a rectangle of cells.
type area struct {
	sheet                    Sheet
	top, left, bottom, right int
}

// at counts from 0 at the area's corner.
func (a area) at(row, column int) Value { return a.sheet.Value(a.top+row, a.left+column) }

// used returns the size of the part of the area that is not beyond its sheet's last cell.
func (a area) used() (rows, columns int) {
	lastRow, lastColumn := a.sheet.Size()
	return min(a.bottom, lastRow) - a.top + 1, min(a.right, lastColumn) - a.left + 1
}

func asArea(operand Value) area {
	cells, ok := operand.(area)
	require(ok)
	return cells
}

// reference reads one such as B7, $A$1:C9, A:A or Costs!B2, or a defined name.
func (e *evaluation) reference(written string) Value {
	if defined, ok := e.Names[strings.ToLower(written)]; ok {
		if strings.Count(defined, "$") < 2 || !strings.Contains(defined, "!") { // it is relative, or no reference
			return Unknown
		}
		return (&evaluation{Place: Place{Sheet: e.Sheet, Book: &Book{Sheet: e.Book.Sheet, Epoch: e.Epoch}}}).run(defined)
	}
	cells := area{sheet: e.Sheet}
	if at := strings.LastIndexByte(written, '!'); at >= 0 {
		cells.sheet, written = e.Book.Sheet(written[:at]), written[at+1:]
	}
	from, to, isRange := strings.Cut(written, ":")
	if !isRange {
		to = from
	}
	top, left, fromOK := e.corner(from)
	bottom, right, toOK := e.corner(to)
	switch {
	case cells.sheet == nil || !fromOK || !toOK:
		return Unknown
	case isRange && top == 0 && bottom == 0:
		top, bottom = 1, MaxRows
	case isRange && left == 0 && right == 0:
		left, right = 1, MaxColumns
	}
	if min(top, left, bottom, right) < 1 {
		return Unknown
	}
	cells.top, cells.left, cells.bottom, cells.right = min(top, bottom), min(left, right), max(top, bottom), max(left, right)
	return cells
}

// corner moves the parts of a name that have no $ before them by the place's offset.
func (e *evaluation) corner(name string) (row, column int, ok bool) {
	row, column, ok = Position(strings.ReplaceAll(name, "$", ""))
	fixedColumn := column > 0 && strings.HasPrefix(name, "$")
	if row > 0 && !strings.Contains(name[min(column, 1):], "$") {
		row += e.Down
	}
	if column > 0 && !fixedColumn {
		column += e.Right
	}
	return row, column, ok
}
