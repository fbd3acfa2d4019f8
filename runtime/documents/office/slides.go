package office

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp-agent/runtime/documents/layout"
)

// sameRow is how far apart the tops of shapes may be that are read from left to right: a fifth of an inch.
const sameRow = 914400 / 5

// slide is a slide or its page of notes.
type slide struct {
	part
	// template is the layout, which has the positions of the slide's placeholders.
	template *node
}

func readSlides(main part, out layout.Output) {
	ids := slices.Collect(main.root.at("sldIdLst").all("sldId"))
	for i, id := range ids {
		s := slide{part: main.follow(id.linkID())}
		if s.err != nil {
			return
		}
		s.template = s.first("slideLayout").root
		heading := fmt.Sprintf("Slide %d of %d", i+1, len(ids))
		if shown := s.root.attr("show"); shown != "" && !isTrue(shown) {
			heading += ", hidden"
		}
		out.Begin(layout.Page{Name: fmt.Sprint("slide ", i+1)}, heading)
		if text := s.group(s.root.at("cSld", "spTree")); text != "" {
			out.Print(text + "\n")
		}
		notes := slide{part: s.first("notesSlide")}
		if text := notes.group(notes.root.at("cSld", "spTree")); text != "" {
			out.Print("\n[Speaker notes]\n" + text + "\n")
		}
	}
}

// placeholder returns the element that ties a shape to one of its layout.
func placeholder(shape *node) *node { return shape.at("nvSpPr", "nvPr", "ph") }

func isTitle(shape *node) bool {
	kind := placeholder(shape).attr("type")
	return kind == "title" || kind == "ctrTitle"
}

func (s slide) position(shape *node) (top, left int) {
	if isTitle(shape) {
		return -1 << 30, 0
	}
	offset := shape.find("xfrm").at("off")
	if own := placeholder(shape); offset == nil && own != nil {
		for inherited := range s.template.all("sp") {
			if theirs := placeholder(inherited); theirs != nil && theirs.attr("idx") == own.attr("idx") {
				offset = inherited.find("xfrm").at("off")
			}
		}
	}
	return offset.number("y"), offset.number("x")
}

// group gives shapes as a person reads them: the title, and then from the top and from the left.
func (s slide) group(group *node) string {
	type placed struct {
		text      string
		top, left int
	}
	var shapes []placed
	for _, shape := range group.elements() {
		if text := s.shape(shape); text != "" {
			top, left := s.position(shape)
			shapes = append(shapes, placed{text, top, left})
		}
	}
	slices.SortStableFunc(shapes, func(a, b placed) int { return cmp.Compare(a.top, b.top) })
	for i := 1; i < len(shapes); i++ {
		if shapes[i].top-shapes[i-1].top < sameRow {
			shapes[i].top = shapes[i-1].top
		}
	}
	slices.SortStableFunc(shapes, func(a, b placed) int { return cmp.Or(cmp.Compare(a.top, b.top), cmp.Compare(a.left, b.left)) })
	texts := make([]string, len(shapes))
	for i, shape := range shapes {
		texts[i] = shape.text
	}
	return strings.Join(texts, "\n\n")
}

func (s slide) shape(shape *node) string {
	switch shape.name {
	case "grpSp", "AlternateContent", "Choice":
		return s.group(shape)
	case "pic":
		return picture(shape.find("cNvPr"))
	case "graphicFrame":
		if table := shape.find("tbl"); table != nil {
			return s.table(table)
		}
		return s.graphic(shape)
	}
	text := s.paragraphs(shape.at("txBody"))
	switch {
	case text == "" || placeholder(shape).attr("type") == "sldNum":
		return ""
	case isTitle(shape):
		return "# " + strings.ReplaceAll(text, "\n", " ")
	}
	return text
}

func (s slide) paragraphs(body *node) string {
	var lines []string
	for paragraph := range body.all("p") {
		var line strings.Builder
		for _, child := range paragraph.elements() {
			line.WriteString(s.phrase(child))
		}
		if text := strings.TrimSpace(line.String()); text != "" {
			level := min(max(paragraph.at("pPr").number("lvl"), 0), listLevels)
			lines = append(lines, strings.Repeat("  ", level)+text)
		}
	}
	return strings.Join(lines, "\n")
}

func (s slide) phrase(n *node) string {
	text, style := equationText(n), n.at("rPr")
	switch {
	case n.is("br"):
		return "\n"
	case strings.TrimSpace(text) == "":
		return text
	case style.attr("strike") == "sngStrike", style.attr("strike") == "dblStrike":
		return "~~" + text + "~~"
	case style.number("baseline") > 0:
		return "^" + text
	}
	return s.linked(text, style.at("hlinkClick").linkID())
}

// table has a cell in every column of every row, also where one is merged with another.
func (s slide) table(table *node) string {
	var rows [][]string
	var above []string
	for row := range table.all("tr") {
		var cells []string
		for cell := range row.all("tc") {
			switch {
			case isTrue(cell.attr("hMerge")):
				cells = append(cells, layout.MergedLeft)
			case isTrue(cell.attr("vMerge")) && len(cells) < len(above):
				cells = append(cells, layout.MergedBelow(above[len(cells)]))
			default:
				cells = append(cells, s.paragraphs(cell))
			}
		}
		rows, above = append(rows, cells), cells
	}
	return strings.TrimSpace(layout.Rows(rows))
}
