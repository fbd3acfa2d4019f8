// Package samples has small documents for tests, and makes others.
//
// The files hold this project's own text. openpyxl.xlsx and xlsxwriter.xlsx are as those PyPI packages wrote them, with
// formulas that have no values, and reportlab.pdf has a filled form. The files named libreoffice were written by
// python-docx, openpyxl and python-pptx, and then saved by LibreOffice 7.4. encrypted.pdf is ReportLab's, and
// encrypted.xlsx is msoffcrypto-tool's.
package samples

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// File returns one of the files beside this one.
func File(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(harness.Root("testdata", "samples", name))
	harness.Check(t, err)
	return string(data)
}

// Print returns the PDF that Chromium prints of a page.
func Print(t testing.TB, html string) string {
	t.Helper()
	chromium, dir := harness.Need(t, "chromium"), t.TempDir()
	page, printed := filepath.Join(dir, "page.html"), filepath.Join(dir, "page.pdf")
	harness.Check(t, os.WriteFile(page, []byte("<!doctype html><meta charset=utf-8>"+html), 0o600))
	flags := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(dir, "profile"), "--no-pdf-header-footer", "--print-to-pdf=" + printed,
	}
	if os.Geteuid() == 0 { // it will not start as root otherwise
		flags = append(flags, "--no-sandbox")
	}
	if output, err := exec.Command(chromium, append(flags, page)...).CombinedOutput(); err != nil {
		t.Fatalf("chromium: %v\n%s", err, output)
	}
	data, err := os.ReadFile(printed)
	harness.Check(t, err)
	return string(data)
}

// Scan draws a black picture over all of a page.
const Scan = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 00> EI Q "

// Text draws lines of ASCII.
func Text(lines ...string) string {
	return "BT /F 10 Tf 12 TL 50 760 Td (" + strings.Join(lines, ") Tj T* (") + ") Tj ET "
}

// PDF returns a PDF whose pages draw these.
func PDF(pages ...string) string {
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"}
	var kids strings.Builder
	for _, page := range pages {
		var packed bytes.Buffer
		packer := zlib.NewWriter(&packed)
		_, _ = io.WriteString(packer, page) // to memory
		_ = packer.Close()
		fmt.Fprintf(&kids, "%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /Font << /F 3 0 R >> >> /Contents %d 0 R >>", len(objects)+2),
			fmt.Sprintf("<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream", packed.Len(), &packed))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", len(pages), &kids)
	return Objects(objects...)
}

// Objects returns a PDF of these objects, which count from 1. The first is the catalog.
func Objects(objects ...string) string {
	var file, table strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", file.Len())
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	fmt.Fprintf(&file, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<< /Size %[1]d /Root 1 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, &table, file.Len())
	return file.String()
}

// Zip returns an archive of these files.
func Zip(files harness.Files) string {
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, _ := writer.Create(name) // to memory
		_, _ = io.WriteString(entry, files[name])
	}
	_ = writer.Close()
	return archive.String()
}

// Links returns a part that lists relationships. Each is a kind and a target, and has the kind as its id.
func Links(pairs ...string) string {
	var list strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(&list, `<Relationship Id="%s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%[1]s" Target="%s"/>`, pair[0], pair[1])
	}
	return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` + list.String() + "</Relationships>"
}

// Docx returns a document with this body. Further parts are given by their kinds, such as "footnotes".
func Docx(body string, parts harness.Files) string {
	files := harness.Files{
		"_rels/.rels":       Links("officeDocument", "word/document.xml"),
		"word/document.xml": "<w:document><w:body>" + body + "</w:body></w:document>",
	}
	var links []string
	for kind, content := range parts {
		files["word/"+kind+".xml"], links = content, append(links, kind, kind+".xml")
	}
	files["word/_rels/document.xml.rels"] = Links(links...)
	return Zip(files)
}
