package office

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/runtime/documents/formula"
	"mcp-agent/runtime/documents/layout"
)

// picture stands for one that its author has described.
func picture(properties *node) string {
	if description := strings.Join(strings.Fields(properties.attr("descr")), " "); description != "" {
		return "[Picture: " + description + "]"
	}
	return ""
}

// graphic returns the text of a chart or a SmartArt diagram, which lies in a part of its own.
func (p part) graphic(n *node) string {
	if chart := n.find("chart"); chart != nil {
		return chartText(p.follow(chart.linkID()).root)
	}
	var lines []string
	if diagram := n.find("relIds"); diagram != nil {
		for paragraph := range p.follow(diagram.attr("dm")).root.all("p") {
			if text := paragraph.join("t"); text != "" {
				lines = append(lines, "- "+text)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// chartText gives a chart's data as a table: a row for each series, under its categories.
func chartText(chart *node) string {
	var rows [][]string
	var header []string
	for series := range chart.all("ser") {
		categories, values := points(cmp.Or(series.at("cat"), series.at("xVal"))), points(cmp.Or(series.at("val"), series.at("yVal")))
		labels, row := []string{""}, []string{series.at("tx").join("v")}
		both := maps.Clone(categories)
		maps.Copy(both, values)
		for _, index := range slices.Sorted(maps.Keys(both)) {
			labels, row = append(labels, categories[index]), append(row, values[index])
		}
		if !slices.Equal(labels, header) {
			header, rows = labels, append(rows, labels)
		}
		rows = append(rows, row)
	}
	return strings.TrimSpace(strings.TrimSpace("[Chart] "+chart.at("chart", "title").join("t")) + "\n" + layout.Rows(rows))
}

// points returns a series' values or categories by their index. Categories may have several levels.
func points(list *node) map[int]string {
	found := map[int]string{}
	format := parseFormat(list.join("formatCode"))
	for point := range list.all("pt") {
		index, text := point.number("idx"), point.join("v")
		if number, err := strconv.ParseFloat(text, 64); err == nil && list.find("formatCode") != nil {
			text = format.show(number, formula.Epoch(false))
		}
		found[index] = strings.TrimSpace(text + " " + found[index])
	}
	return found
}

// equationText writes an equation on one line.
func equationText(n *node) string {
	term := func(name string) string { return layout.Term(equationText(n.at(name))) }
	script := func(mark, name string) string {
		if text := term(name); text != "" {
			return mark + text
		}
		return ""
	}
	switch {
	case n.is("t"):
		return n.text
	case n.is("f"):
		return term("num") + "/" + term("den")
	case n.is("sSup"), n.is("sSub"), n.is("sSubSup"):
		return equationText(n.at("e")) + script("_", "sub") + script("^", "sup")
	case n.is("rad"):
		return script("^", "deg") + "√" + term("e")
	case n.is("nary"):
		return cmp.Or(n.at("naryPr", "chr").attr("val"), "∫") + script("_", "sub") + script("^", "sup") + " " + equationText(n.at("e"))
	}
	var text strings.Builder
	for _, child := range n.elements() {
		text.WriteString(equationText(child))
	}
	if n.is("d") {
		return cmp.Or(n.at("dPr", "begChr").attr("val"), "(") + text.String() + cmp.Or(n.at("dPr", "endChr").attr("val"), ")")
	}
	return text.String()
}
