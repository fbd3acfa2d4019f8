package channel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAttachmentsGetSafeNames(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "attachments")
	for given, want := range map[string]string{
		"报告 2027.pdf":                      "报告 2027.pdf",
		"../../mcp-agent.toml":             "mcp-agent.toml",
		`C:\Users\me\a:b?.txt`:             "a_b_.txt",
		"..":                               "file",
		"":                                 "file",
		"line\nbreak\u202egpj.exe":         "line_break_gpj.exe",
		strings.Repeat("长", 200) + ".docx": strings.Repeat("长", 33) + ".docx",
	} {
		saved, err := SaveAttachment(dir, given, given, []byte("content"))
		if err != nil {
			t.Fatal(err)
		}
		content, _ := os.ReadFile(saved.Path)
		if saved.Name != want || filepath.Dir(saved.Path) != dir || filepath.Base(saved.Path) == want || string(content) != "content" {
			t.Errorf("%q was saved as %+v", given, saved)
		}
	}
}

func TestOnlyCommonImagesCountAsImages(t *testing.T) {
	for data, want := range map[string]string{"\xff\xd8\xff\xe0": "image/jpeg", "BM a bitmap": "application/octet-stream", "<svg/>": "text/plain"} {
		if saved, err := SaveAttachment(t.TempDir(), "id", "picture.png", []byte(data)); err != nil || saved.MIME != want {
			t.Errorf("%q is %s, %v", data, saved.MIME, err)
		}
	}
}
