package office

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/documents/layout"
)

// maxColumns is more than a table of Word or PowerPoint can have.
const maxColumns = 100

// word reads a docx with its tracked changes accepted. Where pages break depends on the layout, so it gives none.
type word struct {
	part
	styles map[string]*node
	lists  *lists
}

func readWord(main part, out layout.Output) {
	w := word{part: main, styles: map[string]*node{}, lists: newLists(main.first("numbering").root)}
	for style := range main.first("styles").root.all("style") {
		w.styles[style.attr("styleId")] = style
	}
	w.margins("header", "Header", out)
	w.blocks(main.root, func(block string) { out.Print(block + "\n\n") })
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		w.notes(kind, out)
	}
	w.margins("footer", "Footer", out)
}

// margins gives each different header or footer once.
func (w word) margins(kind, label string, out layout.Output) {
	var seen []string
	for _, l := range w.links {
		if l.kind != kind {
			continue
		}
		w.part = w.open(l.target)
		if text := w.text(w.root); text != "" && !slices.Contains(seen, text) {
			seen = append(seen, text)
			out.Print("[" + label + "] " + text + "\n\n")
		}
	}
}

func noteMark(kind string, n *node) string { return fmt.Sprintf("[^%s %s]", kind, n.attr("id")) }

func (w word) notes(kind string, out layout.Output) {
	w.part = w.first(kind + "s")
	for note := range w.root.all(kind) {
		if text := w.text(note); text != "" {
			if author := note.attr("author"); author != "" {
				text = author + ": " + text
			}
			out.Print(noteMark(kind, note) + ": " + text + "\n")
		}
	}
}

// blocks gives the paragraphs and tables in n that have any text.
func (w word) blocks(n *node, found func(string)) {
	for _, child := range n.elements() {
		var block string
		switch child.name {
		case "p":
			block = w.paragraph(child)
		case "tbl":
			block = w.table(child)
		default:
			w.blocks(child, found)
		}
		if block != "" {
			found(block)
		}
	}
}

func (w word) text(n *node) string {
	var blocks []string
	w.blocks(n, func(block string) { blocks = append(blocks, block) })
	return strings.Join(blocks, "\n")
}

// property finds one of a paragraph's: its own, or else that of its style, or of what the style is based on.
func (w word) property(paragraph *node, path ...string) *node {
	const deepest = 20 // styles may form a ring
	holder, next := paragraph, paragraph.at("pPr", "pStyle")
	for range deepest {
		if found := holder.at("pPr").at(path...); found != nil || next == nil {
			return found
		}
		holder = w.styles[next.attr("val")]
		next = holder.at("basedOn")
	}
	return nil
}

func (w word) paragraph(p *node) string {
	text := strings.TrimSpace(w.inline(p))
	if text == "" && p.at("pPr", "rPr", "del") != nil {
		return ""
	}
	level := w.property(p, "numPr", "ilvl").number("val")
	mark := w.lists.next(w.property(p, "numPr", "numId").attr("val"), level)
	switch heading := w.headingLevel(p); {
	case text == "":
		return ""
	case heading > 0:
		return strings.Repeat("#", heading) + " " + mark + text
	case mark != "":
		return strings.Repeat("  ", level) + mark + text
	}
	return text
}

// headingLevel goes by a style's name, which is English in every language, or by the level in the outline.
func (w word) headingLevel(p *node) int {
	const deepest = 9
	name := strings.ToLower(w.styles[p.at("pPr", "pStyle").attr("val")].at("name").attr("val"))
	if digit, named := strings.CutPrefix(name, "heading "); named && len(digit) == 1 {
		return strings.Index("123456789", digit) + 1
	}
	if outline := w.property(p, "outlineLvl"); outline != nil && outline.number("val") < deepest {
		return outline.number("val") + 1
	}
	if name == "title" {
		return 1
	}
	return 0
}

func (w word) inline(n *node) string {
	var text strings.Builder
	for _, child := range n.elements() {
		text.WriteString(w.phrase(child))
	}
	return text.String()
}

func (w word) phrase(n *node) string {
	switch n.name {
	case "t":
		return n.text
	case "r":
		return w.run(n)
	case "tab", "ptab":
		return "\t"
	case "br", "cr":
		return "\n"
	case "noBreakHyphen":
		return "-"
	case "pPr", "rPr", "del", "moveFrom", "rt":
		return ""
	case "hyperlink":
		return w.linked(w.inline(n), n.linkID())
	case "footnoteReference", "endnoteReference", "commentReference":
		return noteMark(strings.TrimSuffix(n.name, "Reference"), n)
	case "txbxContent":
		return "\n" + w.text(n) + "\n"
	case "drawing":
		return cmp.Or(w.inline(n), w.graphic(n), picture(n.find("docPr")))
	case "oMath":
		return equationText(n)
	case "checkBox":
		return tick(cmp.Or(n.at("checked"), n.at("default")).on())
	}
	return w.inline(n)
}

func tick(checked bool) string {
	if checked {
		return "☒"
	}
	return "☐"
}

func (w word) run(r *node) string {
	text, style := w.inline(r), r.at("rPr")
	switch {
	case style.at("vanish").on():
		return ""
	case strings.TrimSpace(text) == "" || strings.HasPrefix(text, "[^"):
	case style.at("strike").on(), style.at("dstrike").on():
		return "~~" + text + "~~"
	case style.at("vertAlign").attr("val") == "superscript":
		return "^" + text
	}
	return text
}

func (w word) table(table *node) string {
	var rows [][]string
	merging := map[int]string{} // by column, the text of the cell that began above
	for row := range table.all("tr") {
		if row.at("trPr", "del") != nil {
			continue
		}
		cells := slices.Repeat([]string{""}, min(max(row.at("trPr", "gridBefore").number("val"), 0), maxColumns))
		for cell := range row.all("tc") {
			text := w.text(cell)
			if merge := cell.at("tcPr", "vMerge"); merge != nil && merge.attr("val") != "restart" {
				text = layout.MergedBelow(merging[len(cells)])
			} else {
				merging[len(cells)] = text
			}
			cells = append(cells, text)
			for range min(cell.at("tcPr", "gridSpan").number("val"), maxColumns) - 1 {
				cells = append(cells, layout.MergedLeft)
			}
		}
		rows = append(rows, cells)
	}
	return strings.TrimSpace(layout.Rows(rows))
}
