package office

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"mcp-agent/runtime/documents/layout"
)

// readWorkbook gives each sheet as tables, with its values as Excel shows them, but for useClearFormats.
func readWorkbook(data []byte, main part, out layout.Output) error {
	// A sheet above the second limit would go to a temporary file, which a worker cannot make.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked})
	if err != nil {
		return err
	}
	defer book.Close()
	if err := useClearFormats(book); err != nil {
		return err
	}
	listed := slices.Collect(main.root.at("sheets").all("sheet"))
	if len(listed) > 1 {
		var names []string
		for i, entry := range listed {
			names = append(names, fmt.Sprintf("%d %q", i+1, entry.attr("name")))
		}
		out.Print("[Sheets: " + strings.Join(names, ", ") + "]\n")
	}
	stale := isTrue(main.root.at("calcPr").attr("fullCalcOnLoad"))
	for i, entry := range listed {
		s := sheet{book: book, name: entry.attr("name")}
		var source []byte
		if file := main.entries[strings.ToLower(main.byID[entry.linkID()].target)]; file != nil {
			unpacked, _ := book.Pkg.Load(entryName(file))
			source, _ = unpacked.([]byte)
		}
		if s.survey, err = surveySheet(source, stale); err != nil {
			return fmt.Errorf("sheet %q: %w", s.name, err)
		}
		heading := fmt.Sprintf("Sheet %d of %d: %s", i+1, len(listed), s.name)
		if cmp.Or(entry.attr("state"), "visible") != "visible" {
			heading += ", hidden"
		}
		out.Begin(layout.Page{Name: "sheet " + s.name}, heading)
		if err := s.print(out); err != nil {
			return fmt.Errorf("sheet %q: %w", s.name, err)
		}
	}
	return nil
}

type sheet struct {
	book *excelize.File
	name string
	survey
	// merging are the merged ranges that reach the present row.
	merging []merge
}

// print begins a new table after any empty rows.
func (s *sheet) print(out layout.Output) error {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return err
	}
	defer rows.Close()
	var table layout.Table
	number, gap := 0, false
	for rows.Next() {
		number++
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		if s.uncalculated {
			s.calculate(number, cells)
		}
		cells = s.fillMerged(number, cells)
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			gap = table.Width > 0
			continue
		}
		if gap {
			table, gap = layout.Table{}, false
			out.Print("\n")
		}
		out.Print(table.Row(cells))
	}
	if number < s.lastRow { // the library takes bad XML for the end
		return fmt.Errorf("its XML breaks off after row %d", number)
	}
	comments, _ := s.book.GetComments(s.name) // the cells are worth having without them
	for _, comment := range comments {
		runs := []string{comment.Text}
		for _, run := range comment.Paragraph {
			runs = append(runs, run.Text)
		}
		out.Print(fmt.Sprintf("[Comment on %s] %s\n", comment.Cell, strings.Join(strings.Fields(strings.Join(runs, "")), " ")))
	}
	return rows.Error()
}

// calculate works out the formulas that were saved without a value, or with 0 in its place. One that the library
// cannot work out is shown as it is written.
func (s *sheet) calculate(row int, cells []string) {
	for i := range cells {
		name, _ := excelize.CoordinatesToCellName(i+1, row) // the library has just read that cell
		written, _ := s.book.GetCellFormula(s.name, name)
		if written == "" {
			continue
		}
		if saved, _ := s.book.GetCellValue(s.name, name, excelize.Options{RawCellValue: true}); saved != "" && saved != "0" {
			continue
		}
		value, err := s.book.CalcCellValue(s.name, name)
		if err != nil {
			value = "=" + strings.TrimPrefix(written, "=")
		}
		cells[i] = value
	}
}

// fillMerged marks the cells that a merged one covers.
func (s *sheet) fillMerged(row int, cells []string) []string {
	s.merging = slices.DeleteFunc(s.merging, func(m merge) bool { return m.bottom < row })
	for ; len(s.merges) > 0 && s.merges[0].top <= row; s.merges = s.merges[1:] {
		if m := s.merges[0]; m.left <= len(cells) && cells[m.left-1] != "" {
			m.text = cells[m.left-1]
			s.merging = append(s.merging, m)
		}
	}
	if len(cells) == 0 { // a tall cell alone makes no row
		return nil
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
