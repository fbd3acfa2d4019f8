//go:build unix

package git

import (
	"strings"
	"testing"

	"mcp-agent/runtime/tools"
)

func TestSecretsInTheHistoryAreLeftOutOrAsk(t *testing.T) {
	f := newFixture(t, tools.FullAccess)
	f.Shows("read", line("show"), "+one") // the history is read here, and has to be brought up to date below
	f.sh(`echo SECRET1 > d/.env; echo two >> a.txt; git add -A; git commit -qm both; git tag v1
		echo SECRET2 > d/.env; git stash -q; git rm -q d/.env; git commit -qm removed
		echo SECRET3 > .netrc; git stash -qu; echo SECRET4 > new.pem; git add new.pem`)
	blob, _, _ := strings.Cut(f.Call("read", line("rev-parse v1:d/.env")), "\n")
	asking := []string{"show v1:d/.env", "cat-file -p " + blob, "blame v1 -- d/.env", "log -p -- d/.env", "stash list -p", "grep SEC v1:d", "show :new.pem"}
	f.leavesNoTrace(append(asking, "show", "show v1", "log -p --all", "diff --cached", "diff v1", "grep SEC", "grep SEC v1", "show stash^3",
		"log -L1,1:d/.env v1", "diff v1:a.txt "+blob)...)
	for _, command := range []string{"log -p", "show v1", "show HEAD:a.txt", "diff HEAD~2", "diff HEAD~2:a.txt HEAD:a.txt", "grep two", "blame a.txt"} {
		f.Shows("read", line(command), "two")
	}
	for _, command := range asking {
		f.Fails("read", line(command), "asked")
	}
	f.OnAsk = func(tools.Request) {}
	for _, command := range asking {
		f.Shows("read", line(command), "SECRET")
	}
}
