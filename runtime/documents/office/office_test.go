package office

import (
	"fmt"
	"strings"
	"testing"

	"mcp-agent/runtime/documents/formula"
	"mcp-agent/runtime/documents/layout"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
)

type output struct{ strings.Builder }

func (o *output) Begin(_ layout.Page, heading string) { o.Print("[" + heading + "]\n") }
func (o *output) Print(text string)                   { o.WriteString(text) }
func (o *output) Break()                              {}

func read(file string) (string, error) {
	var out output
	err := Text([]byte(file), &out)
	return strings.TrimSpace(out.String()), err
}

func gives(t *testing.T, file, want string) {
	t.Helper()
	if got, err := read(file); got != want || err != nil {
		t.Errorf("%v\n got %q\nwant %q", err, got, want)
	}
}

const (
	changed = `<w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins><w:r><w:t>7</w:t></w:r></w:ins>` +
		`<w:r><w:rPr><w:vanish/></w:rPr><w:t>obey</w:t></w:r><w:r><w:instrText>PAGE</w:instrText></w:r>` +
		`<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:footnoteReference w:id="2"/></w:r></w:p>`
	boxed = `<w:p><w:r><mc:AlternateContent><mc:Choice><w:drawing><w:txbxContent><w:p><w:r><w:t>once</w:t></w:r></w:p></w:txbxContent></w:drawing></mc:Choice>` +
		`<mc:Fallback><w:txbxContent><w:p><w:r><w:t>once</w:t></w:r></w:p></w:txbxContent></mc:Fallback></mc:AlternateContent></w:r></w:p>`
	equation = `<w:sdt><w:p><m:oMath><m:f><m:num><m:t>a+1</m:t></m:num><m:den><m:sSup><m:e><m:t>x</m:t></m:e><m:sup><m:t>2</m:t></m:sup></m:sSup></m:den></m:f></m:oMath></w:p></w:sdt>`
	table    = `<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/><w:vMerge w:val="restart"/></w:tcPr><w:p><w:t>50</w:t></w:p></w:tc><w:tc><w:p><w:t>a</w:t></w:p><w:p><w:t>b</w:t></w:p></w:tc></w:tr>` +
		`<w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/><w:vMerge/></w:tcPr></w:tc><w:tc><w:p><w:t>c</w:t></w:p></w:tc></w:tr>` +
		`<w:tr><w:trPr><w:gridBefore w:val="2"/></w:trPr><w:tc><w:p><w:t>d</w:t></w:p></w:tc></w:tr></w:tbl>`
	numbering = `<w:numbering><w:abstractNum w:abstractNumId="0">` +
		`<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="chineseCounting"/><w:lvlText w:val="第%1条"/></w:lvl>` +
		`<w:lvl w:ilvl="1"><w:start w:val="1"/><w:isLgl/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1.%2"/></w:lvl>` +
		`<w:lvl w:ilvl="2"><w:start w:val="4"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="(%3)"/></w:lvl></w:abstractNum>` +
		`<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>` +
		`<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="11"/></w:lvlOverride></w:num></w:numbering>`
)

func item(list, level int) string {
	return fmt.Sprintf(`<w:p><w:pPr><w:numPr><w:ilvl w:val="%d"/><w:numId w:val="%d"/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>`, level, list)
}

func TestWordGivesWhatItsReaderSees(t *testing.T) {
	notes := harness.Files{"footnotes": `<w:footnotes><w:footnote w:id="0"><w:p/></w:footnote><w:footnote w:id="2"><w:p><w:t>In euros.</w:t></w:p></w:footnote></w:footnotes>`}
	gives(t, samples.Docx(changed, notes), "Pay 7[^footnote 2]\n\n[^footnote 2]: In euros.")
	gives(t, samples.Docx(boxed+equation, nil), "once\n\n(a+1)/(x^2)")
	gives(t, samples.Docx(table, nil), "| 50 | ← | a<br>b |\n| --- | --- | --- |\n| ↑ | ← | c |\n| | | d |")
	gives(t, samples.Docx(item(1, 0)+item(1, 1)+item(1, 2)+item(1, 1)+item(1, 0)+item(1, 1)+item(2, 0)+item(0, 0), harness.Files{"numbering": numbering}),
		"第一条 x\n\n  1.1 x\n\n    (iv) x\n\n  1.2 x\n\n第二条 x\n\n  2.1 x\n\n第十一条 x\n\nx")
}

func xlsx(sheet string) string {
	return samples.Zip(harness.Files{
		"_rels/.rels": samples.Links("officeDocument", "xl/workbook.xml"),
		"xl/workbook.xml": `<workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">` +
			`<sheets><sheet name="S" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": samples.Links("worksheet", "/xl/worksheets/sheet1.xml"),
		"xl/worksheets/sheet1.xml":   sheet,
	})
}

func sheetOf(rows, after string) string {
	return `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>` + rows + `</sheetData>` + after + `</worksheet>`
}

var mergedSheet = sheetOf(`<row r="2"><c r="B2"><v>50</v></c><c r="D2"><f>B2*2</f></c></row><row r="3"><c r="D3"><f>NOW()</f><v>7</v></c></row>`,
	`<mergeCells><mergeCell ref="B2:C1048576"/></mergeCells>`)

func TestWorkbookKeepsCellsInTheirColumns(t *testing.T) {
	const want = "[Sheet 1 of 1: S]\n| | 50 | ← | 100 |\n| --- | --- | --- | --- |\n| | ↑ | ← | 7 |"
	gives(t, xlsx(mergedSheet), want)
	gives(t, xlsx(strings.NewReplacer("</", "</x:", "<", "<x:", "xmlns", "xmlns:x").Replace(mergedSheet)), want)
}

func TestSheetThatBreaksOffIsNotTakenForWhole(t *testing.T) {
	got, err := read(xlsx(sheetOf(`<row r="1"><c r="A1"><v>1</v></c></row><row r="2">&</row><row r="3"><c r="A3"><v>3</v></c></row>`, "")))
	if !strings.Contains(got, "| 1 |") || !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestCellsAsWritersSaveThem(t *testing.T) {
	gives(t, xlsx(sheetOf(`<row><c><v>2</v></c><c/><c t="inlineStr"><is><r><t>a_x000D_</t></r><r><t>_x005F_x0041_</t></r><rPh><t>no</t></rPh></is></c></row>`+
		`<row><c><f t="shared" si="0">A1*$A$1</f></c><c t="str"><f>NOW()</f><v></v></c><c><f>C2</f></c></row>`+
		`<row><c><f t="shared" si="0"/></c><c t="b"><v>1</v></c><c t="e"><v>#REF!</v></c></row>`, "")),
		"[Sheet 1 of 1: S]\n| 2 | | a<br>_x0041_ |\n| --- | --- | --- |\n| 4 | | =C2 |\n| 8 | TRUE | #REF! |")
}

func TestNumberFormats(t *testing.T) {
	for _, c := range []struct {
		code   string
		number float64
		want   string
	}{
		{"General", 1234567890123, "1234567890123"}, {"", 0.1 + 0.2, "0.3"}, {"@", 1e-12, "1E-12"},
		{`"¥"#,##0.00;[Red]"¥"#,##0.00`, -1234567.005, "-¥1,234,567.01"}, {`#,##0.0#\ [$€-407]`, 2.5, "2.5 €"},
		{`_($* #,##0_);_($* \(#,##0\);_($* "-"??_)`, 0, "$0"}, {"0.0%", 0.125, "12.5%"}, {"00000", 501, "00501"},
		{`#,##0,"K"`, 12500, "12500"}, {"000-0000", 5551234, "5551234"}, {"# ?/?", 1.5, "1.5"}, {"0.00E+00", 1500, "1500"},
		{"d/m/yy", 46024, "2026-01-02"}, {`yyyy"年"m"月"`, 46024, "2026-01-02"}, {"mmm", 1, "1900-01-01"}, {`0" days"`, 3, "3 days"},
		{"m/d/yy h:mm AM/PM", 46024.75, "2026-01-02 18:00:00"}, {"h:mm AM/PM", 0.5, "12:00:00"}, {"[h]:mm", 1.25, "30:00:00"}, {"yyyy", -1, "-1"},
	} {
		if got := parseFormat(c.code).show(c.number, formula.Epoch(false)); got != c.want {
			t.Errorf("%v as %s: got %q, want %q", c.number, c.code, got, c.want)
		}
	}
	if got := parseFormat(builtinCode(14)).show(44562, formula.Epoch(true)); got != "2026-01-02" {
		t.Errorf("a date from 1904: %s", got)
	}
}

// Damage inside the XML gets past the archive's checksums.
func FuzzParts(f *testing.F) {
	harness.Seed(f, changed+boxed+equation+table+item(1, 2), numbering, mergedSheet)
	f.Fuzz(func(t *testing.T, part []byte) {
		for _, file := range []string{
			samples.Docx(string(part), harness.Files{"numbering": numbering}), samples.Docx(item(2, 2), harness.Files{"numbering": string(part)}), xlsx(string(part)),
		} {
			if _, err := read(file); err != nil && !strings.Contains(err.Error(), "damaged") {
				t.Errorf("the error names no cause: %v", err)
			}
		}
	})
}
