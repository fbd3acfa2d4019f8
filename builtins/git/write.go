package git

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcp-agent/builtins/internal/process"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	writeTimeout = 5 * time.Minute

	// These leave the work tree's files as they are.
	recordingCommands = "add branch commit fetch gc notes push remote tag"
	// These change files, which may be protected ones.
	changingCommands = "am apply checkout cherry-pick clean merge mv pull rebase reset restore revert rm stash switch"
	// These set what git runs later, or write elsewhere.
	reachingCommands = "config submodule worktree"
	// These options run a program, or name a file that may be anywhere.
	reachingOptions = "--exec --upload-pack --receive-pack --strategy --file --template --pathspec-from-file --unsafe-paths " +
		"--directory --output --build-fake-ancestor"
)

func checkWrite(words []string) error {
	known := strings.Fields(recordingCommands + " " + changingCommands + " " + reachingCommands)
	if len(words) == 0 || !slices.Contains(known, words[0]) {
		slices.Sort(known)
		return fmt.Errorf("args must begin with one of: %s", strings.Join(known, ", "))
	}
	return nil
}

func (s *server) write(ctx context.Context, args callArgs) (tools.Result, error) {
	if err := checkWrite(args.words()); err != nil {
		return tools.Result{}, err
	}
	r, err := s.open(ctx, args.Repo)
	if err != nil {
		return tools.Result{}, err
	}
	// The option would reach hooks and submodules as GIT_WORK_TREE, and mislead them.
	r.options = slices.DeleteFunc(r.options, func(option string) bool { return strings.HasPrefix(option, "--work-tree=") })
	top, err := r.output(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return tools.Result{}, err
	}
	if top = filepath.Clean(strings.TrimSuffix(top, "\n")); top != r.dir {
		return tools.Result{}, fmt.Errorf("the core.worktree of %s points at %s; remove that setting", r.dir, top)
	}
	return process.Run(ctx, r.command(args.words()...), writeTimeout)
}

func (s *server) reviewWrite(_ context.Context, raw json.RawMessage) (tools.Review, error) {
	args, err := tools.Decode[callArgs](raw, "args")
	if err != nil {
		return tools.Review{}, err
	}
	words := args.words()
	if err := checkWrite(words); err != nil {
		return tools.Review{}, err
	}
	dir, err := s.choose(args.Repo)
	if err != nil {
		return tools.Review{}, err
	}
	review := tools.Review{Scope: words[0] + " in " + dir}
	switch {
	case slices.Contains(strings.Fields(reachingCommands), words[0]):
		review.MustAsk = i18n.Format("git %s can change what git runs, or write outside the repository", words[0])
	case slices.ContainsFunc(words[1:], func(word string) bool { return reaches(words[0], word) }):
		review.MustAsk = i18n.Text("one of its options runs a program, or names a file that may be anywhere")
	case slices.Contains(strings.Fields(changingCommands), words[0]) && s.holdsProtected(dir):
		review.MustAsk = i18n.Format("%s holds the agent's own files, which this may change", dir)
	}
	return review, nil
}

// reaches takes abbreviations as git does, and errs on the side of asking.
func reaches(command, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	if strings.HasPrefix(name, "--") {
		return len(name) > 2 && slices.ContainsFunc(strings.Fields(reachingOptions), func(option string) bool { return strings.HasPrefix(option, name) })
	}
	letters := map[string]string{"rebase": "xs", "merge": "Fs", "pull": "s", "commit": "Ft", "tag": "F", "notes": "F"}[command]
	return strings.HasPrefix(name, "-") && strings.ContainsAny(name, letters)
}

func (s *server) holdsProtected(dir string) bool {
	place, err := guard.NewFiles(guard.Roots{Write: []string{filepath.Dir(dir)}}, s.protected).Locate(dir, guard.Unlink)
	return err != nil || place.Guarded
}
