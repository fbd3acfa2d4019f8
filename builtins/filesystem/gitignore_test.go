package filesystem

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
)

func TestSearchFollowsGitignore(t *testing.T) {
	f := newFixture(t, tools.Default, harness.Files{
		".gitignore": "\ufeffdist/\r\n*.log\r\n", "dist/a.js": "built", "src/a.log": "logged", "src/b.txt": "logged",
		"attachments/.gitignore": "*\n", "attachments/c.txt": "sent",
	})
	gives := func(given args, want string) { f.Gives("search_files", given, filepath.FromSlash(want)) }
	gives(args{"text": "logged"}, "src/b.txt:1: logged")
	gives(args{"text": "logged", "path": "src"}, "src/b.txt:1: logged")
	gives(args{"text": "built", "pattern": "*.js"}, "Nothing found. Not searched: what .gitignore excludes (give it as path): dist.")
	gives(args{"text": "built", "path": "dist"}, "dist/a.js:1: built")
	gives(args{"pattern": "dist/*.js"}, "dist/a.js")
	gives(args{"text": "logged", "path": "src/a.log"}, "src/a.log:1: logged")
	gives(args{"text": "sent", "path": "attachments"}, "attachments/c.txt:1: sent")
}

func TestGitignoreAgreesWithGit(t *testing.T) {
	git := harness.Need(t, "git")
	files := harness.Files{}
	for _, dir := range []string{"", "a/", "a/b/", "b/", "b/a/", "a/b/c/"} {
		for _, name := range []string{"x.o", "y.c", "{z}", "#h", "s p"} {
			files[dir+name] = "needle"
		}
	}
	f := newFixture(t, tools.Default, files)
	run := func(args ...string) string {
		command := exec.Command(git, args...)
		command.Dir, command.Env = f.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		output, err := command.Output()
		harness.Check(t, err)
		return string(output)
	}
	run("init", "-q")
	patterns := strings.Split(`*.o,/x.o,a,a/,/a,b/,a/b,a/*,a/**,**/b,a/**/y.c,**/a/*.c,*/,[xy].?,[!x].*,{z},#h,\#h,s p ,y.c/,b/*/,c,*,,[`, ",")
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var texts []string
		for _, name := range []string{".gitignore", "a/.gitignore"} {
			lines := []string{"never"}
			for range random.IntN(4) {
				lines = append(lines, []string{"", "", "!"}[random.IntN(3)]+patterns[random.IntN(len(patterns))])
			}
			text := strings.Join(lines, "\n")
			f.save(name, text)
			texts = append(texts, text)
		}
		var got []string
		for line := range strings.Lines(f.Call("search_files", args{"text": "needle"})) {
			if name, _, found := strings.Cut(line, ":1: "); found {
				got = append(got, filepath.ToSlash(name))
			}
		}
		want := slices.DeleteFunc(strings.Split(run("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"), "\x00"), func(name string) bool { return files[name] == "" })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("with %q:\n got %q\nwant %q", texts, got, want)
		}
	}
}

func FuzzGitignore(f *testing.F) {
	harness.Seed(f, "# a\n/a/**\n!*.[ch]\nb\\ \n{c}/\n")
	f.Fuzz(func(t *testing.T, text []byte) {
		if parseIgnore("/top", string(text)+"\n!kept").excludes("/top/a/kept", false) {
			t.Error("the last rule did not decide")
		}
	})
}
