package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// BenchmarkSearchFiles looks through 50,000 files of 4 KB, as a whole process on both sides.
func BenchmarkSearchFiles(b *testing.B) {
	ripgrep := harness.Need(b, "rg")
	f := harness.NewFolder(b, nil)
	filler := strings.Repeat("func handle(request *Request) error { return next.Serve(request) }\n", 60)
	for i := range 50_000 {
		content := filler
		if i%5000 == 0 {
			content += "// needle_42\n"
		}
		f.Write(fmt.Sprintf("tree/%02d/%02d/%d.go", i/1000, i/25%40, i), content)
	}
	finds := func(command func() *exec.Cmd) func() {
		return func() {
			if out, err := command().Output(); err != nil || bytes.Count(out, []byte("needle_42")) != 10 {
				b.Fatalf("%v: %s", err, out)
			}
		}
	}
	ours := finds(func() *exec.Cmd {
		return f.Command("call", "filesystem.search_files", `{"path": "tree", "text": "needle_42"}`)
	})
	theirs := finds(func() *exec.Cmd {
		return exec.Command(ripgrep, "--no-config", "--no-ignore", "--smart-case", "--fixed-strings", "--line-number", "needle_42", f.Path("tree"))
	})
	compare(b, timed(ours), contender{"ripgrep", timed(theirs)})
}
