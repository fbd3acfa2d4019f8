package harness

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Files maps paths in a folder to their contents.
type Files map[string]string

// A Folder is an agent folder with a home folder and a model of its own. Commands run in it.
type Folder struct {
	Dir, Home string
	// Env is the whole environment of its commands; append to it to add or override. Its MCP_AGENT_BASE_URL is Model's.
	Env   []string
	Model *Model
	// URL is where Start waits for /healthz and Post sends events. NewAutopilot sets it.
	URL string

	t testing.TB
}

// NewFolder makes an agent folder with these files, and an empty mcp-agent.toml unless they have one.
func NewFolder(t testing.TB, files Files) *Folder {
	t.Helper()
	f := &Folder{Dir: tempDir(t), Home: tempDir(t), Model: NewModel(t), t: t}
	f.Env = []string{"HOME=" + f.Home, "USERPROFILE=" + f.Home, "MCP_AGENT_BASE_URL=" + f.Model.URL}
	for _, name := range []string{"PATH", "TMPDIR", "TEMP", "SYSTEMROOT", "GOCOVERDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			f.Env = append(f.Env, name+"="+value)
		}
	}
	f.Write("mcp-agent.toml", "")
	for name, content := range files {
		f.Write(name, content)
	}
	return f
}

// tempDir resolves links, so that paths compare equal to those that the binary prints.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	return dir
}

// Path returns the absolute path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Write saves a file, making the folders above it.
func (f *Folder) Write(name, content string) {
	f.t.Helper()
	Check(f.t, os.MkdirAll(filepath.Dir(f.Path(name)), 0o750))
	Check(f.t, os.WriteFile(f.Path(name), []byte(content), 0o600))
}

// Read returns a file's content.
func (f *Folder) Read(name string) string {
	f.t.Helper()
	content, err := os.ReadFile(f.Path(name))
	Check(f.t, err)
	return string(content)
}

// Command returns mcp-agent with these arguments, not yet started.
func (f *Folder) Command(args ...string) *exec.Cmd {
	f.t.Helper()
	cmd := exec.Command(Binary(f.t), args...)
	cmd.Dir, cmd.Env = f.Dir, slices.Clone(f.Env)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a command to its end, with no input.
func (f *Folder) Run(args ...string) Result {
	f.t.Helper()
	return f.Pipe("", args...)
}

// Pipe runs a command to its end, with stdin piped in.
func (f *Folder) Pipe(stdin string, args ...string) Result {
	f.t.Helper()
	cmd := f.Command(args...)
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	return launch(f.t, cmd).Wait()
}

// Output runs a command that must succeed, and returns its stdout without the space around it.
func (f *Folder) Output(args ...string) string {
	f.t.Helper()
	result := f.Run(args...)
	if result.Code != 0 {
		f.t.Fatalf("mcp-agent %q: %v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Start starts the long-running agent and, if the folder has a URL, waits until it answers there.
func (f *Folder) Start(args ...string) *Process {
	f.t.Helper()
	p := Start(f.t, f.Command(args...))
	if f.URL != "" {
		p.Until("/healthz", f.Healthy)
	}
	return p
}

// Lines decodes the output of a --json listing.
func Lines[T any](t testing.TB, output string) []T {
	t.Helper()
	var all []T
	for line := range strings.Lines(output) {
		var one T
		if err := json.Unmarshal([]byte(line), &one); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		all = append(all, one)
	}
	return all
}
