package office

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// survey is what must be known of a sheet before its first row is given. The library would tell it only by loading
// the whole sheet, which takes longer than all the rest, and many times the memory.
type survey struct {
	lastRow int
	merges  []merge // from the top
	// uncalculated is set when formulas lack their values, as programs other than spreadsheets save them.
	uncalculated bool
}

// merge is a range of merged cells. Rows and columns count from 1.
type merge struct {
	left, top, right, bottom int
	text                     string
}

// surveySheet parses only the end of a sheet's XML, from its last row on. stale says that the workbook asks for its
// formulas to be worked out on opening.
func surveySheet(source []byte, stale bool) (survey, error) {
	prefix, err := rootPrefix(source)
	if err != nil {
		return survey{}, err
	}
	last := bytes.LastIndex(source, []byte("<"+prefix+"row "))
	if last < 0 {
		return survey{}, nil
	}
	end, err := parseXML(io.MultiReader(strings.NewReader("<worksheet><sheetData>"), bytes.NewReader(source[last:])))
	if err != nil {
		return survey{}, err
	}
	s := survey{lastRow: end.find("row").number("r"), uncalculated: lacksValues(source, prefix, stale)}
	for merged := range end.at("mergeCells").all("mergeCell") {
		from, to, _ := strings.Cut(merged.attr("ref"), ":")
		left, top, badFrom := excelize.CellNameToCoordinates(from)
		right, bottom, badTo := excelize.CellNameToCoordinates(to)
		if badFrom == nil && badTo == nil && left <= right {
			s.merges = append(s.merges, merge{left: left, top: top, right: right, bottom: bottom})
		}
	}
	slices.SortFunc(s.merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return s, nil
}

// rootPrefix returns what a file puts before its elements' names, such as "x:". Most put nothing.
func rootPrefix(source []byte) (string, error) {
	decoder := xml.NewDecoder(bytes.NewReader(source))
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return "", err
		}
		if root, found := token.(xml.StartElement); found {
			return strings.TrimPrefix(root.Name.Space+":", ":"), nil
		}
	}
}

func lacksValues(source []byte, prefix string, stale bool) bool {
	cellStart, formulaEnd, cellEnd := []byte("<"+prefix+"c "), []byte("</"+prefix+"f>"), []byte("</"+prefix+"c>")
	value, valueEnd := []byte("<"+prefix+"v"), []byte("</"+prefix+"v>")
	for {
		before, after, found := bytes.Cut(source, formulaEnd)
		if !found || stale {
			return found
		}
		saved, rest, _ := bytes.Cut(after, cellEnd)
		content, _, closed := bytes.Cut(saved, valueEnd)
		if empty := !closed || bytes.HasSuffix(content, []byte(">")); empty {
			isText := bytes.Contains(before[max(bytes.LastIndex(before, cellStart), 0):], []byte(`t="str"`))
			if !isText || !bytes.Contains(saved, value) { // an empty text is a value
				return true
			}
		}
		source = rest
	}
}
