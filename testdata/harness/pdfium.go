package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// PDFiumCache returns the folder in which tests that read PDFs in process share one compile of PDFium, which takes seconds.
func PDFiumCache(t testing.TB) string { return pdfiumCache(t, "tests") }

// SharePDFium does the same for the folder's agent. Where links are not allowed, that compiles its own.
func (f *Folder) SharePDFium() {
	f.t.Helper()
	link := f.Path(".mcp-agent/cache/pdfium")
	Check(f.t, os.MkdirAll(filepath.Dir(link), 0o700))
	_ = os.Symlink(pdfiumCache(f.t, "binary"), link)
}

// pdfiumCache has two folders, since wazero keys its code by a version that a test's executable does not record.
func pdfiumCache(t testing.TB, user string) string {
	t.Helper()
	dir := Root("bin", "test", "pdfium", user)
	Check(t, os.MkdirAll(dir, 0o750))
	return dir
}
