package web

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// Policy is the policy's file, and what can be tried on a draft of it.
type Policy interface {
	File() string
	// Read returns "" if there is no such file.
	Read() (string, error)
	// Problem is why the saved policy is not the one in force, or nil.
	Problem() error
	// Check returns the names of the handlers and hooks, and Replay its report, for JSON.
	Check(ctx context.Context, text string) ([]string, error)
	Replay(ctx context.Context, text string, since time.Time) (any, error)
	// Save puts the text in force.
	Save(ctx context.Context, text string) error
}

// draft is the text in a page's editor, and the version of the file that it began from.
type draft struct {
	Text, Version string
	Hours         int
}

var errClash = refusal{http.StatusConflict, "the file has changed on disk since this page read it, so nothing was saved"}

func (s *Server) readPolicyVersion() (any, error) {
	if !s.autopilot() {
		return nil, errNoMonitor
	}
	text, err := s.Policy.Read()
	return map[string]string{"version": s.derive(text), "problem": errorText(s.Policy.Problem())}, err
}

func (s *Server) openPolicy(*http.Request) (any, error) {
	text, err := s.Policy.Read()
	hide, _ := s.masks()
	return map[string]string{"file": s.Policy.File(), "text": hide.Replace(text), "version": s.derive(text)}, err
}

func (s *Server) codeOf(d draft) string {
	_, restore := s.masks()
	return restore.Replace(d.Text)
}

func (s *Server) checkPolicy(ctx context.Context, d draft) (any, error) {
	return s.Policy.Check(ctx, s.codeOf(d))
}

func (s *Server) replayPolicy(ctx context.Context, d draft) (any, error) {
	return s.Policy.Replay(ctx, s.codeOf(d), time.Now().Add(-time.Duration(min(max(d.Hours, 1), chartHours))*time.Hour))
}

// savePolicy refuses a broken policy, which would stop the next start, and one that would overwrite an edit on disk.
func (s *Server) savePolicy(ctx context.Context, d draft) (any, error) {
	code := s.codeOf(d)
	if _, err := s.Policy.Check(ctx, code); err != nil {
		return nil, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	saved, err := s.Policy.Read()
	if err != nil {
		return nil, err
	}
	if s.derive(saved) != d.Version {
		return nil, errClash
	}
	if strings.Contains(saved, "\r\n") && !strings.Contains(code, "\r") { // a text area has only line feeds
		code = strings.ReplaceAll(code, "\n", "\r\n")
	}
	return map[string]string{"version": s.derive(code)}, s.Policy.Save(context.WithoutCancel(ctx), code)
}
