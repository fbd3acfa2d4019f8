//go:build unix

package wasm

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// layTree makes the folders out and other afresh, with links of every kind among them.
func layTree(t *testing.T, dir string) {
	for _, name := range []string{"out", "other"} {
		harness.Check(t, os.RemoveAll(filepath.Join(dir, name)))
	}
	for _, name := range []string{"out/d/f", "out/a", "out/b", "other/f"} {
		harness.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		harness.Check(t, os.WriteFile(filepath.Join(dir, name), []byte("was:"+name), 0o600))
	}
	for name, target := range map[string]string{"out/d/other": "../../other", "out/to-d": "d", "out/to-a": "a", "out/dangling": "c"} {
		harness.Check(t, os.Symlink(target, filepath.Join(dir, name)))
	}
}

// readTree maps what is in out and other to a file's content, a link's target, or "" for a folder.
func readTree(t *testing.T, dir string) map[string]string {
	tree := map[string]string{}
	for _, top := range []string{"out", "other"} {
		harness.Check(t, filepath.WalkDir(filepath.Join(dir, top), func(path string, entry fs.DirEntry, err error) error {
			name := fmt.Sprint(entry.Type(), " ", strings.TrimPrefix(path, dir))
			if content, _ := os.ReadFile(path); entry.Type().IsRegular() {
				tree[name] = string(content)
			} else {
				tree[name], _ = os.Readlink(path)
			}
			return err
		}))
	}
	return tree
}

// randomFileOps returns a script for fileops. Every link stays at its depth, and so never leads out of the grants.
func randomFileOps(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(words string) string {
		all := strings.Fields(words)
		return all[random.IntN(len(all))]
	}
	const top = "out/a out/b out/c out/d out/e out/to-a out/to-d out/dangling"
	const files = "out/a out/a out/b out/c out/to-a out/dangling out/d/f out/to-d/f out/e/f out/d/other/f other/f"
	var lines []string
	for step := range 60 {
		handle := pick("x y z")
		choices := []string{
			"open " + handle + " " + pick("read update create append append new") + " " + pick(files),
			fmt.Sprintf("write %s <%d>", handle, step),
			pick("read fstat") + " " + handle,
			pick("seek seek truncate close") + " " + handle + " " + pick("0 3 12"),
			pick("cat stat lstat readlink ls") + " " + pick(top+" "+files),
			"rename " + pick(top) + " " + pick(top),
			pick("mkdir remove removeall") + " " + pick(top+" out/d/f out/d/other"),
		}
		weighted := []int{0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4, 4, 5, 6}
		lines = append(lines, choices[weighted[random.IntN(len(weighted))]])
	}
	return strings.Join(lines, ";")
}

func TestFilesBehaveAsForANativeProgram(t *testing.T) {
	scripts := map[string]string{
		"a folder with a link to another": "removeall out/d",
		"a link to a folder":              "lstat out/to-d;readlink out/to-d;removeall out/to-d;remove out/d/other",
		"a dangling link":                 "open x new out/dangling;mkdir out/dangling;open x create out/dangling;write x 1;remove out/dangling",
		"a renamed folder":                "open x create out/d/g;open y read out/d/f;open z read out/d;write x 1;rename out/d out/e;write x 2;read y;names z",
		"two appending handles":           "open x append out/log;open y append out/log;write x 1;write y 2;write x 3;close x;close y",
		"one file by two names":           "open x update out/a;open y update out/to-a;write x 111;write y 2;read x;close y;close x",
		"a file that is replaced":         "open x update out/a;write x 1;rename out/b out/a;write x 2;read x;close x",
		"a file that is removed":          "open x read out/a;open y append out/a;remove out/a;write y 1;read x;close y",
	}
	for seed := range uint64(40) {
		scripts[fmt.Sprint("seed ", seed)] = randomFileOps(seed)
	}
	program, nativeDir := harness.Program(t, "wasm/testdata/fileops"), t.TempDir()
	r := loadRig(t, guests.Program(t, "testdata/fileops"), "write = ['out', 'other']")
	for name, script := range scripts {
		input := strings.ReplaceAll(script, ";", "\n")
		layTree(t, nativeDir)
		native := exec.Command(program)
		native.Dir, native.Stdin = nativeDir, strings.NewReader(input)
		output, err := native.Output()
		harness.Check(t, err)

		layTree(t, r.dir)
		got, want := strings.Split(r.call("p.run", command(input)).Text, "\n"), strings.Split(string(output), "\n")
		for i := range want {
			if i >= len(got) || got[i] != want[i] {
				t.Fatalf("%s: the last line should be %s\n%s", name, want[i], strings.Join(got[:min(i+1, len(got))], "\n"))
			}
		}
		if got, want := readTree(t, r.dir), readTree(t, nativeDir); !maps.Equal(got, want) {
			t.Fatalf("%s: after %s\n got %q\nwant %q", name, script, got, want)
		}
	}
}

func TestLinksAtTheEdgeOfTheGrants(t *testing.T) {
	r := newRig(t, "[plugins.p]\nwrite = ['out', 'linked']\nread = ['docs']")
	r.write("plugins/p.wasm", guests.Program(t, "testdata/fileops"))
	kept := []string{"docs/f", "private/f", "elsewhere/f", "out/f"}
	for _, name := range kept {
		r.write(name, []byte("kept"))
	}
	for name, target := range map[string]string{"out/docs": "../docs", "out/private": "../private", "linked": "elsewhere", "latest": "out"} {
		harness.Check(t, os.Symlink(target, r.path(name)))
	}
	r.start()
	for _, step := range [][2]string{
		{"cat out/private/f", "refused"},
		{"lstat out/private/f", "refused"},
		{"lstat " + r.path("out/private"), "L---------"},
		{"rename out/private out/moved", ""},
		{"removeall out/moved", ""},
		{"removeall out/docs", ""},
		{"removeall latest", "refused"},
		{"ls out", "[- f]"},
		{"lstat linked", "d---------"},
		{"cat linked/f", "kept"},
	} {
		r.wantText("p.run", command(step[0]), fmt.Sprintf("%s: %q\n", step[0], step[1]))
	}
	for _, name := range kept {
		if _, err := os.Stat(r.path(name)); err != nil {
			t.Error(err)
		}
	}
	// One file by its absolute and its relative path.
	r.call("p.run", command("open x append out/f\nopen y append "+r.path("out/f")+"\nwrite x 1\nwrite y 2\nwrite x 3"))
	r.wantText("p.run", command("cat out/f"), "cat out/f: \"kept123\"\n")
}
