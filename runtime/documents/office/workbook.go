package office

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/documents/formula"
	"mcp-agent/runtime/documents/layout"
)

// workbook reads an xlsx.
type workbook struct {
	part
	formula.Book
	// listed are the workbook's entries for its sheets.
	listed  []*node
	strings []string
	formats []numberFormat // by style
	// stale says that the workbook asks for its formulas to be worked out on opening.
	stale bool
	grids map[*node]*grid
}

func newWorkbook(main part) *workbook {
	b := &workbook{
		part: main, listed: slices.Collect(main.root.at("sheets").all("sheet")), grids: map[*node]*grid{},
		stale: isTrue(main.root.at("calcPr").attr("fullCalcOnLoad")),
	}
	b.Book = formula.Book{Sheet: b.grid, Names: map[string]string{}, Epoch: formula.Epoch(isTrue(main.root.at("workbookPr").attr("date1904")))}
	for defined := range main.root.all("definedName") {
		name := strings.ToLower(defined.attr("name"))
		if _, twice := b.Names[name]; twice { // each sheet has its own
			defined.text = ""
		}
		b.Names[name] = defined.text
	}
	styles, codes := main.first("styles").root, map[int]string{}
	for format := range styles.at("numFmts").all("numFmt") {
		codes[format.number("numFmtId")] = format.attr("formatCode")
	}
	for style := range styles.at("cellXfs").all("xf") {
		b.formats = append(b.formats, parseFormat(cmp.Or(codes[style.number("numFmtId")], builtinCode(style.number("numFmtId")))))
	}
	if name := main.linkedName("sharedStrings"); name != "" {
		for item, err := range streamXML(bytes.NewReader(main.read(name)), "si") {
			b.fail(err)
			b.strings = append(b.strings, richText(item))
		}
	}
	return b
}

func readWorkbook(main part, out layout.Output) {
	b := newWorkbook(main)
	if len(b.listed) > 1 && b.err == nil {
		var names []string
		for i, entry := range b.listed {
			names = append(names, fmt.Sprintf("%d %q", i+1, entry.attr("name")))
		}
		out.Print("[Sheets: " + strings.Join(names, ", ") + "]\n")
	}
	for i, entry := range b.listed {
		out.Break()
		file := b.byID[entry.linkID()].target
		source := b.read(file)
		if b.err != nil {
			return
		}
		s := sheet{book: b, name: entry.attr("name"), merges: findMerges(source)}
		heading := fmt.Sprintf("Sheet %d of %d: %s", i+1, len(b.listed), s.name)
		if cmp.Or(entry.attr("state"), "visible") != "visible" {
			heading += ", hidden"
		}
		out.Begin(layout.Page{Name: "sheet " + s.name}, heading)
		s.print(source, out)
		for comment := range b.newPart(file).first("comments").root.all("comment") {
			out.Print(fmt.Sprintf("[Comment on %s] %s\n", comment.attr("ref"), strings.Join(strings.Fields(richText(comment.at("text"))), " ")))
		}
	}
}

type sheet struct {
	book *workbook
	name string
	// merges are the merged ranges below the present row, from the top, and merging those that reach it.
	merges, merging []merge
}

// print begins a new table after any empty rows.
func (s *sheet) print(source []byte, out layout.Output) {
	var table layout.Table
	last := 0
	for r := range s.book.rows(source) {
		cells := make([]string, len(r.cells))
		for i, c := range r.cells {
			cells[i] = s.show(c, r.number, i+1)
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			continue
		}
		if last > 0 && r.number > last+1 {
			table = layout.Table{}
			out.Print("\n")
		}
		last = r.number
		out.Print(table.Row(s.fillMerged(r.number, cells)))
	}
}

// show gives a formula that cannot be worked out as it is written.
func (s *sheet) show(c cell, row, column int) string {
	if c.formula != nil {
		c.value = s.book.grid(s.name).Value(row, column)
	}
	switch value := c.value.(type) {
	case string:
		return value
	case bool:
		return strings.ToUpper(strconv.FormatBool(value))
	case float64:
		if c.style < 0 || c.style >= len(s.book.formats) {
			return formula.Digits(value)
		}
		return s.book.formats[c.style].show(value, s.book.Epoch)
	case formula.Error:
		if value != formula.Unknown || c.formula == nil {
			return string(value)
		}
		if c.formula.row != row || c.formula.column != column {
			return fmt.Sprintf("=%s, copied from row %d, column %d", c.formula.text, c.formula.row, c.formula.column)
		}
		return "=" + strings.TrimPrefix(c.formula.text, "=")
	}
	return ""
}

// merge is a range of merged cells. Rows and columns count from 1.
type merge struct {
	left, top, right, bottom int
	text                     string
}

// findMerges parses only what follows a sheet's rows, so that the first row need not wait for the last.
func findMerges(source []byte) (merges []merge) {
	_, after, _ := bytes.Cut(source[max(bytes.LastIndex(source, []byte("sheetData>")), 0):], []byte(">"))
	for merged := range streamXML(io.MultiReader(strings.NewReader("<worksheet>"), bytes.NewReader(after)), "mergeCell") { // reading the rows reports any error
		from, to, _ := strings.Cut(merged.attr("ref"), ":")
		top, left, _ := formula.Position(from)
		bottom, right, _ := formula.Position(to)
		if 0 < left && left <= right {
			merges = append(merges, merge{left: left, top: top, right: right, bottom: bottom})
		}
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges
}

// fillMerged marks the cells that a merged one covers.
func (s *sheet) fillMerged(row int, cells []string) []string {
	s.merging = slices.DeleteFunc(s.merging, func(m merge) bool { return m.bottom < row })
	for ; len(s.merges) > 0 && s.merges[0].top <= row; s.merges = s.merges[1:] {
		if m := s.merges[0]; m.top == row && m.left <= len(cells) && cells[m.left-1] != "" {
			m.text = cells[m.left-1]
			s.merging = append(s.merging, m)
		}
	}
	for _, m := range s.merging {
		right := min(m.right, m.left+maxColumns)
		cells = append(cells, make([]string, max(right-len(cells), 0))...)
		if row > m.top {
			cells[m.left-1] = layout.MergedBelow(m.text)
		}
		for column := m.left; column < right; column++ {
			cells[column] = layout.MergedLeft
		}
	}
	return cells
}
