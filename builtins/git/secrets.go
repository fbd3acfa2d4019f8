package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// history is the paths that a repository's commits have held. It is kept, so that only new commits are read.
type history struct {
	mu    sync.Mutex
	tips  []string
	paths map[string]bool
}

// confirm asks the owner, and lets another call read meanwhile.
func (s *server) confirm(ctx context.Context, reason i18n.Phrase) error {
	<-s.reading
	defer func() { s.reading <- struct{}{} }()
	return tools.Confirm(ctx, reason)
}

func (s *server) historyOf(dir string) *history {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.histories[dir] == nil {
		s.histories[dir] = &history{paths: map[string]bool{}}
	}
	return s.histories[dir]
}

// update returns the paths, as of now.
func (h *history) update(ctx context.Context, r *repository) ([]string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	out, err := r.output(ctx, "", "rev-list", "--all", "--reflog", "--no-walk")
	if err != nil {
		return nil, err
	}
	if tips := strings.Fields(out); len(tips) > 0 && !slices.Equal(tips, h.tips) {
		for _, seen := range h.tips {
			out += "^" + seen + "\n"
		}
		if out, err = r.output(ctx, out, "log", "--ignore-missing", "--stdin", "--root", "-c", "--format=", "--name-only", "--no-renames", "-z"); err != nil {
			return nil, err
		}
		for path := range strings.SplitSeq(out, "\x00") {
			if path != "" && !h.paths[path] {
				h.paths[strings.Clone(path)] = true
			}
		}
		h.tips = tips
	}
	return slices.Collect(maps.Keys(h.paths)), nil
}

// secrets returns the paths of the secrets that a repository tracks or has tracked. Content counts as it is in the work tree.
func (s *server) secrets(ctx context.Context, r *repository) ([]string, error) {
	paths, err := s.historyOf(r.dir).update(ctx, r)
	if err != nil {
		return nil, err
	}
	staged, err := r.output(ctx, "", "ls-files", "-z")
	paths = append(paths, strings.Split(staged, "\x00")...)
	slices.Sort(paths)
	files := r.files.ForSearch()
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		file, _, err := files.Open(path)
		if err == nil {
			_ = file.Close()
		}
		// A link that leads out of the work tree may stand where a secret once was.
		return path == "" || !errors.Is(err, guard.ErrSecret) && (!errors.Is(err, guard.ErrOutside) || !files.HasSecretName(path))
	}), err
}

// concealSecrets returns the paths to leave out of a command's output. If the command names a secret, or has a form
// that cannot leave one out, it asks the owner instead.
func (s *server) concealSecrets(ctx context.Context, r *repository, c *command) ([]string, error) {
	if !c.showsContent() && !c.is("blame") {
		return nil, nil
	}
	for _, operand := range c.paths() {
		if !c.is("grep") && r.files.IsSecret(operand, guard.Read) {
			return nil, s.confirm(ctx, guard.SecretReason(r.files.Abs(operand)))
		}
	}
	if c.is("blame") {
		return nil, nil
	}
	paths, err := s.secrets(ctx, r)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	objects, err := r.objects(ctx, c)
	if err != nil {
		return nil, err
	}
	var versions []string
	if len(objects["blob"]) > 0 {
		if versions, err = r.versions(ctx, paths); err != nil {
			return nil, err
		}
	}
	switch {
	case c.ignoresExclusions(), len(objects["tree"]) > 0 && c.is("diff", "grep"), sharesAny(objects["blob"], versions):
	case c.comparesBlobs(objects):
		return nil, nil
	default:
		return paths, nil
	}
	const named = 5
	list := strings.Join(paths[:min(len(paths), named)], ", ")
	if len(paths) > named {
		list += fmt.Sprintf(" and %d more", len(paths)-named)
	}
	return nil, s.confirm(ctx, i18n.Format("this can show files of %s that may hold secrets: %s", r.dir, list))
}

// comparesBlobs reports whether a command is the diff of two versions of files, which takes no paths.
func (c *command) comparesBlobs(objects map[string][]string) bool {
	return c.is("diff") && len(c.operands) == 2 && len(objects["blob"]) == 2 && !slices.Contains(c.args, "--") &&
		!strings.Contains(strings.Join(c.operands, " "), "..")
}
