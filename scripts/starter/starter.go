// Package starter is the agent folder that `init` writes.
package starter

import (
	"embed"
	"io/fs"
)

//go:embed files
var files embed.FS

// Files maps each file's name to its content.
func Files() map[string]string {
	contents := map[string]string{}
	entries, _ := fs.ReadDir(files, "files") // embedded, so it cannot fail
	for _, entry := range entries {
		content, _ := files.ReadFile("files/" + entry.Name())
		contents[entry.Name()] = string(content)
	}
	return contents
}
