package documents

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/samples"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{WorkerKind: Worker})
	m.Run()
}

func newReader(t *testing.T) *Reader {
	r := NewReader(Options{CacheDir: harness.PDFiumCache(t)})
	t.Cleanup(r.Close)
	return r
}

func open(t *testing.T, r *Reader, name, content string) *Document {
	t.Helper()
	document, err := r.Open(t.Context(), Detect(name, []byte(content)), io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
	harness.Check(t, err)
	return document
}

func text(t *testing.T, r *Reader, name, content string) string {
	t.Helper()
	excerpt, err := open(t, r, name, content).Read(t.Context(), Range{Size: 2 * maxText})
	harness.Check(t, err)
	return excerpt.Text
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func fails(t *testing.T, document *Document, want string) {
	t.Helper()
	if excerpt, err := document.Read(t.Context(), Range{Size: 100}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %q and %v, want an error with %q", excerpt.Text, err, want)
	}
}

// endlessPDF has one good page. Its second draws a form that draws another ten times, and so on, 10^20 times in all.
func endlessPDF() string {
	stream := func(keys, content string) string {
		return fmt.Sprintf("<< %s /Length %d >>\nstream\n%s\nendstream", keys, len(content), content)
	}
	page := func(content int) string {
		return fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << /XObject << /X 7 0 R >> >> /Contents %d 0 R >>", content)
	}
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "<< /Type /Pages /Count 2 /Kids [3 0 R 4 0 R] >>", page(5), page(6), stream("", samples.Text("good")), stream("", "/X Do")}
	for range 20 {
		keys := fmt.Sprintf("/Subtype /Form /BBox [0 0 9 9] /Resources << /XObject << /X %d 0 R >> >>", len(objects)+2)
		objects = append(objects, stream(keys, strings.Repeat("/X Do ", 10)+strings.Repeat("q Q ", 1000)))
	}
	return samples.Objects(objects...)
}

func TestFirstPageDoesNotWaitForTheRest(t *testing.T) {
	t.Parallel()
	document := open(t, newReader(t), "a.pdf", endlessPDF())
	excerpt, err := document.Read(t.Context(), Range{Page: 1, Size: 1000})
	if now, _ := document.content.await(t.Context(), func(snapshot) bool { return true }); err != nil || excerpt.Text != "[Page 1 of 2]\ngood\n\n" || now.done {
		t.Errorf("got %q and %v; the rest had ended: %v", excerpt.Text, err, now.done)
	}
}

func TestPDFThatNeverEndsIsStopped(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	holds(t, text(t, r, "a.pdf", samples.PDF(samples.Text("before"))), "before")
	r.Time = time.Second
	_, err := open(t, r, "a.pdf", endlessPDF()).Read(t.Context(), Range{Page: 2, Size: 1000})
	holds(t, fmt.Sprint(err), "longer than the limit")
	r.Time = time.Minute
	holds(t, text(t, r, "a.pdf", samples.PDF(samples.Text("after"))), "after")
}

func TestPageThatTakesHoursIsStopped(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.Time = 300 * time.Millisecond
	var page strings.Builder
	for i := range 500_000 {
		fmt.Fprintf(&page, "<html a%d>", i)
	}
	_, _, err := r.WebPage(t.Context(), []byte(page.String()), "http://site.example", true)
	holds(t, fmt.Sprint(err), "longer than the limit")
}

func TestZipBombIsRefused(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	claiming := func(size uint64) string {
		source := samples.Docx(strings.Repeat("<w:p/>", 1000), nil)
		reader, err := zip.NewReader(strings.NewReader(source), int64(len(source)))
		harness.Check(t, err)
		var bomb strings.Builder
		writer := zip.NewWriter(&bomb)
		for _, entry := range reader.File {
			if entry.Name == "word/document.xml" {
				entry.UncompressedSize64 = size
			}
			harness.Check(t, writer.Copy(entry))
		}
		harness.Check(t, writer.Close())
		return bomb.String()
	}
	fails(t, open(t, r, "a.docx", claiming(1<<40)), "unpacks to more than the limit of 256 MiB")
	fails(t, open(t, r, "a.docx", claiming(100)), "is damaged")

	_, err := r.Open(t.Context(), PDF, io.NewSectionReader(nil, 0, MaxSize+1))
	holds(t, fmt.Sprint(err), "limit of 100 MiB")
}

func TestTextEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	c, line := newContent(), []byte(strings.Repeat("x", maxText/2-1)+"\n")
	harness.Check(t, c.receive(textNotice, line))
	harness.Check(t, c.receive(textNotice, line))
	c.finish(c.receive(textNotice, line))
	if last, err := (&Document{content: c}).Read(t.Context(), Range{Line: -1, Size: 100}); err != nil || last.Line != 4 || last.Text != "[The rest is missing: its text passes the limit of 32 MiB.]\n" {
		t.Errorf("got %+v and %v", last, err)
	}
}

func TestReadingOnDoesNotParseAgain(t *testing.T) {
	t.Parallel()
	r, deck := newReader(t), samples.File(t, "libreoffice.pptx")
	whole := text(t, r, "a.pptx", deck)
	r.workers.Close()
	if again := text(t, r, "copy.pptx", deck); again != whole {
		t.Errorf("got %q", again)
	}
	fails(t, open(t, r, "a.pptx", deck+" "), "shut down")
}

func TestCacheIsBounded(t *testing.T) {
	var c cache
	for i := range 5 {
		text := newContent()
		text.sofar.text = make([]byte, keepSize/3)
		c.add(key{hash: [32]byte{byte(i)}}, text)
		c.get(key{})
		c.trim()
	}
	if len(c.entries) != 3 || c.get(key{}) == nil || c.get(key{hash: [32]byte{2}}) != nil {
		t.Errorf("%d entries stayed, or the wrong ones", len(c.entries))
	}
}

func TestDamagedCompileCacheIsMended(t *testing.T) {
	t.Parallel()
	text(t, newReader(t), "a.pdf", samples.PDF(""))
	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS(harness.PDFiumCache(t))))
	native, _ := filepath.Glob(filepath.Join(dir, "wazero-*", "*"))
	if len(native) == 0 {
		t.Skip("this machine has no compiler")
	}
	for _, path := range native {
		harness.Check(t, os.Truncate(path, 1000))
	}
	r := NewReader(Options{CacheDir: dir})
	defer r.Close()
	holds(t, text(t, r, "a.pdf", samples.PDF(samples.Text("mended"))), "mended")
}
