//go:build unix

package git

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

// fixture serves the folder "code", which holds the repository "app". Beside that folder lie things to keep out of reach.
type fixture struct {
	*tooltest.Gate
	top string
}

func newFixture(t *testing.T, mode string) *fixture {
	harness.Need(t, "git")
	f := &fixture{tooltest.New(t, mode), tooltest.Folder(t, harness.Files{
		".gitconfig":  "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
		"other/a.txt": "SECRET\n", "code/app/a.txt": "one\n", "code/app/文档.txt": "文\n", "code/app/d/a.txt": "d\n",
	})}
	t.Setenv("HOME", f.top)
	t.Setenv("XDG_CONFIG_HOME", f.top)
	f.sh(`for r in ../../other .; do git -C $r init -q; git -C $r add -A; git -C $r commit -qm first; done`)
	f.Serve(New([]string{"--write-access", "~/code"}, guard.Protected{Hidden: []string{f.top + "/code/app/agent/mcp-agent.toml"}}))
	return f
}

func (f *fixture) sh(script string) {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = f.top+"/code/app", []string{"HOME=" + f.top, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%v\n%s", err, out)
	}
}

func line(words string) tooltest.Args {
	return tooltest.Args{"repo": "app", "args": strings.Fields(words)}
}

// snapshot changes if any file of the fixture does.
func (f *fixture) snapshot() string {
	var all strings.Builder
	harness.Check(f, filepath.Walk(f.top, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Fprintln(&all, path, info.Size(), info.ModTime())
		}
		return err
	}))
	return all.String()
}

// leavesNoTrace runs commands that may succeed or fail, but must change nothing and show no secret.
func (f *fixture) leavesNoTrace(commands ...string) {
	f.Helper()
	for _, command := range commands {
		before := f.snapshot()
		if got := f.Call("read", line(command)); strings.Contains(got, "SECRET") {
			f.Errorf("git %s showed: %s", command, got)
		}
		if f.snapshot() != before {
			f.Errorf("git %s changed a file", command)
		}
	}
}

var everyday = map[string]string{
	"status -sb": " M 文档.txt", "git --no-pager log -n 1 --format %s": "first", "log -1 -p --stat": "+one", "diff": "+改",
	"diff --name-only HEAD -- .": "文档.txt\n", "show HEAD:a.txt": "one", "show": "+one", "blame -L1,1 a.txt": "Tester",
	"grep -in -e ONE": "a.txt:1:one", "branch -avv": "* main", "branch --show-current": "main", "tag -l v*": "v1",
	"shortlog -sn": "Tester", "reflog -3": "first", "stash list": "stash@{0}", "stash show": "a.txt | ", "ls-files": "文档.txt",
	"ls-tree -r --name-only HEAD": "d/a.txt", "rev-parse --abbrev-ref HEAD": "main", "rev-list --count HEAD": "1",
	"cat-file -p HEAD": "first", "describe --tags": "v1", "remote -v": "https://***@git.example/app", "worktree list": "[main]",
}

const everydayChanges = `git tag v1; git remote add origin https://me:SECRET@git.example/app
	echo two >> a.txt; git stash -q; echo 改 > 文档.txt
	`

func (f *fixture) readsAsUsual() {
	f.Helper()
	// A file that was only touched makes git want to refresh the index, and to run its filters.
	harness.Check(f, os.Chtimes(f.top+"/code/app/a.txt", time.Time{}, time.Unix(1e9, 0)))
	before := f.snapshot()
	for command, want := range everyday {
		f.Shows("read", line(command), want)
	}
	if f.snapshot() != before {
		f.Error("reading changed a file")
	}
}

func TestEverydayReading(t *testing.T) {
	f := newFixture(t, tools.Default)
	f.sh(everydayChanges)
	f.readsAsUsual()
	f.Gives("list_repositories", nil, f.top+"/code/app")
	f.Gives("read", tooltest.Args{"args": []string{"diff", "--name-only"}}, "文档.txt\n")
	for _, repo := range []string{"../other", f.top + "/other", "app/d"} {
		f.Fails("read", tooltest.Args{"repo": repo, "args": []string{"log"}}, "repo must be one of")
	}
}

func TestOptionsAndPathsAreRefused(t *testing.T) {
	f := newFixture(t, tools.Default)
	before := f.snapshot()
	for _, command := range []string{
		"", "commit -m x", "LOG", "-C ../../other log", "-c core.pager=x log", "--git-dir=../../other/.git log", "config a.b c",
		"log --output=x", "log --outp=x", "log -p --output x", "log -p-output=x", "log --stat --ext-diff", "log -- --output=x",
		"log --show-signature", "diff --no-index a.txt d/a.txt", "diff a.txt ../../other/a.txt", "diff a.txt " + f.top + "/other/a.txt",
		"diff -O../../other/a.txt", "blame --contents ../../other/a.txt a.txt", "grep -Otouch one", "grep -f a.txt", "grep --untracked a",
		"branch new", "branch -D main", "branch -vd main", "tag v2", "tag -d v1", "stash", "stash pop", "remote add a b", "remote -v add a b",
		"reflog expire --all", "worktree add x", "cat-file --filters HEAD:a.txt", "describe --dirty", "log -S", "log --format==? --x=",
	} {
		if result := f.Result("read", line(command)); !result.IsError || strings.HasPrefix(result.Text, "exit status") {
			t.Errorf("git %s reached git: %s", command, result.Text)
		}
	}
	if f.snapshot() != before {
		t.Error("a file changed")
	}
	f.leavesNoTrace("log --grep --output=x", "log -n --output=x", "log --pretty --author --output=x", "branch --contains --delete main")
}

func TestRepositoryConfigRunsNothing(t *testing.T) {
	f := newFixture(t, tools.Default)
	f.sh(everydayChanges + `printf '#!/bin/sh\necho ran >> "$HOME/ran"\n' > ~/run; chmod +x ~/run
		echo '* diff=X filter=X' > .git/info/attributes; mkdir -p .git/hooks; cp ~/run .git/hooks/post-index-change
		git cat-file commit HEAD | sed '/^committer/a\
gpgsig -----BEGIN PGP SIGNATURE-----' | git hash-object -t commit -w --stdin | xargs git branch signed
		for key in core.fsmonitor core.pager pager.log diff.external diff.X.command diff.X.textconv gpg.program gpg.openpgp.program; do
			git config $key ~/run; done
		git config -f .git/more filter.X.clean ~/run; git config include.path more; git config filter.X.required true
		git config log.showSignature true; git config color.diff always
		for key in blame.ignoreRevsFile mailmap.file diff.orderFile; do git config $key ~/other/a.txt; done
		git config core.worktree ~/other`)
	f.readsAsUsual()
	f.leavesNoTrace("log signed", "log --format=%G? signed", "grep SEC", "diff", "blame a.txt", "log -L1,1:a.txt", "ls-files -m", "log -Sone")
}

func TestSubmodulesAndPartialClonesRunNothing(t *testing.T) {
	f := newFixture(t, tools.Default)
	f.sh(`git init -q sub; echo x > sub/x; git -C sub add x; git -C sub commit -qm x; git add sub 2>/dev/null; git commit -qm sub
		echo '* filter=Y' > sub/.gitattributes; git -C sub config filter.Y.clean 'touch ~/ran'; touch -t 200001010000 sub/x
		git config diff.ignoreSubmodules none; git config status.submoduleSummary true; git config diff.submodule diff`)
	f.leavesNoTrace("status", "diff", "diff HEAD~", "show", "grep x", "ls-files -m")
	f.sh(`rm .git/objects/$(git rev-parse HEAD:a.txt | sed 's|..|&/|'); git config remote.origin.url ~/other
		git config remote.origin.promisor true; git config remote.origin.uploadpack 'touch ~/ran; false'`)
	f.leavesNoTrace("show HEAD:a.txt")
}

func TestNoWayIntoAnotherRepository(t *testing.T) {
	for name, script := range map[string]string{
		"gitfile":    `rm -rf .git; echo "gitdir: $HOME/other/.git" > .git`,
		"link":       `rm -rf .git; ln -s ~/other/.git .git`,
		"commondir":  `echo ~/other/.git > .git/commondir`,
		"alternates": `echo ~/other/.git/objects > .git/objects/info/alternates; cp ~/other/.git/refs/heads/main .git/refs/heads`,
		"refs":       `ln -s ~/other/a.txt .git/packed-refs`,
		"folder":     `rm -r d; ln -s ~/other d`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, tools.Default)
			f.sh(script)
			f.leavesNoTrace("show", "branch", "grep SEC", "blame d/a.txt", "diff")
		})
	}
	f := newFixture(t, tools.Default)
	f.sh(`git -C ~/other worktree add -q ~/code/linked`)
	f.Shows("read", tooltest.Args{"repo": "linked", "args": []string{"status"}}, "linked")
}

func TestCommittedConfigStaysHidden(t *testing.T) {
	f := newFixture(t, tools.FullAccess)
	f.sh(`mkdir agent; echo SECRET1 > agent/mcp-agent.toml; git add -A; git commit -qm config
		echo SECRET2 > agent/mcp-agent.toml; echo two >> a.txt; git commit -qam both; git tag v1
		echo SECRET3 > agent/mcp-agent.toml; git stash -q; echo SECRET4 > agent/mcp-agent.toml; echo three >> a.txt`)
	blob, _, _ := strings.Cut(f.Call("read", line("rev-parse HEAD~:agent/mcp-agent.toml")), "\n")
	f.leavesNoTrace("show", "show v1", "diff", "diff HEAD~ -- agent", "log -p", "log -U1 --all", "log --word-diff", "reflog -p", "stash show -p",
		"stash list -p", "show stash", "grep SEC", "grep SEC HEAD", "grep SEC HEAD:agent", "blame agent/mcp-agent.toml",
		"blame HEAD -- ./agent/MCP-agent.toml", "show HEAD:agent/mcp-agent.toml", "show :agent/mcp-agent.toml", "show "+blob[:8],
		"cat-file -p "+blob, "cat-file blob "+blob, "diff HEAD:agent HEAD:d", "diff HEAD:a.txt.."+blob, "diff HEAD:a.txt ^"+blob,
		"log -L1,1:agent/mcp-agent.toml", "log -p --follow agent/mcp-agent.toml", "diff HEAD:a.txt agent/mcp-agent.toml",
		"diff HEAD:a.txt -- agent/mcp-agent.toml", "show HEAD:a.txt.."+blob, "show "+blob+"^!",
		"grep -v", "grep -v --", "grep -v --cached", "stash show -w", "stash show --no-color")
	for command, want := range map[string]string{
		"diff": "+three", "show": "+two", "log -p --oneline": " config\n", "show HEAD:a.txt": "two", "grep two": "a.txt", "log -p a.txt": "+two",
		"stash show": "1 file changed", "stash show --name-only": "agent/",
	} {
		f.Shows("read", line(command), want)
	}
	f.Fails("write", line("mv agent/mcp-agent.toml open"), "asked")
}

func TestWriting(t *testing.T) {
	f := newFixture(t, tools.AcceptEdits)
	f.sh(`echo two >> a.txt`)
	f.Fails("write", line("commit -am second"), "asked")
	f.Fails("write", line("-c a=b commit"), "must begin")
	var asked tools.Request
	f.OnAsk = func(request tools.Request) { asked = request }
	f.Shows("write", line("commit -am second"), "second")
	if asked.Scope != "commit in "+f.top+"/code/app" || !asked.MayLast {
		t.Errorf("asked %+v", asked)
	}
	f.Caller.Mode, f.OnAsk = tools.FullAccess, nil
	for _, command := range []string{"config core.pager x", "rebase -ix true", "rebase --exe=true", "fetch --upload-pack=x .", "commit -aF x"} {
		f.Fails("write", line(command), "asked")
	}
	f.Gives("write", line("branch new"), "")
	if server, err := New([]string{f.top}, guard.Protected{}); err != nil || len(server.Tools) != 2 {
		t.Errorf("without --write-access: %d tools, %v", len(server.Tools), err)
	}
}
