package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
)

func (c *command) showsContent() bool {
	return c.is("show", "diff", "grep", "cat-file") || c.is("log", "reflog show", "stash list", "stash show") && c.has(patchOptions+"-L") ||
		c.is("stash show") && len(c.options) > 0 && !c.has(summaryOptions)
}

// ignoresExclusions reports whether a command cannot be told to leave paths out.
func (c *command) ignoresExclusions() bool {
	return c.is("stash list", "stash show") || c.has("--follow") || c.is("log", "show", "reflog show") && c.has("-L")
}

// conceal keeps the agent's config and any secrets out of a command's output. People do commit their agent folder.
func (s *server) conceal(ctx context.Context, r *repository, c *command) error {
	hidden, err := r.concealConfig(ctx, c, s.protected.Hidden)
	if err != nil {
		return err
	}
	secrets, err := s.concealSecrets(ctx, r, c)
	paths := slices.Concat(hidden, secrets)
	if err != nil || len(paths) == 0 || c.is("cat-file") {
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

// concealConfig returns the hidden paths to leave out of a command's output, and refuses one that could show them anyway.
func (r *repository) concealConfig(ctx context.Context, c *command, hidden []string) ([]string, error) {
	if !c.showsContent() {
		return nil, nil
	}
	paths := r.holds(hidden)
	versions, err := r.versions(ctx, paths)
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	objects, err := r.objects(ctx, c)
	switch {
	case c.ignoresExclusions():
		return nil, fmt.Errorf("%s tracks the agent's config, which this form could show; use log -p, show or diff", r.dir)
	case sharesAny(objects["blob"], versions):
		return nil, guard.ErrHidden
	case len(objects["tree"]) > 0 && c.is("diff", "grep"): // in which the paths would begin elsewhere
		return nil, fmt.Errorf("%s tracks the agent's config, so name commits and paths here, not trees", r.dir)
	}
	return paths, err
}

func sharesAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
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

// objects returns the ids of the objects that a command's operands name, by their type.
func (r *repository) objects(ctx context.Context, c *command) (map[string][]string, error) {
	var names []string
	for _, operand := range c.paths() {
		if strings.ContainsAny(operand, "\r\n") {
			return nil, fmt.Errorf("%q holds a line break", operand)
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
	ids := map[string][]string{}
	for line := range strings.Lines(out) {
		if kind, id, _ := strings.Cut(strings.TrimSpace(line), " "); id != "missing" {
			ids[kind] = append(ids[kind], id)
		}
	}
	return ids, err
}
