// Package templates holds the source of the starter's sample plugin, and the projects that `plugin new` writes.
package templates

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

// A file named NAME.txt is written as NAME: a go.mod cannot be embedded, and a .gitignore would act here.
//
//go:embed wordcount.toml wordcount/main.go wordcount/go.mod.txt all:go all:rust all:assemblyscript script/*.ts
var files embed.FS

// Files maps slash-separated paths to contents.
type Files map[string]string

// Starter returns the sample plugin's files, by their paths in the plugins folder.
func Starter() Files {
	starter := read("wordcount", "wordcount/", strings.NewReplacer())
	sidecar, _ := files.ReadFile("wordcount.toml") // embedded
	starter["wordcount.toml"] = string(sidecar)
	return starter
}

// Project is a new plugin's source.
type Project struct {
	Files Files
	// Build is the one command that builds it, and Output the path of the module that this makes.
	// A script has no Build, and its Files belong in the plugins folder.
	Build, Output string
}

// Languages are those that New knows.
var Languages = []string{"ts", "go", "rust", "assemblyscript"}

// New returns a project with one tool and one handler.
func New(language, name string) (Project, error) {
	var project Project
	switch language {
	case "ts":
		script := read("script", "", strings.NewReplacer("PLUGIN_NAME", name))
		return Project{Files: Files{name + ".ts": script["plugin.ts"], name + ".test.ts": script["plugin.test.ts"]}, Output: name + ".ts"}, nil
	case "go":
		project = Project{Output: name + ".wasm"}
		project.Build = "GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o " + project.Output + " ."
	case "rust":
		project = Project{Build: "cargo build --release", Output: "target/wasm32-unknown-unknown/release/plugin.wasm"}
	case "assemblyscript":
		project = Project{Build: "npm run build", Output: name + ".wasm"}
	default:
		return project, fmt.Errorf("there is no template for %q: choose %s", language, strings.Join(Languages, ", "))
	}
	project.Files = read(language, "", strings.NewReplacer("PLUGIN_NAME", name, "mcp-agent/wasm/templates/go", "myplugin"))
	return project, nil
}

func read(dir, prefix string, fill *strings.Replacer) Files {
	found := Files{}
	_ = fs.WalkDir(files, dir, func(path string, _ fs.DirEntry, _ error) error { // embedded files cannot fail
		if data, err := files.ReadFile(path); err == nil {
			found[prefix+strings.TrimSuffix(path[len(dir)+1:], ".txt")] = fill.Replace(string(data))
		}
		return nil
	})
	return found
}
