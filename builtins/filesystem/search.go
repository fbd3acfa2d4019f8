package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	// batchSize is how many files a worker takes at once: enough that handing them over costs little.
	batchSize       = 64
	maxAlternatives = 1000
	secrets         = "files that may hold secrets (read_file asks the owner)"
)

type searchArgs struct {
	Path          userPath
	Pattern, Text string
}

// search walks in order on one goroutine and reads on the others. Results keep the walk's order.
type search struct {
	files *guard.Files
	top   string // as the caller spelled it, which is how results begin
	glob  string
	text  string
	size  int

	work, ordered chan *batch
	filling       []string

	mu         sync.Mutex
	passedOver []string
}

type batch struct {
	paths, lines []string
	done         chan struct{}
}

func (s *server) search(ctx context.Context, args searchArgs) (tools.Result, error) {
	glob := strings.TrimPrefix(strings.ToLower(filepath.ToSlash(args.Pattern)), "./")
	if !strings.ContainsAny(glob, "*?[{/") {
		glob = "*" + glob + "*"
	}
	if !doublestar.ValidatePattern(glob) {
		return tools.Result{}, fmt.Errorf("pattern %q is not a glob such as *.md or src/**/*.{js,ts}", args.Pattern)
	}
	if alternatives(glob) > maxAlternatives {
		return tools.Result{}, fmt.Errorf("the braces of pattern make more than %d alternatives", maxAlternatives)
	}
	if strings.ContainsAny(args.Text, "\r\n") || len(args.Text) > maxNeedle {
		return tools.Result{}, fmt.Errorf("text must be one line of at most %d bytes", maxNeedle)
	}
	top := filepath.Clean(args.Path.String())
	info, err := s.files.Stat(top)
	if err != nil {
		return tools.Result{}, err
	}
	job := &search{files: s.files.ForSearch(), top: top, glob: glob, text: args.Text, size: tools.PageSize(ctx)}
	lines := job.run(ctx, info.IsDir())
	if len(lines) == 0 {
		lines = []string{"Nothing found."}
		if len(job.passedOver) > 0 {
			slices.Sort(job.passedOver)
			lines[0] += fmt.Sprintf(" Not searched: %s.", strings.Join(job.passedOver, ", "))
		}
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, ctx.Err()
}

// alternatives is at least how many patterns a glob's braces stand for. Matching may try each, and cannot be stopped.
func alternatives(glob string) float64 {
	count := 1.0
	for _, group := range strings.Split(glob, "{")[1:] {
		count *= float64(strings.Count(group, ",") + 1)
	}
	return count
}

func (s *search) run(ctx context.Context, isDir bool) []string {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	workers := min(runtime.GOMAXPROCS(0), 8)
	s.work, s.ordered = make(chan *batch, 4*workers), make(chan *batch, 4*workers)
	for range workers {
		group.Go(func() { s.scanBatches(ctx) })
	}
	group.Go(func() {
		defer close(s.work)
		defer close(s.ordered)
		if isDir {
			s.walk(ctx, "")
		} else {
			s.filling = []string{s.top}
		}
		s.flush(ctx)
	})
	var lines []string
	room := s.size
	for next := range s.ordered {
		<-next.done
		for _, line := range next.lines {
			if room -= len(line) + 1; room < 0 {
				return append(lines, "[There is more. Narrow the search by path, pattern or text.]")
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// walk visits dir, a slash-separated path below the top. It follows no link to a folder, so it cannot loop.
func (s *search) walk(ctx context.Context, dir string) {
	shown := filepath.Join(s.top, dir)
	entries, err := s.files.ReadDir(shown)
	if errors.Is(err, guard.ErrSecret) {
		s.passOver(secrets)
	} else if errors.Is(err, fs.ErrPermission) {
		s.passOver("folders that cannot be read")
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		name := entry.Name()
		if (s.text == "" || !entry.IsDir()) && s.matches(dir, name) {
			found := filepath.Join(shown, name)
			if entry.IsDir() {
				found += string(filepath.Separator)
			}
			if s.filling = append(s.filling, found); len(s.filling) == batchSize {
				s.flush(ctx)
			}
		}
		switch {
		case !entry.IsDir():
		case (name == ".git" || name == "node_modules") && !strings.Contains(s.glob, name+"/"):
			s.passOver(name + " (give it as path)")
		default:
			s.walk(ctx, path.Join(dir, name))
		}
	}
}

func (s *search) passOver(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.passedOver, what) {
		s.passedOver = append(s.passedOver, what)
	}
}

// matches tries a glob with a slash on the whole path below the top, and any other on the name.
func (s *search) matches(dir, name string) bool {
	if strings.Contains(s.glob, "/") {
		name = path.Join(dir, name)
	}
	return s.glob == "**" || doublestar.MatchUnvalidated(s.glob, strings.ToLower(name))
}

func (s *search) flush(ctx context.Context) {
	next := &batch{paths: s.filling, done: make(chan struct{})}
	s.filling = nil
	select {
	case s.ordered <- next:
		s.work <- next
	case <-ctx.Done():
	}
}

func (s *search) scanBatches(ctx context.Context) {
	scanner, share := newScanner(s.text), guard.ShareOf(ctx)
	for next := range s.work {
		room := s.size
		found := func(line string) bool {
			next.lines = append(next.lines, line)
			room -= len(line) + 1
			return room >= 0 && share.Take(ctx, len(line)) == nil
		}
		for _, name := range next.paths {
			if room < 0 || ctx.Err() != nil {
				break
			}
			var err error
			switch {
			case s.text != "":
				err = s.scanFile(ctx, scanner, name, found)
			case s.files.HasSecretName(name):
				err = guard.ErrSecret
			default:
				found(oneLine(name))
			}
			if errors.Is(err, errBinary) {
				s.passOver("binary files")
			} else if errors.Is(err, guard.ErrSecret) {
				s.passOver(secrets)
			}
		}
		close(next.done)
	}
}

func (s *search) scanFile(ctx context.Context, scanner *scanner, name string, found func(string) bool) error {
	file, info, err := s.files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return scanner.scan(ctx, asOpened(file, info), func(number int, line string) bool {
		return found(fmt.Sprintf("%s:%d: %s", oneLine(name), number, line))
	})
}
