package office

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"mcp-agent/runtime/documents/formula"
)

// cell is one as it was saved.
type cell struct {
	value formula.Value
	style int
	// formula is set only if its value is still to be worked out.
	formula *writtenFormula
}

// writtenFormula is a formula, and the cell that it was written for. Other cells may share it.
type writtenFormula struct {
	text        string
	row, column int
	// array says that it works on whole ranges, and may fill other cells too.
	array bool
}

// row has a sheet's cells from column A on.
type row struct {
	number int
	cells  []cell
}

// rows parses a sheet as far as its rows are taken. A failure becomes the archive's.
func (b *workbook) rows(source []byte) iter.Seq[row] {
	return func(yield func(row) bool) {
		shared, last := map[string]*writtenFormula{}, 0
		for element, err := range streamXML(bytes.NewReader(source), "row") {
			next := row{number: cmp.Or(element.number("r"), last+1)}
			if err == nil && (next.number <= last || next.number > formula.MaxRows) {
				err = errors.New("its rows are out of order")
			}
			if b.fail(err); err != nil {
				return
			}
			for c := range element.all("c") {
				_, column, named := formula.Position(c.attr("r"))
				if !named || column == 0 {
					column = len(next.cells) + 1
				}
				if parsed := b.parseCell(c, next.number, column, shared); parsed.value != nil || parsed.formula != nil || !named {
					next.cells = append(next.cells, make([]cell, max(column-len(next.cells), 0))...)
					next.cells[column-1] = parsed
				}
			}
			if last = next.number; !yield(next) {
				return
			}
		}
	}
}

func (b *workbook) parseCell(c *node, row, column int, shared map[string]*writtenFormula) cell {
	parsed := cell{value: b.savedValue(c), style: c.number("s")}
	f := c.at("f")
	if f == nil {
		return parsed
	}
	written := &writtenFormula{f.text, row, column, f.attr("t") == "array"}
	if f.attr("t") == "shared" && f.text == "" {
		written = shared[f.attr("si")]
	} else if f.attr("t") == "shared" {
		shared[f.attr("si")] = written
	}
	// XlsxWriter saves 0 in place of each value, and asks for all to be worked out on opening.
	if parsed.value == nil || b.stale && (parsed.value == 0.0 || parsed.value == "") {
		parsed.value, parsed.formula = nil, written
	}
	return parsed
}

func (b *workbook) savedValue(c *node) formula.Value {
	kind, v := c.attr("t"), c.at("v")
	switch {
	case kind == "inlineStr":
		return richText(c.at("is"))
	case v == nil:
		return nil
	case kind == "str":
		return unescape(v.text)
	}
	saved := strings.TrimSpace(v.text)
	switch {
	case saved == "":
		return nil
	case kind == "b":
		return isTrue(saved)
	case kind == "e":
		return formula.Error(saved)
	case kind == "s":
		index, err := strconv.Atoi(saved)
		if err != nil || index < 0 || index >= len(b.strings) {
			b.fail(errors.New("a cell's text is missing"))
			return nil
		}
		return b.strings[index]
	case kind == "d":
		for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly} {
			if date, err := time.Parse(layout, strings.TrimSuffix(saved, "Z")); err == nil {
				return formula.Days(date, b.Epoch)
			}
		}
	}
	if number, err := strconv.ParseFloat(saved, 64); err == nil {
		return number
	}
	return saved
}

// richText joins a string's runs, without the readings that Japanese has beside them.
func richText(n *node) string {
	var text strings.Builder
	for _, child := range n.elements() {
		if child.is("t") {
			text.WriteString(child.text)
		} else if child.is("r") {
			text.WriteString(child.join("t"))
		}
	}
	return unescape(text.String())
}

// unescape reads _x000D_, which stands for a character that XML cannot hold.
func unescape(text string) string {
	const size = len("_x000D_")
	if !strings.Contains(text, "_x") {
		return text
	}
	var units []uint16
	for text != "" {
		code, err := uint64(0), strconv.ErrSyntax
		if len(text) >= size && text[:2] == "_x" && text[size-1] == '_' {
			code, err = strconv.ParseUint(text[2:size-1], 16, 16)
		}
		if err == nil {
			units, text = append(units, uint16(cmp.Or(code, ' '))), text[size:]
			continue
		}
		r, length := utf8.DecodeRuneInString(text)
		units, text = utf16.AppendRune(units, r), text[length:]
	}
	return string(utf16.Decode(units))
}
