package main

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mcp-agent/testdata/harness"
)

// Each archive in testdata/js holds scripts, and after each NAME.out with what Node prints for it.
// A line "// TZ=ZONE" sets a script's time zone, and "// Node 20" says that later versions print something else.
// "// Differs: WHY" marks one of the differences that docs/javascript.md lists.
var recordNode = flag.Bool("record-node", false, "write what node prints into testdata/js")

type nodeScript struct {
	name, code, want string
}

var (
	zoneLine    = regexp.MustCompile(`(?m)^// (TZ=\S+)$`)
	differsLine = regexp.MustCompile(`(?m)^// Differs: (.+)$`)
)

// output runs a command on the script in an empty folder, and returns its standard output.
func (s nodeScript) output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Dir, cmd.Args = t.TempDir(), append(cmd.Args, s.name)
	harness.Check(t, os.WriteFile(filepath.Join(cmd.Dir, s.name), []byte(s.code), 0o600))
	cmd.Env = append(slices.Clip(cmd.Env), "TZ=UTC", "LC_ALL=en_US.UTF-8")
	if zone := zoneLine.FindStringSubmatch(s.code); zone != nil {
		cmd.Env = append(cmd.Env, zone[1])
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("%s: %v\n%s", s.name, err, &stderr)
	}
	if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, '\n') // as an archive stores it
	}
	return string(out)
}

func (s nodeScript) check(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	got, want := strings.SplitAfter(s.output(t, cmd), "\n"), strings.SplitAfter(s.want, "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d of the output:\n got %q\nwant %q", i+1, got[i], want[i])
		}
	}
}

func forEachNodeScript(t *testing.T, test func(*testing.T, nodeScript)) {
	if runtime.GOOS == "windows" {
		t.Skip("the recorded paths and zones are those of Unix")
	}
	paths, _ := filepath.Glob("testdata/js/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		harness.Check(t, err)
		if *recordNode {
			record(t, path, archive)
		}
		for pair := range slices.Chunk(archive.Files, 2) {
			script := nodeScript{pair[0].Name, string(pair[0].Data), string(pair[1].Data)}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+script.name, func(t *testing.T) {
				t.Parallel()
				test(t, script)
			})
		}
	}
}

func record(t *testing.T, path string, archive *txtar.Archive) {
	var files []txtar.File
	for _, file := range archive.Files {
		if name, ext := file.Name, filepath.Ext(file.Name); ext != ".out" {
			out := nodeScript{name: name, code: string(file.Data)}.output(t, exec.Command(harness.Need(t, "node")))
			files = append(files, file, txtar.File{Name: strings.TrimSuffix(name, ext) + ".out", Data: []byte(out)})
		}
	}
	archive.Files = files
	harness.Check(t, os.WriteFile(path, txtar.Format(archive), 0o600))
}

func TestScriptsPrintWhatNodePrints(t *testing.T) {
	f := harness.NewFolder(t, nil)
	f.Output("js", "-e", "1") // makes the store, which the runs then share
	args := []string{"--config-file", f.Path("mcp-agent.toml"), "js"}
	if strings.Contains(os.Getenv("GOFLAGS"), "-race") {
		args = append(args, "--memory=1024") // the detector's shadow of a deep stack counts against the limit
	}
	forEachNodeScript(t, func(t *testing.T, script nodeScript) {
		if reason := differsLine.FindStringSubmatch(script.code); reason != nil {
			t.Skip("a known difference: ", reason[1])
		}
		script.check(t, f.Command(args...))
	})
}

func TestNodePrintsWhatWasRecorded(t *testing.T) {
	node := harness.Need(t, "node")
	version, err := exec.Command(node, "--version").Output()
	harness.Check(t, err)
	forEachNodeScript(t, func(t *testing.T, script nodeScript) {
		if strings.Contains(script.code, "// Node 20\n") && !bytes.HasPrefix(version, []byte("v20.")) {
			t.Skipf("Node %s prints something else", bytes.TrimSpace(version))
		}
		script.check(t, exec.Command(node))
	})
}
