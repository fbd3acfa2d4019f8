// Package starter is the agent folder that `init` writes.
package starter

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed files
var files embed.FS

// Files maps each file's slash-separated path to its content.
func Files() map[string]string {
	contents := map[string]string{}
	_ = fs.WalkDir(files, "files", func(path string, _ fs.DirEntry, _ error) error { // embedded, so it cannot fail
		if content, err := files.ReadFile(path); err == nil {
			contents[strings.TrimPrefix(path, "files/")] = string(content)
		}
		return nil
	})
	return contents
}
