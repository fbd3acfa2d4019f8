package render

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// closers are the marks that Chinese and Japanese never begin a row with.
const closers = "，。、；：！？）》」』】”’…,.;:!?)"

// cell is what a reader sees as one character.
type cell struct {
	span
	width int
}

// Wrap breaks a line between words into rows of at most width columns. first and rest are put before the rows.
func (l Line) Wrap(width int, first, rest Line) (rows []Line) {
	cells := l.cells()
	for prefix := first; len(cells) > 0 || rows == nil; prefix = rest {
		end := rowEnd(cells, width-prefix.Width())
		rows, cells = append(rows, Join(prefix, lineOf(cells[:end]))), cells[end:]
		if len(cells) > 0 && cells[0].text == " " {
			cells = cells[1:]
		}
	}
	return rows
}

// Paragraphs wraps each line of a text.
func (s Style) Paragraphs(text string, width int, first, rest Line) (rows []Line) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		rows, first = append(rows, s.Of(line).Wrap(width, first, rest)...), rest
	}
	return rows
}

func (l Line) cells() []cell {
	cells := make([]cell, 0, l.Width())
	for _, s := range l {
		for characters := displaywidth.StringGraphemes(s.text); characters.Next(); {
			cells = append(cells, cell{span{characters.Value(), s.style}, characters.Width()})
		}
	}
	return cells
}

// rowEnd counts the cells of the next row, which is at least one.
func rowEnd(cells []cell, room int) int {
	lastBreak, inText := 0, false
	for i, c := range cells {
		if inText && mayBreak(cells[i-1], c) {
			lastBreak = i
		}
		inText = inText || c.text != " "
		if room -= c.width; room < 0 {
			if lastBreak > 0 {
				return lastBreak
			}
			return max(i, 1)
		}
	}
	return len(cells)
}

func mayBreak(before, after cell) bool {
	return after.text == " " || before.text != " " && (before.width > 1 || after.width > 1) && !strings.Contains(closers, after.text)
}

func lineOf(cells []cell) (line Line) {
	var text strings.Builder
	for i, c := range cells {
		text.WriteString(c.text)
		if i == len(cells)-1 || cells[i+1].style != c.style {
			line = append(line, span{text.String(), c.style})
			text.Reset()
		}
	}
	return line
}
