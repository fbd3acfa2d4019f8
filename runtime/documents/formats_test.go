package documents

import (
	"bytes"
	"image/jpeg"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
)

func TestFilesThatOtherProgramsWrote(t *testing.T) {
	t.Parallel()
	const sales = "[Sheets: 1 \"销售\", 2 \"More\", 3 \"Empty\"]\n\n[Sheet 1 of 3: 销售]\n| 2026 季度报告 | ← | ← | ← | ← |\n| --- | --- | --- | --- | --- |\n\n" +
		"| 地区 | 产品 | 数量 | 单价 | 合计 | 日期 |\n| --- | --- | --- | --- | --- | --- |\n" +
		"| 华东 | 茶 | 3 | ¥1,234.50 | 3703.5 | 2026-01-02 |\n| 华东 | 咖啡\\|豆<br>二行 | 2 | 0.1 | 0.2 | 2026-03-04 05:06:00 |\n" +
		"| 合计 | | 5 | | 3703.7 | 2026-02-01 |\n[Comment on B4] 龙井\n\n[Sheet 2 of 3: More, hidden]\n| phone | 13800138000 | 1234567890123 | 12.5% | TRUE |"
	r := newReader(t)
	for name, parts := range map[string][]string{
		"openpyxl.xlsx":    {sales, "| #DIV/0! | =NOSUCH(1) | 7407.4 |", "| 123456789.123456 | 0.3 | FALSE | 30:00:00 |"},
		"libreoffice.xlsx": {sales, "| #DIV/0! | #NAME? | 7407.4 |"},
		"xlsxwriter.xlsx":  {"| 1 | 2 | 3 |\n| 2026-01-02 | | |\n| 2026-01-03 | | |\n"},
		"libreoffice.docx": {"[Header] 机密\n\n# 茶叶合同\n\n# Terms\n\nThe office finds 10^2 kg at ~~$9~~ $7. 文件长度页面, 一人用水。\n\n1. one\n\n2. two\n\n- dot\n\n" +
			"| 格00 | 格01 | ← |\n| --- | --- | --- |\n| 格10 | 格11 | 格12 |\n| 格10 | 格21 | 格22 |\n\nEnd\n"},
		"libreoffice.pptx": {"[Slide 1 of 2]\n# 第一页\n\npoint\n  sub\n\n[Speaker notes]\n讲稿: smile\n\n[Slide 2 of 2]\n# Two\n\n" +
			"| h | ← |\n| --- | --- |\n| 东 | 1 |\n| 东 | 2 |\n\n[Chart] Tea\n| | Q1 | Q2 |\n| --- | --- | --- |\n| Tea | 1 | 2.5 |\n\nbottom\n"},
		"libreoffice.pdf": {"[Page 1 of 2]\n机密\n茶叶合同\nTerms\n", "1. one\n2. two\n• dot\n", "| | 格 21 | 格 22 |\n\n[Page 2 of 2]\n"},
		"reportlab.pdf":   {"[Page 1 of 2]\n你好，世界\na well-\nknown thing\nName:\nAnn Lee\n\n[Page 2 of 2]\n"},
	} {
		holds(t, text(t, r, name, samples.File(t, name)), parts...)
	}
}

func TestPDFThatChromiumPrinted(t *testing.T) {
	t.Parallel()
	left, right := strings.Repeat("left words ", 40), strings.Repeat("right words ", 40)
	got := text(t, newReader(t), "a.pdf", samples.Print(t, `<body style="font-family: sans-serif"><h1>对账单 office 𝑥</h1><p>文件长度页面，一人用水。见马车西门。
<table border=1 cellpadding=6><tr><th>Date<th>Description<th align=left width=120>Debit<th align=left width=120>Credit<th>Balance
<tr><td>2026-01-02<td>Tea shop<td align=right>12.50<td><td>987.50
<tr><td>2026-01-03<td width=120>Salary for the month of January<td><td align=right>1,000.00<td>1,987.50
<tr><td colspan=5>February
<tr valign=top><td>2026-02-03<td>房租和水电费用以及其他的杂项支出<td align=right>500.00<td><td>1,487.50</table>
<div style="break-before: page; columns: 2"><p>`+left+`END<p style="break-before: column">START `+right+`</div>`))
	holds(t, got, "[Page 1 of 2]\n对账单 office", "\n文件长度页面，一人用水。见马车西门。\n"+
		"| Date | Description | Debit | Credit | Balance |\n| --- | --- | --- | --- | --- |\n| 2026-01-02 | Tea shop | 12.50 | | 987.50 |\n"+
		"| 2026-01-03 | Salary for the month of January | | 1,000.00 | 1,987.50 |\n| February | | | | |\n"+
		"| 2026-02-03 | 房租和水电费用以及其他的杂项支出 | 500.00 | | 1,487.50 |\n")
	holds(t, strings.Join(strings.Fields(got), " "), "[Page 2 of 2] "+left+"END START "+strings.TrimSpace(right))
}

func TestPDFIsReadFromTheTopWhateverIsDrawnFirst(t *testing.T) {
	t.Parallel()
	const footer, title = "BT /F 10 Tf 50 30 Td (foot) Tj ET ", "BT /F 10 Tf 50 780 Td (title) Tj ET "
	holds(t, text(t, newReader(t), "a.pdf", samples.PDF(footer+samples.Text("one", "two")+"BT /F 10 Tf 300 760 Td (side) Tj ET "+title)), "title\none\ntwo\nside\nfoot\n")
}

func TestScannedPagesComeAsImages(t *testing.T) {
	t.Parallel()
	document := open(t, newReader(t), "a.pdf", samples.PDF("", samples.Scan+samples.Text("Scanned by an app"), samples.Text("short"), samples.Scan))
	first, err := document.Read(t.Context(), Range{Size: 1000, Scans: 1})
	harness.Check(t, err)
	holds(t, first.Text, "[Page 1 of 4]\n\n[Page 2 of 4: scanned", "[Page 3 of 4]\nshort\n")
	if !first.Cut || len(first.Images) != 1 || strings.Contains(first.Text, "Page 4") {
		t.Fatalf("%d images and %q", len(first.Images), first.Text)
	}
	image, err := jpeg.Decode(bytes.NewReader(first.Images[0].Data))
	harness.Check(t, err)
	if red, _, _, _ := image.At(600, 900).RGBA(); image.Bounds().Dy() != 1568 || red > 1000 {
		t.Errorf("an image of %v, whose black is %d", image.Bounds(), red)
	}
}

func TestNotebookComesWithoutItsPicturesBytes(t *testing.T) {
	t.Parallel()
	r, picture := newReader(t), strings.Repeat("iVBOR", 1000)
	got := text(t, r, "a.ipynb", "\ufeff"+`{"metadata": {"mean": NaN}, "cells": [
		{"cell_type": "markdown", "source": "# 标题 ![](data:image/png;base64,`+picture+`)", "attachments": {"a": {"image/png": "`+picture+`"}}},
		{"cell_type": "code", "source": ["plot()\n", "1/0"], "outputs": [
			{"output_type": "stream", "text": ["a\n", "b"]},
			{"output_type": "display_data", "data": {"image/png": "`+picture+`", "text/plain": ["<Figure>"]}},
			{"output_type": "error", "ename": "Oops", "evalue": "zero", "traceback": ["\u001b[31mline 2\u001b[0m"]}]}]}`)
	if want := "[Cell 1 of 2: markdown]\n# 标题 ![](data:image/png;base64,)\n\n[Cell 2 of 2: code]\nplot()\n1/0\n" +
		"[Output]\na\nb\n[Output]\n<Figure>\n[A picture, image/png]\n[Output]\nOops: zero\nline 2\n"; got != want {
		t.Errorf("got %q", got)
	}
	holds(t, text(t, r, "b.ipynb", "{\n<<<<<<< HEAD\n"), "shown as it is", "<<<<<<< HEAD")
}

func TestUnreadableFileGetsItsCause(t *testing.T) {
	t.Parallel()
	r, docx := newReader(t), samples.File(t, "libreoffice.docx")
	for _, c := range [][3]string{
		{"a.pdf", samples.File(t, "encrypted.pdf"), "is encrypted"},
		{"a.xlsx", samples.File(t, "encrypted.xlsx"), "is encrypted"},
		{"a.pdf", samples.File(t, "reportlab.pdf")[:900], "is damaged"},
		{"a.pdf", "\x00\x00\x00", "is damaged"},
		{"a.docx", docx[:len(docx)/2], "is damaged"},
		{"a.docx", samples.Docx("<w:p>", nil), "is damaged"},
		{"a.doc", samples.File(t, "encrypted.xlsx")[:512], "save it as docx"},
		{"a.odt", samples.Zip(harness.Files{"mimetype": "application/vnd.oasis.opendocument.text"}), "save it as docx"},
		{"a.docx", samples.Zip(harness.Files{"a.txt": "a"}), "no Word, Excel or PowerPoint"},
	} {
		fails(t, open(t, r, c[0], c[1]), c[2])
	}
	holds(t, text(t, r, "a.docx", samples.Docx("", nil)), "has no text")
}
