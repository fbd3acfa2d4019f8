package web

import (
	"io/fs"
	"regexp"
	"testing"
)

func TestEveryTextHasItsChinese(t *testing.T) {
	used := map[string]bool{}
	translated := regexp.MustCompile(`\bt\('([^']*)'`)
	err := fs.WalkDir(assets, "assets/js", func(path string, _ fs.DirEntry, err error) error {
		source, _ := assets.ReadFile(path)
		for _, match := range translated.FindAllSubmatch(source, -1) {
			used[string(match[1])] = true
		}
		return err
	})
	dictionary, _ := assets.ReadFile("assets/js/zh.js")
	for _, entry := range regexp.MustCompile(`(?m)^  ['"](.*)['"]: '`).FindAllSubmatch(dictionary, -1) {
		if !used[string(entry[1])] {
			t.Errorf("zh.js has %q, which nothing uses", entry[1])
		}
		delete(used, string(entry[1]))
	}
	if len(used) > 0 || err != nil {
		t.Errorf("zh.js lacks %v (%v)", used, err)
	}
}
