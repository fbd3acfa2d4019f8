package filesystem

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
)

const notebook = `{"cells": [{"cell_type": "code", "source": ["x = 1\n", "print(\"tea\")"], "outputs": []}]}`

func TestDocumentsAreReadByPageAndLine(t *testing.T) {
	t.Parallel()
	f := newFixture(t, tools.Default, harness.Files{
		"no-extension": samples.PDF(samples.Text("one", "two"), samples.Text("three"), samples.Text("four")),
		"a.docx":       samples.File(t, "libreoffice.docx"), "about.md": "A PDF begins with %PDF-1.7.", "really-text.xls": "a\tb", "empty.pdf": "",
	})
	read := func(more args, want string) {
		t.Helper()
		more["path"] = "no-extension"
		f.Gives("read_file", more, want)
	}
	read(args{}, "[Page 1 of 3]\none\ntwo\n\n[Page 2 of 3]\nthree\n\n[Page 3 of 3]\nfour\n")
	read(args{"page": 2}, "[Page 2 of 3]\nthree\n\n")
	read(args{"page": 1, "offset": 3}, "two\n\n")
	read(args{"offset": 2, "limit": 1}, "one\n")
	read(args{"offset": -1}, "four\n")
	f.Fails("read_file", args{"path": "no-extension", "page": 4}, "the document has 3")
	f.Fails("read_file", args{"path": "no-extension", "offset": 10}, "line 9")
	f.Fails("read_file", args{"path": "a.docx", "page": 2}, "use offset")
	f.Fails("read_file", args{"path": "empty.pdf"}, "is empty")
	f.Gives("read_file", args{"path": "about.md"}, "A PDF begins with %PDF-1.7.")
	f.Gives("read_file", args{"path": "really-text.xls"}, "a\tb")
}

func TestPagesAddUpToTheDocument(t *testing.T) {
	t.Parallel()
	paragraph := func(text string) string { return "<w:p><w:r><w:t>" + text + "</w:t></w:r></w:p>" }
	long := strings.Repeat("长", 40000)
	f := newFixture(t, tools.Default, harness.Files{"a.docx": samples.Docx(strings.Repeat(paragraph("a line of 文字"), 5000)+paragraph(long)+paragraph("end"), nil)})
	note := regexp.MustCompile(`(?:\n\[Cut within|\[Cut after) .* offset=(\d+)(?: and column=(\d+))?\.\]$`)
	var whole strings.Builder
	for next := (args{"path": "a.docx"}); next != nil; {
		page := f.Call("read_file", next)
		if next = nil; len(page) > tools.ModelResultLimit {
			t.Fatalf("a page of %d bytes", len(page))
		}
		if match := note.FindStringSubmatch(page); match != nil {
			next = args{"path": "a.docx", "offset": json.Number(match[1]), "column": json.Number(match[2])}
		}
		whole.WriteString(note.ReplaceAllString(page, ""))
	}
	if want := strings.Repeat("a line of 文字\n\n", 5000) + long + "\n\nend\n\n"; whole.String() != want {
		t.Errorf("the pages make %d bytes of %d", whole.Len(), len(want))
	}
}

func TestSearchReadsDocumentsAndNamesThoseThatItCannot(t *testing.T) {
	t.Parallel()
	files := harness.Files{"n.ipynb": notebook, "scan.pdf": samples.PDF(samples.Scan), "locked.pdf": samples.File(t, "encrypted.pdf")}
	for _, kind := range []string{"docx", "pdf", "pptx", "xlsx"} {
		files["a."+kind] = samples.File(t, "libreoffice."+kind)
	}
	f := newFixture(t, tools.Default, files)
	for text, want := range map[string]string{
		"茶叶":   "a.docx:3: # 茶叶合同\na.pdf:3: [page 1] 茶叶合同\n",
		"讲稿":   "a.pptx:8: [slide 1] 讲稿: smile\n",
		"¥1,2": "a.xlsx:9: [sheet 销售] | 华东 | 茶 | 3 | ¥1,234.50 | 3703.5 | 2026-01-02 |\n",
		`t("t`: "n.ipynb:3: [cell 1] print(\"tea\")\n",
	} {
		f.Gives("search_files", args{"text": text}, want+"[Not fully read: scan.pdf: it has scanned pages, which read_file shows as images.]\n"+
			"[Not fully read: locked.pdf: the PDF is encrypted; open it with its password, and save or print a copy that has none.]")
	}
}

func TestTextNeverReplacesADocument(t *testing.T) {
	t.Parallel()
	files := harness.Files{"a.pdf": samples.PDF(samples.Text("one")), "book": samples.File(t, "openpyxl.xlsx"), "b.xlsx": samples.File(t, "encrypted.xlsx"), "n.ipynb": notebook}
	f := newFixture(t, tools.AcceptEdits, files)
	for name, content := range files {
		f.Fails("write_file", args{"path": name, "content": "text", "encoding": "utf-8"}, "destroy")
		f.Fails("write_file", args{"path": name, "content": "text", "operation": "append"}, "destroy")
		f.Fails("edit_file", args{"path": name, "old": "x = 1", "new": `x = "1"`}, "unchanged")
		f.holds(name, content)
	}
	f.Fails("edit_file", args{"path": "a.pdf", "old": "Helvetica", "new": "Times"}, "destroy")
	f.Fails("edit_file", args{"path": "n.ipynb", "old": `print("tea")`, "new": "x"}, "a notebook is JSON")
	f.Gives("edit_file", args{"path": "n.ipynb", "old": "x = 1", "new": "x = 2"}, "Edited n.ipynb at line 1.")
	f.Shows("read_file", args{"path": "n.ipynb"}, "x = 2\n")
}

// A file that is removed between the review and the read can only be read through what the review has opened.
func TestReadTakesTheFileThatItsReviewChecked(t *testing.T) {
	if os.PathSeparator != '/' {
		t.Skip("an open file cannot be removed")
	}
	f := newFixture(t, tools.Default, harness.Files{"a": "checked"})
	server := f.Hub.Catalog().Servers[0]
	read := server.Tools[0]
	review := read.Review
	var opened openFile
	read.Review = func(ctx context.Context, raw json.RawMessage) (tools.Review, error) {
		found, err := review(ctx, raw)
		opened, _ = found.Opened.(openFile)
		harness.Check(t, os.Remove(f.path("a")))
		return found, err
	}
	f.Serve(tools.Server{Tools: []tools.Tool{read}}, nil)
	f.Gives("read_file", args{"path": "a"}, "checked")

	f.save("a", "unread")
	f.Fails("read_file", args{"path": "a", "limit": -1}, "negative")
	if _, err := opened.Stat(); err == nil {
		t.Error("the file was left open")
	}
}
