package skill

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcp-agent/builtins/internal/frontmatter"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// maxDescription is the Agent Skills format's limit of 1024 characters, for Chinese too.
const maxDescription = 3 * 1024

//go:embed builtin
var embedded embed.FS

type skill struct {
	category, name, description string
	dir, main                   string
	files                       *guard.Files // nil for a built-in skill
	// ownerOnly is disable-model-invocation: true, and modelOnly is user-invocable: false.
	ownerOnly, modelOnly bool
}

var builtinSkills = sync.OnceValue(func() (skills []*skill) {
	entries, _ := embedded.ReadDir("builtin")
	for _, entry := range entries {
		s := &skill{category: defaultCategory, dir: "builtin/" + entry.Name(), main: "SKILL.md"}
		if s.describe() == nil {
			skills = append(skills, s)
		}
	}
	return skills
})

func (s *skill) id() string { return s.category + "/" + s.name }

func (s *skill) label() string { return strings.TrimPrefix(s.id(), defaultCategory+"/") }

// describe reads the name and the description.
func (s *skill) describe() error {
	document, err := s.document()
	if err != nil {
		return err
	}
	name, nameErr := document.Text("name")
	description, err := document.Text("description")
	if err = errors.Join(nameErr, err); err != nil {
		return err
	}
	if description == "" {
		if document.Body == "" {
			return errors.New("it is empty")
		}
		slog.Warn("a skill has no description in its front matter, so its first line stands in", "file", filepath.Join(s.dir, s.main))
		first, _, _ := strings.Cut(document.Body, "\n")
		description = strings.TrimLeft(first, "# ")
	}
	s.ownerOnly = says(document, "disable-model-invocation", "true", "yes", "on", "1")
	s.modelOnly = says(document, "user-invocable", "false", "no", "off", "0")
	s.name, s.description = cmp.Or(name, filepath.Base(s.dir)), strings.Clone(tools.Clip(description, maxDescription))
	return nil
}

func says(document frontmatter.Document, key string, values ...string) bool {
	text, _ := document.Text(key) // an unclosed quote is none of them
	return slices.Contains(values, strings.ToLower(text))
}

func (s *skill) document() (frontmatter.Document, error) {
	text, err := s.readFile(s.main)
	if err != nil {
		return frontmatter.Document{}, err
	}
	return frontmatter.Parse(text)
}

// readSecret is readFile with the owner's approval.
func (s *skill) readSecret(ctx context.Context, name string) (string, error) {
	if err := tools.Confirm(ctx, guard.SecretReason(s.files.Abs(name))); err != nil {
		return "", err
	}
	tools.CallerOf(ctx).Taint.MarkPrivate()
	approved := *s
	approved.files = s.files.Approved()
	return approved.readFile(name)
}

func (s *skill) readFile(name string) (text string, err error) {
	var file io.ReadCloser
	if s.files == nil {
		file, err = embedded.Open(path.Join(s.dir, name))
	} else {
		file, _, err = s.files.Open(strings.ReplaceAll(name, `\`, "/"))
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	if text, err = config.DecodeText(name, file); strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text: it is binary, or needs to be saved as UTF-8", name)
	}
	return strings.ToValidUTF8(text, "?"), err
}
