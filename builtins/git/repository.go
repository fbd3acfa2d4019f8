package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
)

const devNull = "/dev/null" // git knows this name on Windows too

// repository runs git in one work tree.
type repository struct {
	dir, gitDir string
	files       *guard.Files // the work tree
	options     []string     // before the command
	env         []string
}

func (s *server) open(ctx context.Context, name string) (*repository, error) {
	dir, err := s.choose(name)
	if err != nil {
		return nil, err
	}
	r := &repository{
		dir: dir, files: guard.NewFiles(guard.Roots{Read: []string{dir}}, s.protected),
		// --work-tree wins over the repository's core.worktree.
		options: []string{"--no-pager", "--work-tree=" + dir, "-c", "core.quotepath=false", "-c", "color.ui=false"},
		env: append(config.BaseEnv(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "GIT_TERMINAL_PROMPT=0",
			"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true"),
	}
	out, err := r.output(ctx, "", "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	gitDir, commonDir, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	r.gitDir = gitDir
	return r, s.checkStorage(ctx, r, r.files.Abs(commonDir))
}

func (r *repository) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", slices.Concat(r.options, args)...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

// output runs one of this package's own queries.
func (r *repository) output(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat(r.options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.dir, r.env, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w\n%s", args[0], r.dir, err, &stderr)
	}
	return string(out), nil
}

// checkStorage refuses a repository whose .git is a way into another, outside the server's folders.
func (s *server) checkStorage(ctx context.Context, r *repository, commonDir string) error {
	inside := s.inFolders
	if owner := r.owner(ctx); owner != "" {
		inside = guard.NewFiles(guard.Roots{Read: append(slices.Clone(s.folders), owner)}, s.protected)
	}
	paths := []string{r.gitDir, commonDir}
	for _, dir := range []string{r.gitDir, commonDir, filepath.Join(commonDir, "info"), filepath.Join(commonDir, "objects")} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink != 0 && entry.Name() != "hooks" {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if _, err := os.Lstat(filepath.Join(commonDir, "objects", "info", "alternates")); err == nil {
		out, err := r.output(ctx, "", "count-objects", "-v")
		if err != nil {
			return err
		}
		for line := range strings.Lines(out) {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), "alternate: "); ok {
				paths = append(paths, r.files.Abs(strings.Trim(path, `"`)))
			}
		}
	}
	for _, path := range paths {
		if _, err := inside.Locate(path, guard.Read); err != nil {
			return fmt.Errorf("%s keeps its data elsewhere: %w", r.dir, err)
		}
	}
	return nil
}

// owner returns the .git folder that holds a linked work tree's or a submodule's data, if that names this work tree
// in return.
func (r *repository) owner(ctx context.Context) string {
	here := filepath.Join(r.dir, ".git")
	if info, err := os.Lstat(here); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	leadsTo := func(path, want string) bool {
		if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
			path = filepath.Join(r.gitDir, path)
		}
		resolved, _ := filepath.EvalSymlinks(path)
		return resolved == want
	}
	if _, err := r.files.Locate(r.gitDir, guard.Read); err == nil {
		return "" // the work tree cannot vouch for itself
	}
	if back, _ := os.ReadFile(filepath.Join(r.gitDir, "gitdir")); leadsTo(string(back), here) && filepath.Base(filepath.Dir(r.gitDir)) == "worktrees" {
		return filepath.Dir(filepath.Dir(r.gitDir))
	}
	if back, _ := r.output(ctx, "", "config", "--local", "core.worktree"); leadsTo(back, r.dir) {
		return r.gitDir
	}
	return ""
}

// disarm overrides every setting by which a command that reads would start a program or open a file elsewhere.
func (r *repository) disarm(ctx context.Context) error {
	out, err := r.output(ctx, "", "config", "--list", "--null", "--show-scope")
	if err != nil {
		return err
	}
	settings := []string{
		"core.fsmonitor=", "core.hooksPath=" + devNull, "core.splitIndex=false", "diff.submodule=short", "submodule.recurse=false",
		"status.submoduleSummary=false", "log.showSignature=false", "log.diffMerges=separate", "gpg.program=" + devNull,
		"gpg.x509.program=" + devNull, "gpg.ssh.program=" + devNull,
	}
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		if harmless, ok := override(fields[0], key, value); ok {
			if strings.Contains(key, "=") {
				return fmt.Errorf("the setting %s of %s cannot be switched off; remove it", key, r.dir)
			}
			settings = append(settings, key+"="+harmless)
		}
	}
	for _, setting := range settings {
		r.options = append(r.options, "-c", setting)
	}
	// A partial clone would fetch what it lacks, through programs that its config names.
	r.env = append(r.env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	return nil
}

func override(scope, key, value string) (harmless string, needed bool) {
	last := key[strings.LastIndexByte(key, '.')+1:]
	switch {
	case slices.Contains([]string{"clean", "smudge", "process", "textconv", "command", "driver", "external"}, last):
		return "", true
	case last == "required" && strings.HasPrefix(key, "filter."), value == "always" && strings.HasPrefix(key, "color."):
		return "false", true
	case scope == "global" || scope == "system":
		return "", false
	}
	return devNull, slices.Contains([]string{"mailmap.file", "diff.orderfile", "core.excludesfile", "core.attributesfile"}, key)
}
