// Package layout is the form that every document's text takes: numbered pages, and tables in Markdown.
package layout

import (
	"strings"
	"unicode"
)

// Page is a PDF's page, a sheet, a slide or a notebook's cell.
type Page struct {
	// Name is what a search result calls it, such as "page 3".
	Name string
	// Scanned is set when it must be seen as an image, having no text to speak of.
	Scanned bool
}

// Output takes a document's text as it is found, so that the beginning can be read before the end exists.
type Output interface {
	// Begin starts the next page, under a heading such as "Page 3 of 50".
	Begin(page Page, heading string)
	Print(text string)
	// Break says that a page is complete and that another will Begin. It is for when that may take a while.
	Break()
}

// What a cell holds when it is merged with its neighbour.
const (
	MergedLeft = "←"
	mergedUp   = "↑"
)

// MergedBelow is what the lower rows of a merged cell hold. A label is repeated, so that each row can be read alone.
// A number is not, since it would be added up twice.
func MergedBelow(text string) string {
	const longestLabel = 200
	if text == "" || len(text) <= longestLabel && strings.ContainsFunc(text, unicode.IsLetter) {
		return text
	}
	return mergedUp
}

// maxPadding keeps one very wide row from making all the others as wide.
const maxPadding = 64

// Table writes a table a row at a time. Its first row is the header.
type Table struct {
	// Width is how many columns a short row is filled up to. It grows with the rows.
	Width int
	begun bool
}

// Row returns one row's line, and after the header the rule as well.
func (t *Table) Row(cells []string) string {
	t.Width = max(t.Width, len(cells))
	var line strings.Builder
	line.WriteByte('|')
	for _, cell := range cells {
		if cell = oneLine(cell); cell != "" {
			line.WriteByte(' ')
			line.WriteString(cell)
		}
		line.WriteString(" |")
	}
	padding := max(min(t.Width, maxPadding)-len(cells), 0)
	line.WriteString(strings.Repeat(" |", padding))
	if !t.begun {
		t.begun = true
		line.WriteString("\n|" + strings.Repeat(" --- |", len(cells)+padding))
	}
	line.WriteByte('\n')
	return line.String()
}

// Rows returns a whole table.
func Rows(rows [][]string) string {
	var table Table
	for _, row := range rows {
		table.Width = max(table.Width, len(row))
	}
	var text strings.Builder
	for _, row := range rows {
		if len(row) > 0 {
			text.WriteString(table.Row(row))
		}
	}
	return text.String()
}

func oneLine(cell string) string {
	if !strings.ContainsAny(cell, "|\r\n") {
		return strings.TrimSpace(cell)
	}
	var lines []string
	for line := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "<br>"), "|", `\|`)
}

// Term puts brackets around a part of a formula, unless it is one number or one name: 1/2, but (a+b)/2.
func Term(text string) string {
	text = strings.TrimSpace(text)
	is := func(class func(rune) bool) bool { return strings.TrimFunc(text, class) == "" }
	if is(unicode.IsLetter) || is(func(r rune) bool { return unicode.IsDigit(r) || r == '.' }) {
		return text
	}
	return "(" + text + ")"
}
