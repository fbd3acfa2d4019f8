package office

import (
	"strconv"
	"strings"
)

const listLevels = 9

// lists works out the numbers of a docx's paragraphs, which it does not store, and which its text refers to: "see 4.2".
type lists struct {
	instances, definitions map[string]*node
	// counts has, for each definition, the number of the last item at each level. A level that has had none is absent.
	counts map[*node]map[int]int
	begun  map[string]bool
}

func newLists(numbering *node) *lists {
	l := &lists{map[string]*node{}, map[string]*node{}, map[*node]map[int]int{}, map[string]bool{}}
	for instance := range numbering.all("num") {
		l.instances[instance.attr("numId")] = instance
	}
	for definition := range numbering.all("abstractNum") {
		l.definitions[definition.attr("abstractNumId")] = definition
	}
	return l
}

func atLevel(n *node, name string, level int) *node {
	for found := range n.all(name) {
		if found.number("ilvl") == level {
			return found
		}
	}
	return nil
}

// next counts an item of a list, and returns its mark with a space after it. A paragraph in no list has none.
func (l *lists) next(id string, level int) string {
	instance := l.instances[id]
	definition := l.definitions[instance.at("abstractNumId").attr("val")]
	if definition == nil || level < 0 || level >= listLevels {
		return ""
	}
	format := func(level int) *node {
		if own := atLevel(instance, "lvl", level); own != nil {
			return own
		}
		return atLevel(definition, "lvl", level)
	}
	if l.counts[definition] == nil {
		l.counts[definition] = map[int]int{}
	}
	counts := l.counts[definition]
	if !l.begun[id] {
		l.begun[id] = true
		for override := range instance.all("lvlOverride") {
			if start := override.at("startOverride"); start != nil {
				counts[override.number("ilvl")] = start.number("val") - 1
			}
		}
	}
	if _, counting := counts[level]; counting {
		counts[level]++
	}
	for deeper := level + 1; deeper < listLevels; deeper++ {
		delete(counts, deeper)
	}
	mark := format(level).at("lvlText").attr("val")
	for above := range level + 1 {
		if _, counting := counts[above]; !counting {
			counts[above] = format(above).at("start").number("val")
		}
		style := format(above).at("numFmt").attr("val")
		if format(level).at("isLgl").on() {
			style = "decimal"
		}
		mark = strings.ReplaceAll(mark, "%"+strconv.Itoa(above+1), numeral(counts[above], style))
	}
	if format(level).at("numFmt").attr("val") == "bullet" {
		return "- "
	}
	return strings.TrimLeft(mark+" ", " ")
}

// numeral writes a number in one of Word's styles, or else in digits.
func numeral(number int, style string) string {
	const largest = 100
	if number < 1 || number >= largest {
		return strconv.Itoa(number)
	}
	pick := func(choices string, index int) string { return strings.Split(choices, ",")[index] }
	switch style {
	case "none":
		return ""
	case "lowerLetter":
		return strings.Repeat(string(rune('a'+(number-1)%26)), (number-1)/26+1)
	case "lowerRoman":
		return pick(",x,xx,xxx,xl,l,lx,lxx,lxxx,xc", number/10) + pick(",i,ii,iii,iv,v,vi,vii,viii,ix", number%10)
	case "upperLetter", "upperRoman":
		return strings.ToUpper(numeral(number, "lower"+strings.TrimPrefix(style, "upper")))
	case "chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCountingThousand":
		return pick(",十,二十,三十,四十,五十,六十,七十,八十,九十", number/10) + pick(",一,二,三,四,五,六,七,八,九", number%10)
	}
	return strconv.Itoa(number)
}
