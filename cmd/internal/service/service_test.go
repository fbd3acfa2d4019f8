//go:build unix

package service

import (
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/config"
	"mcp-agent/testdata/harness"
)

// newAgent has an awkward folder, and a PATH with nothing but fake managers that run script.
func newAgent(t *testing.T, script string) (agent Agent, calls func() string) {
	home := t.TempDir()
	t.Setenv("PATH", home)
	for _, name := range []string{"systemctl", "launchctl", "schtasks"} {
		harness.Check(t, os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\necho \"$*\" >> \"$PATH/calls\"\n"+script), 0o700))
	}
	dir := filepath.Join(home, "Ann's 100% <助手> & $co")
	agent = Agent{Command: []string{"/opt/my tools/mcp-agent", "--state-dir", dir}, Dir: dir, StateDir: dir, Path: "/bin", Home: home, ConfigHome: home, User: `PC\ann`, UID: 501}
	return agent, func() string {
		text, _ := os.ReadFile(filepath.Join(home, "calls"))
		return string(text)
	}
}

func TestEachManagerInstallsAndUninstalls(t *testing.T) {
	// Stopping what does not run fails, and so does loading a file that is not there.
	const script = `case "$1" in bootout|/End) exit 3;; bootstrap) test -s "$3";; /Create) test -s "$5";; esac`
	for system, want := range map[string]string{
		"linux":   "--user daemon-reload\n--user enable NAME\n--user restart NAME\n--user disable --now NAME\n--user daemon-reload\n",
		"darwin":  "bootout gui/501/NAME\nbootstrap gui/501 FILE\nbootout gui/501/NAME\n",
		"windows": "/End /TN NAME\n/Create /TN NAME /XML FILE /F\n/Run /TN NAME\n/End /TN NAME\n/Delete /TN NAME /F\n",
	} {
		agent, calls := newAgent(t, script)
		s, err := For(system, agent)
		harness.Check(t, err)
		harness.Check(t, s.Install(t.Context()))
		text, err := config.ReadText(s.File)
		harness.Check(t, err)
		if system == "linux" {
			if !strings.Contains(text, `ExecStart="/opt/my tools/mcp-agent" "--state-dir" "`+agent.Home+`/Ann's 100%% <助手> & $$co"`) {
				t.Errorf("the unit is:\n%s", text)
			}
		} else if !slices.Contains(xmlTexts(t, text), agent.Dir) {
			t.Errorf("%s lacks the folder:\n%s", system, text)
		}
		harness.Check(t, s.Uninstall(t.Context()))
		if want = strings.NewReplacer("NAME", s.Name, "FILE", s.File).Replace(want); calls() != want {
			t.Errorf("%s got:\n%swant:\n%s", system, calls(), want)
		}
		if err := s.Uninstall(t.Context()); err == nil || !strings.Contains(err.Error(), "no service") {
			t.Errorf("a second uninstall on %s gave %v", system, err)
		}
	}
}

func xmlTexts(t *testing.T, text string) (texts []string) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		}
		harness.Check(t, err)
		if data, ok := token.(xml.CharData); ok {
			texts = append(texts, string(data))
		}
	}
}

func TestAManagersRefusalIsToldAndLeavesNothing(t *testing.T) {
	agent, _ := newAgent(t, "echo Failed to connect to bus >&2; exit 1")
	s, err := For("linux", agent)
	harness.Check(t, err)
	if err := s.Install(t.Context()); err == nil || !strings.Contains(err.Error(), "Failed to connect to bus") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(s.File); err == nil {
		t.Error("the unit was left")
	}
	agent.Dir += "\nExecStartPre=/bin/other"
	if _, err := For("linux", agent); err == nil {
		t.Error("a line break was taken")
	}
}
