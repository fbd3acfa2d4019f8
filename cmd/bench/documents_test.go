package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	pdfrequests "github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/xuri/excelize/v2"

	"mcp-agent/builtins/filesystem"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
	"mcp-agent/testdata/tooltest"
)

// All the text of a PDF in English and Chinese that Chromium has printed, with a table on each page.
func BenchmarkDocumentPDF(b *testing.B) {
	pool, err := webassembly.Init(webassembly.Config{MaxTotal: 1, FSConfig: wazero.NewFSConfig()})
	harness.Check(b, err)
	defer pool.Close()
	bare := func(data []byte) {
		instance, err := pool.GetInstance(time.Minute)
		harness.Check(b, err)
		defer instance.Close()
		opened, err := instance.OpenDocument(&pdfrequests.OpenDocument{File: &data})
		harness.Check(b, err)
		count, err := instance.FPDF_GetPageCount(&pdfrequests.FPDF_GetPageCount{Document: opened.Document})
		harness.Check(b, err)
		for i := range count.PageCount {
			_, err := instance.GetPageText(&pdfrequests.GetPageText{Page: pdfrequests.Page{ByIndex: &pdfrequests.PageByIndex{Document: opened.Document, Index: i}}})
			harness.Check(b, err)
		}
	}
	page := "<section style='break-before: page'>" + strings.Repeat("<p>"+strings.Repeat("The tea is picked in spring, dried, and then rolled by hand. ", 8), 4) +
		"<p>" + strings.Repeat("茶叶在春天采摘，晒干以后再用手揉制。", 15) + "<table cellpadding=8>" + strings.Repeat("<tr><td>2026-01-02<td>Green tea<td>12.50", 5) + "</table></section>"
	for _, pages := range []int{50, 500} {
		b.Run(fmt.Sprint(pages, "pages"), func(b *testing.B) {
			compareReaders(b, "a.pdf", []byte(samples.Print(b, strings.Repeat(page, pages))), fmt.Sprintf("[Page %d of %[1]d]", pages), "pdfium", bare,
				"pypdf", "[page.extract_text() for page in pypdf.PdfReader(path).pages]")
		})
	}
}

// All the cells of a sheet of six columns, with text, numbers, a date and a formula.
func BenchmarkDocumentSheet(b *testing.B) {
	bare := func(data []byte) {
		book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipXMLSizeLimit: 1 << 30})
		harness.Check(b, err)
		defer book.Close()
		_, err = book.GetRows("Sheet1")
		harness.Check(b, err)
	}
	for _, rows := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			compareReaders(b, "a.xlsx", ordersWorkbook(b, rows), fmt.Sprintf("| %d | 客户", rows), "excelize", bare,
				"openpyxl", "sheet = openpyxl.load_workbook(path, read_only=True, data_only=True).active; sheet.reset_dimensions(); list(sheet.values)")
		})
	}
}

func ordersWorkbook(b *testing.B, rows int) []byte {
	book := excelize.NewFile()
	defer book.Close()
	date, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	harness.Check(b, err)
	sheet, err := book.NewStreamWriter("Sheet1")
	harness.Check(b, err)
	for row := 1; row <= rows; row++ {
		harness.Check(b, sheet.SetRow(fmt.Sprint("A", row), []any{
			row, fmt.Sprint("客户 ", row%500), excelize.Cell{StyleID: date, Value: 46000 + row%365}, row % 9, 12.5,
			excelize.Cell{Formula: fmt.Sprintf("D%d*E%[1]d", row), Value: float64(row%9) * 12.5},
		}))
	}
	harness.Check(b, sheet.Flush())
	saved, err := book.WriteToBuffer()
	harness.Check(b, err)
	return saved.Bytes()
}

// compareReaders times read_file, through the gate and on a warm worker, beside the bare library in this process and a
// Python package. It adds the time to the first page that a model gets, and to its next once all has been read.
func compareReaders(b *testing.B, name string, data []byte, ending, library string, bare func([]byte), python, statement string) {
	path := filepath.Join(b.TempDir(), name)
	server, err := filesystem.New([]string{filepath.Dir(path)}, guard.Protected{}, tooltest.Documents(b))
	harness.Check(b, err)
	server.Name = "files"
	hub := tools.NewHub(tools.Rules{Mode: tools.Default}, nil)
	hub.Set(server)
	read := func(limit, offset int, want string) time.Duration {
		return timed(func() {
			result, err := hub.Call(tools.WithResultLimit(b.Context(), limit), "files.read_file", json.RawMessage(fmt.Sprintf(`{"path":%q,"offset":%d}`, name, offset)))
			if err != nil || result.IsError || !strings.Contains(result.Text, want) {
				b.Fatalf("no %q in %.300s: %v", want, result.Text, err)
			}
		})()
	}
	saved := data
	saveAnew := func() { // both formats allow blanks at their end, and other bytes are read anew
		saved = append(saved, ' ')
		harness.Check(b, os.WriteFile(path, saved, 0o600))
	}
	rivals := []contender{{library, timed(func() { bare(data) })}}
	if packages := harness.Root("bin", "python"); fileExists(filepath.Join(packages, python)) {
		rivals = append(rivals, contender{python, func() time.Duration {
			script := fmt.Sprintf("import sys, time, %s\npath = sys.argv[1]\nstart = time.perf_counter_ns()\n%s\nprint(time.perf_counter_ns() - start, end='')", python, statement)
			command := exec.Command(harness.Need(b, "python3"), "-c", script, path)
			command.Env = append(os.Environ(), "PYTHONPATH="+packages)
			output, err := command.Output()
			harness.Check(b, err)
			nanoseconds, err := strconv.Atoi(string(output))
			harness.Check(b, err)
			return time.Duration(nanoseconds)
		}})
	}
	compare(b, func() time.Duration {
		saveAnew()
		return read(tools.ScriptResultLimit, 1, ending)
	}, rivals...)
	b.ReportMetric(read(tools.ModelResultLimit, 500, "Read on").Seconds()*1000, "ms-read-on")
	saveAnew()
	b.ReportMetric(read(tools.ModelResultLimit, 1, "Read on").Seconds()*1000, "ms-first")
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
