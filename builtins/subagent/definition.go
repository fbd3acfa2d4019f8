package subagent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcp-agent/builtins/internal/frontmatter"
	"mcp-agent/runtime/config"
)

const (
	general       = "general"
	defaultPrompt = "You carry out one task for another agent, and cannot ask it anything. " +
		"It sees only your last message, so make that a complete and brief answer."
)

type definition struct {
	name, description string
	prompt, model     string
	tools             []string       // globs; nil for all of the parent's
	config            *config.Config // of a .toml file

	file fs.FileInfo
	err  error // why it cannot be used
}

// library finds the agents of some folders. It parses a file, and warns of it, only when that has changed.
type library struct {
	folders []string
	parent  *config.Config

	mu    sync.Mutex
	known map[string]*definition // by path
}

// definitions returns the agents; of two with one name, the first.
func (l *library) definitions() (all []*definition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	add := func(d *definition) {
		if !slices.ContainsFunc(all, func(other *definition) bool { return strings.EqualFold(other.name, d.name) }) {
			all = append(all, d)
		}
	}
	seen := map[string]*definition{}
	for _, folder := range l.folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if d := l.load(path); d != nil {
				seen[path] = d
				add(d)
			}
		}
	}
	l.known = seen
	add(&definition{name: general, description: "Any task, with the tools that you have.", prompt: defaultPrompt})
	return all
}

// load returns nil for a file that is not meant as an agent.
func (l *library) load(path string) *definition {
	extension := filepath.Ext(path)
	name := strings.TrimSuffix(filepath.Base(path), extension)
	read := map[string]func(*definition, string, *config.Config) error{
		".md": (*definition).readMarkdown, ".toml": (*definition).readConfig,
	}[strings.ToLower(extension)]
	info, err := os.Stat(path)
	if read == nil || err != nil || !info.Mode().IsRegular() || name == "" || name[0] == '.' || name == "PROMPT" || strings.EqualFold(name, "readme") {
		return nil
	}
	if old := l.known[path]; old != nil && old.file.ModTime().Equal(info.ModTime()) && old.file.Size() == info.Size() {
		return old
	}
	d := &definition{name: name, file: info}
	if err := read(d, path, l.parent); err != nil {
		slog.Warn("a subagent is left out", "file", path, "error", err)
		d.err = fmt.Errorf("the subagent %s cannot be used: %w", name, err)
	}
	d.prompt = cmp.Or(d.prompt, defaultPrompt)
	return d
}

func (d *definition) readConfig(path string, parent *config.Config) (err error) {
	if d.config, err = parent.Derive(path); err != nil {
		return err
	}
	if err = d.config.Require("llm", "models", "mcp", "approval"); err != nil {
		return err
	}
	d.description = strings.Join(strings.Fields(d.config.Agent.Description), " ")
	d.prompt, err = d.config.SystemPrompt()
	return err
}

func (d *definition) readMarkdown(path string, parent *config.Config) error {
	text, err := config.ReadText(path)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" || strings.ContainsRune(text, 0) {
		return errors.New("it is empty or not text: write its prompt, and save it as UTF-8")
	}
	document, err := frontmatter.Parse(strings.ToValidUTF8(text, "?"))
	if err != nil {
		return err
	}
	if d.description, err = document.Text("description"); err != nil {
		return err
	}
	if d.model, err = document.Text("model"); err != nil {
		return err
	}
	// Files written for other agents name a class of model, which no API would know.
	if _, isAlias := parent.Models[d.model]; !isAlias && slices.Contains([]string{"inherit", "sonnet", "opus", "haiku"}, d.model) {
		d.model = ""
	}
	d.prompt, d.tools = document.Body, toolGlobs(document.List("tools"))
	return nil
}

// toolGlobs takes server.tool, a whole server, and the names that other agents give the same tools.
func toolGlobs(names []string) []string {
	foreign := map[string]string{
		"Read": "filesystem.read_file", "LS": "filesystem.list_directory", "Grep": "filesystem.search_files",
		"Glob": "filesystem.search_files", "Write": "filesystem.write_file", "Edit": "filesystem.edit_file",
		"Bash": "command.run", "WebFetch": "fetch.*",
	}
	for i, name := range names {
		name = cmp.Or(foreign[name], name)
		if !strings.Contains(name, ".") {
			server, tool, _ := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
			name = server + "." + cmp.Or(tool, "*")
		}
		names[i] = name
	}
	return names
}
