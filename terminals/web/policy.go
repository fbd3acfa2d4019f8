package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"mcp-agent/runtime/i18n"
)

// Policy is the code that the editor covers.
type Policy interface {
	// Scripts lists the file names of the JavaScript plugins.
	Scripts() []string
	// Program returns the policy for "", and otherwise the plugin with that file name, which may be new.
	Program(script string) (Program, error)
}

// Program is the policy or a plugin. texts are the files that a page has changed, by name.
type Program interface {
	// Files has the names, with the main file first and the tests last.
	Files() []string
	// Read returns "" for a file that does not exist and may be added.
	Read(name string) (string, error)
	// Problem is why the saved program is not the one in force, or nil.
	Problem() error
	// Check names what it registers. Test returns its results and Replay its report, for JSON.
	Check(ctx context.Context, texts map[string]string) ([]string, error)
	Test(ctx context.Context, texts map[string]string) (any, error)
	Replay(ctx context.Context, texts map[string]string, since time.Time) (any, error)
	// Save puts the texts in force, unless they do not load.
	Save(ctx context.Context, texts map[string]string) error
}

// sourceFile is a text in a page's editor, and the version of the file that it began from. With no name, it is the main file.
type sourceFile struct {
	File    string `json:"file"`
	Text    string `json:"text"`
	Version string `json:"version"`
}

// draft is the changed files of one program.
type draft struct {
	Script string
	// With no Version, there is no first file.
	sourceFile
	Others []sourceFile
	Hours  int
}

// readProgram returns the files of the program that a page has open, with their versions, and the names of the others.
func (s *Server) readProgram(ctx context.Context, script string) (any, error) {
	if !s.autopilot() {
		return nil, errNoMonitor
	}
	files, versions := []string{}, map[string]string{}
	program, problem := s.Policy.Program(script)
	if problem == nil {
		files, problem = program.Files(), program.Problem()
	}
	for _, name := range files {
		text, _ := program.Read(name) // opening it will say why it cannot be read
		versions[name] = s.derive(text)
	}
	view := map[string]any{"scripts": orEmpty(s.Policy.Scripts()), "files": files, "versions": versions}
	if problem != nil {
		view["problem"] = i18n.From(ctx).Explain(problem)
	}
	return view, nil
}

func (s *Server) openSource(r *http.Request) (any, error) {
	program, err := s.Policy.Program(r.FormValue("script"))
	if err != nil {
		return nil, err
	}
	name := r.FormValue("file")
	if name == "" {
		name = program.Files()[0]
	}
	text, err := program.Read(name)
	hide, _ := s.masks()
	return sourceFile{File: name, Text: hide.Replace(text), Version: s.derive(text)}, err
}

// openDraft returns the draft's program, and its files with their names and their secrets.
func (s *Server) openDraft(d draft) (Program, []sourceFile, error) {
	program, err := s.Policy.Program(d.Script)
	if err != nil {
		return nil, nil, err
	}
	files := d.Others
	if d.Version != "" {
		files = append(files, d.sourceFile)
	}
	_, restore := s.masks()
	for i := range files {
		files[i].Text = restore.Replace(files[i].Text)
		if files[i].File == "" {
			files[i].File = program.Files()[0]
		}
	}
	return program, files, nil
}

// withDraft makes an action of something that is tried on a draft.
func (s *Server) withDraft(try func(ctx context.Context, program Program, texts map[string]string, d draft) (any, error)) action {
	return withBody(func(ctx context.Context, d draft) (any, error) {
		program, files, err := s.openDraft(d)
		if err != nil {
			return nil, err
		}
		texts := map[string]string{}
		for _, file := range files {
			texts[file.File] = file.Text
		}
		return try(ctx, program, texts, d)
	})
}

func checkDraft(ctx context.Context, program Program, texts map[string]string, _ draft) (any, error) {
	return program.Check(ctx, texts)
}

func testDraft(ctx context.Context, program Program, texts map[string]string, _ draft) (any, error) {
	return program.Test(ctx, texts)
}

func replayDraft(ctx context.Context, program Program, texts map[string]string, d draft) (any, error) {
	return program.Replay(ctx, texts, time.Now().Add(-lastHours(d.Hours)))
}

// saveDraft saves all the files or none, and returns their new versions. It refuses to overwrite an edit on disk.
func (s *Server) saveDraft(ctx context.Context, d draft) (any, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	program, files, err := s.openDraft(d)
	if err != nil {
		return nil, err
	}
	texts, versions := map[string]string{}, map[string]string{}
	for _, file := range files {
		saved, err := program.Read(file.File)
		if err != nil {
			return nil, err
		}
		if strings.Contains(saved, "\r\n") && !strings.Contains(file.Text, "\r") { // a text area has only line feeds
			file.Text = strings.ReplaceAll(file.Text, "\n", "\r\n")
		}
		versions[file.File] = s.derive(file.Text)
		if saved == file.Text { // as when Save is sent twice
			continue
		}
		if s.derive(saved) != file.Version {
			return nil, refusal{http.StatusConflict, i18n.From(ctx).T("%s has changed on disk since this page read it, so nothing was saved", file.File)}
		}
		texts[file.File] = file.Text
	}
	return versions, program.Save(context.WithoutCancel(ctx), texts)
}
