package pdf

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcp-agent/runtime/documents/layout"
)

// pageText gives lines as they are, but for those that make a table. A PDF has no tables, only text in places, and in
// a mere line an amount beside an empty cell would lose its column. So rows whose wide gaps line up are taken for one.
func pageText(lines []line) string {
	var text strings.Builder
	for rows := inReadingOrder(groupRows(lines)); len(rows) > 0; {
		count := tableLength(rows)
		if cells := tableCells(rows[:count]); cells != nil {
			text.WriteString(layout.Rows(cells))
		} else {
			for _, r := range rows[:count] {
				for _, l := range r.lines {
					text.WriteString(l.String() + "\n")
				}
			}
		}
		rows = rows[count:]
	}
	return text.String()
}

// tableLength returns how many rows from the first may be one table, or else 1. Short rows without a gap, such as a
// subheading or the end of a long cell, may lie between those that have one.
func tableLength(rows []row) int {
	const mostBetween = 3
	count := 1
	for i := 1; rows[0].gaps != nil && i < len(rows) && i-count <= mostBetween; i++ {
		r, third := rows[i], (rows[0].right-rows[0].left)/3
		switch {
		case !r.follows(rows[i-1]):
			return count
		case r.gaps == nil && r.right-r.left > 2*third: // prose
			return count
		case r.gaps == nil:
		case i > count && max(r.right-rows[0].right, rows[0].right-r.right) > third: // another table
			return count
		default:
			count = i + 1
		}
	}
	return count
}

// tableCells returns nil for rows that are too few or too empty, or whose gaps do not line up.
func tableCells(rows []row) [][]string {
	var gaps []gap
	parted := 0
	for _, r := range rows {
		gaps, parted = append(gaps, r.gaps...), parted+min(len(r.gaps), 1)
	}
	const fewestGaps = 3
	if parted < 2 || 3*parted < 2*len(rows) || len(gaps) < fewestGaps {
		return nil
	}
	borders := findBorders(rows, gaps)
	if borders == nil {
		return nil
	}
	cells, filled := make([][]string, len(rows)), 0
	for i, r := range rows {
		cells[i] = make([]string, len(borders)+1)
		for _, l := range r.lines {
			for j, s := range l.spans {
				column, _ := slices.BinarySearch(borders, s.left)
				cell := &cells[i][column]
				if *cell == "" {
					filled++
				}
				if last, _ := utf8.DecodeLastRuneInString(*cell); j > 0 || !unicode.Is(unicode.Han, last) { // Chinese wraps anywhere
					*cell += " "
				}
				*cell += s.text
			}
		}
	}
	if 2*filled < len(rows)*(len(borders)+1) { // as of a listing whose letters are spread out
		return nil
	}
	return cells
}

// findBorders returns the fewest borders that put one in every gap, each where hardly any text crosses it. The fewest
// keep a heading on the left of a column together with the numbers on its right. If most gaps can have none, or have one
// to themselves, they are those of justified prose, and there are none.
func findBorders(rows []row, gaps []gap) (borders []float32) {
	const margin = 0.5
	var spans []span
	for _, r := range rows {
		for _, l := range r.lines {
			spans = append(spans, l.spans...)
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(b.left, a.left) })
	slices.SortFunc(gaps, func(a, b gap) int { return cmp.Compare(a.right, b.right) })
	crossings := func(x float32) (count int) {
		for _, s := range spans {
			if s.left < x && x < s.right {
				count++
			}
		}
		return count
	}
	shared := 0
	for _, g := range gaps {
		if slices.ContainsFunc(borders, func(x float32) bool { return g.left <= x && x <= g.right }) {
			shared++
			continue
		}
		allowed := (len(rows) + 1) / 4 // for merged cells
		best, fewest := float32(0), allowed+1
		for _, s := range spans {
			if x := s.left - margin; fewest > 0 && g.left <= x && x <= g.right {
				if count := crossings(x); count < fewest {
					best, fewest = x, count
				}
			}
		}
		if fewest <= allowed {
			borders = append(borders, best)
		}
	}
	if 2*shared < len(gaps)-1 {
		return nil
	}
	slices.Sort(borders)
	return borders
}
