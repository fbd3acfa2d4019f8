package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/builtins/internal/process"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	readTimeout = 2 * time.Minute
	// maxReads run at once. Each is a process, and holds its output until it ends.
	maxReads = 4
)

var urlCredentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(https?://)[^/@\s]+@`) })

func (s *server) read(ctx context.Context, args callArgs) (tools.Result, error) {
	c, err := parseRead(args.words())
	if err != nil {
		return tools.Result{}, err
	}
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
	case <-ctx.Done():
		return tools.Result{}, context.Cause(ctx)
	}
	r, err := s.open(ctx, args.Repo)
	if err != nil {
		return tools.Result{}, err
	}
	if err := r.disarm(ctx); err != nil {
		return tools.Result{}, err
	}
	if err := r.checkPaths(ctx, c); err != nil {
		return tools.Result{}, err
	}
	if err := s.conceal(ctx, r, c); err != nil {
		return tools.Result{}, err
	}
	if c.is("diff") {
		remove, err := r.useCopyOfIndex()
		if err != nil {
			return tools.Result{}, err
		}
		defer remove()
	}
	result, err := process.Run(ctx, r.command(slices.Concat(strings.Fields(c.name), c.forced(), c.args)...), readTimeout)
	if c.is("remote", "remote get-url") {
		result.Text = urlCredentials().ReplaceAllString(result.Text, "$1***@")
	}
	return result, err
}

// forced returns the arguments that keep a command to reading this repository alone.
func (c *command) forced() []string {
	// Looking for changes inside a submodule would run git under that one's config.
	const submodules = "--ignore-submodules=dirty"
	switch {
	case c.is("diff"):
		return []string{"--no-ext-diff", "--no-textconv", submodules}
	case c.is("log", "show", "reflog show", "stash list"), c.is("stash show") && len(c.options) > 0:
		return []string{"--no-ext-diff", "--no-textconv"}
	case c.is("stash show"):
		return []string{"--no-ext-diff", "--no-textconv", "--stat"}
	case c.is("status"):
		return []string{submodules}
	case c.is("blame"):
		return []string{"--no-textconv", "--no-ignore-revs-file"}
	case c.is("branch", "tag") && !c.has("--show-current"):
		return []string{"--list"}
	case c.is("shortlog") && len(c.operands) == 0:
		return []string{"HEAD"} // or it would read its input
	}
	return nil
}

// paths returns the operands that may be paths or revisions.
func (c *command) paths() []string {
	if c.is("grep") && !c.has("-e") && len(c.operands) > 0 {
		return c.operands[1:]
	}
	return c.operands
}

// checkPaths keeps a command within the work tree: given a path outside, diff compares any two files.
func (r *repository) checkPaths(ctx context.Context, c *command) error {
	for _, operand := range c.paths() {
		local := strings.ReplaceAll(strings.TrimPrefix(operand, r.dir+string(filepath.Separator)), `\`, "/")
		if filepath.IsAbs(local) || path.IsAbs(local) || slices.Contains(strings.Split(local, "/"), "..") {
			return fmt.Errorf("%s leaves the repository; give a path from its top", operand)
		}
		if _, err := r.files.Locate(operand, guard.Read); err != nil && c.is("blame") {
			return err
		}
	}
	if !c.is("grep") || c.has("--cached") {
		return nil
	}
	// grep opens each tracked path, even through a link that has taken its folder's place.
	tracked, err := r.output(ctx, "", "ls-files", "-z")
	checked := ""
	for name := range strings.SplitSeq(tracked, "\x00") {
		if dir := path.Dir(name); dir != checked {
			checked = dir
			if isLinked(r.files.Abs(dir)) {
				return fmt.Errorf("the tracked folder %s is now a link; search with --cached", dir)
			}
		}
	}
	return err
}

func isLinked(dir string) bool {
	resolved, err := filepath.EvalSymlinks(dir)
	return err == nil && resolved != dir
}

// useCopyOfIndex gives diff an index of its own, since it saves what it learns there whatever it is told.
func (r *repository) useCopyOfIndex() (remove func(), err error) {
	index := filepath.Join(r.gitDir, "index")
	info, err := os.Stat(index)
	if errors.Is(err, fs.ErrNotExist) {
		return func() {}, nil
	}
	data, err := os.ReadFile(index)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mcp-agent-git-")
	if err != nil {
		return nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	index = filepath.Join(dir, "index")
	// The index's own time tells git which of its entries it can trust.
	if err := errors.Join(os.WriteFile(index, data, 0o600), os.Chtimes(index, time.Time{}, info.ModTime())); err != nil {
		remove()
		return nil, err
	}
	r.env = append(r.env, "GIT_INDEX_FILE="+index)
	return remove, nil
}
