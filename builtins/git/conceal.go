package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
)

// conceal keeps the agent's config out of a command's output. People do commit their agent folder.
func (r *repository) conceal(ctx context.Context, c *command, hidden []string) error {
	showsPatches := c.is("log", "reflog show", "stash list", "stash show") && c.has(patchOptions+"-L") ||
		c.is("stash show") && len(c.options) > 0 && !c.has(summaryOptions)
	if !showsPatches && !c.is("show", "diff", "grep", "cat-file") {
		return nil
	}
	paths := r.holds(hidden)
	blobs, err := r.versions(ctx, paths)
	if err != nil || len(blobs) == 0 {
		return err
	}
	if c.is("stash list", "stash show") || c.has("--follow") || c.is("log", "show", "reflog show") && c.has("-L") {
		return fmt.Errorf("%s tracks the agent's config, which this form could show; use log -p, show or diff", r.dir)
	}
	if err := r.checkObjects(ctx, c, blobs); err != nil || c.is("cat-file") {
		return err
	}
	if c.is("log", "show", "reflog show") && !r.limitsPaths(c) {
		c.args = append([]string{"--full-history", "--sparse"}, c.args...) // or the exclusion would drop commits
	}
	for _, path := range paths {
		c.args = append(c.args, ":(top,exclude,icase,literal)"+path)
	}
	return nil
}

func (r *repository) limitsPaths(c *command) bool {
	if dashes := slices.Index(c.args, "--"); dashes >= 0 {
		return dashes < len(c.args)-1
	}
	return slices.ContainsFunc(c.operands, func(operand string) bool {
		_, err := r.files.Lstat(operand)
		return err == nil
	})
}

// holds returns those of the paths that lie in the work tree, as git spells them.
func (r *repository) holds(paths []string) (inside []string) {
	anywhere := guard.NewFiles(guard.Roots{Read: []string{r.dir}}, guard.Protected{})
	for _, path := range paths {
		if place, err := anywhere.Locate(path, guard.Read); err == nil && path != "" {
			if rel, err := filepath.Rel(r.dir, place.Path); err == nil {
				inside = append(inside, filepath.ToSlash(rel))
			}
		}
	}
	return inside
}

// versions returns words among which is the id of every version of these paths, staged or in any history.
func (r *repository) versions(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	pathspecs := []string{"--"}
	for _, path := range paths {
		pathspecs = append(pathspecs, ":(top,icase,literal)"+path)
	}
	staged, err := r.output(ctx, "", append([]string{"ls-files", "--stage"}, pathspecs...)...)
	if err != nil {
		return nil, err
	}
	committed, err := r.output(ctx, "", append([]string{
		"log", "--all", "--reflog", "--full-history", "--root", "-m", "--format=", "--raw", "--no-abbrev", "--no-renames",
	}, pathspecs...)...)
	return strings.Fields(staged + committed), err
}

// checkObjects refuses an operand that is such a version, or a tree, in which the paths would begin elsewhere.
func (r *repository) checkObjects(ctx context.Context, c *command, blobs []string) error {
	var names []string
	for _, operand := range c.paths() {
		if strings.ContainsAny(operand, "\r\n") {
			return fmt.Errorf("%q holds a line break", operand)
		}
		names = append(names, operand)
		// Any pair of dots may be the one that makes a range.
		for i := range operand {
			if strings.HasPrefix(operand[i:], "..") {
				names = append(names, operand[:i], strings.TrimLeft(operand[i:], "."))
			}
		}
	}
	for _, name := range names {
		if rest, negated := strings.CutPrefix(name, "^"); negated {
			names = append(names, rest)
		}
	}
	out, err := r.output(ctx, strings.Join(names, "\n")+"\n", "cat-file", "--batch-check=%(objecttype) %(objectname)")
	for line := range strings.Lines(out) {
		kind, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind == "blob" && slices.Contains(blobs, id) {
			return guard.ErrHidden
		}
		if kind == "tree" && id != "missing" && c.is("diff", "grep") {
			return fmt.Errorf("%s tracks the agent's config, so name commits and paths here, not trees", r.dir)
		}
	}
	return err
}
