package pdf

import (
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"
)

// These distances are in heights of a line.
const (
	// wideGap is the least that parts two cells.
	wideGap = 0.65
	// tallestRow is how far back up a row's next cell may begin. The next column of a page begins further up.
	tallestRow = 8
	// widestSpacing is how far below a row the next of its block may begin.
	widestSpacing = 2.5
)

// row is a line, or the lines of cells that stand side by side.
type row struct {
	lines       []line
	top, bottom float32
	left, right float32
	gaps        []gap
}

type gap struct{ left, right float32 }

func groupRows(lines []line) []row {
	var rows []row
	for i, l := range lines {
		next := row{lines: []line{l}, top: l.top, bottom: l.bottom}
		if i > 0 && l.standsBeside(lines[i-1]) {
			for len(rows) > 0 {
				last := rows[len(rows)-1]
				if len(next.lines) > 1 && (last.bottom > l.top-l.height()/3 || last.top < lines[i-1].bottom) {
					break
				}
				rows = rows[:len(rows)-1]
				next = row{lines: append(last.lines, next.lines...), top: max(last.top, next.top), bottom: min(last.bottom, next.bottom)}
			}
		}
		rows = append(rows, next)
	}
	for i := range rows {
		rows[i].measure()
	}
	return rows
}

// standsBeside reports whether a line begins a further cell of the row that has the line before it.
func (l line) standsBeside(before line) bool {
	rise := l.top - before.bottom
	return l.spans[0].left >= before.spans[len(before.spans)-1].right && rise > -l.height() && rise < tallestRow*l.height()
}

func (r row) follows(before row) bool {
	return r.top < before.top && before.bottom-r.top <= widestSpacing*r.lines[0].height()
}

func (r *row) measure() {
	var spans []span
	for _, l := range r.lines {
		spans = append(spans, l.spans...)
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.left, b.left) })
	r.left, r.right = spans[0].left, spans[0].right
	for _, s := range spans[1:] {
		if s.left-r.right > wideGap*r.lines[0].height() {
			r.gaps = append(r.gaps, gap{r.right, s.left})
		}
		r.right = max(r.right, s.right)
	}
	if len(r.gaps) == 1 && r.gaps[0].left == spans[0].right && isListMark(spans[0].text) {
		r.gaps = nil
	}
}

// isListMark knows a bullet, and a number such as 1. or (a).
func isListMark(text string) bool {
	const longest = 5
	last, _ := utf8.DecodeLastRuneInString(text)
	return utf8.RuneCountInString(text) <= longest && !unicode.IsLetter(last) && !unicode.IsDigit(last) && last != '%'
}

// inReadingOrder keeps the order of drawing, which follows a page's columns. But a block that is drawn late, such as
// a title or a text box, goes before the first row that lies beneath it.
func inReadingOrder(rows []row) (ordered []row) {
	for len(rows) > 0 {
		block, count := rows[0], 1
		for ; count < len(rows) && rows[count].follows(rows[count-1]); count++ {
			next := rows[count]
			block.left, block.right, block.bottom = min(block.left, next.left), max(block.right, next.right), min(block.bottom, next.bottom)
		}
		at := slices.IndexFunc(ordered, func(r row) bool {
			return r.top-r.lines[0].height()/2 < block.bottom && r.left < block.right && block.left < r.right
		})
		if at < 0 {
			at = len(ordered)
		}
		ordered, rows = slices.Insert(ordered, at, rows[:count]...), rows[count:]
	}
	return ordered
}
