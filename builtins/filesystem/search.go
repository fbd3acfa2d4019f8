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

	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	// batchSize is how many files a worker takes at once: enough that handing them over costs little.
	batchSize       = 64
	maxAlternatives = 1000
)

type searchArgs struct {
	Path                    userPath
	Pattern, Text, Encoding string
}

// search walks in order on one goroutine and reads on the others. Results keep the walk's order.
type search struct {
	files     *guard.Files
	documents *documents.Reader
	charset   charset
	top       string // as the caller spelled it, which is how results begin
	glob      string
	text      string
	size      int

	work, ordered chan *batch
	filling       []string

	skipped skipped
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
	named, err := charsetNamed(args.Encoding)
	if err != nil {
		return tools.Result{}, err
	}
	top := filepath.Clean(args.Path.String())
	info, err := s.files.Stat(top)
	if err != nil {
		return tools.Result{}, err
	}
	job := &search{files: s.files.ForSearch(), documents: s.documents, charset: named, top: top, glob: glob, text: args.Text, size: tools.PageSize(ctx) - unreadRoom}
	lines := job.run(ctx, info.IsDir())
	if len(lines) == 0 {
		lines = []string{"Nothing found." + job.skipped.describeKinds()}
	}
	lines = append(lines, job.skipped.describeUnread()...)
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
			s.walk(ctx, "", ignoreRulesAt(s.files, s.files.Abs(s.top)))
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
func (s *search) walk(ctx context.Context, dir string, ignored ignoreRules) {
	shown := filepath.Join(s.top, dir)
	entries, err := s.files.ReadDir(shown)
	if errors.Is(err, guard.ErrSecret) {
		s.skipped.passOver(secrets)
	} else if errors.Is(err, fs.ErrPermission) {
		s.skipped.passOver("folders that cannot be read")
	}
	absolute := folderPrefix(s.files.Abs(shown))
	if dir != "" && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ignoreFile }) {
		ignored = slices.Concat(ignored, readIgnore(s.files, s.files.Abs(shown)))
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		name := entry.Name()
		named := entry.IsDir() && strings.Contains("/"+s.glob, "/"+strings.ToLower(name)+"/")
		if len(ignored) > 0 && !named && ignored.excludes(absolute+name, entry.IsDir()) {
			if entry.IsDir() || s.matches(dir, name) {
				s.skipped.exclude(oneLine(filepath.Join(shown, name)))
			}
			continue
		}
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
			s.skipped.passOver(name + " (give it as path)")
		default:
			s.walk(ctx, path.Join(dir, name), ignored)
		}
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
			if ctx.Err() == nil {
				s.skipped.note(oneLine(name), err, s.charset)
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
	if info.IsDir() { // a link to one
		return nil
	}
	kind := documents.Detect(name, scanner.begin(asOpened(file, info)))
	if kind == "" {
		return scanner.scan(ctx, s.charset, func(number int, line string) bool {
			return found(fmt.Sprintf("%s:%d: %s", oneLine(name), number, line))
		})
	}
	document, err := s.documents.Open(ctx, kind, openFile{file, info}.content())
	if err != nil {
		return unreadDocument{err}
	}
	whole, err := document.Whole(ctx)
	if err != nil {
		return unreadDocument{err}
	}
	scanner.begin(whole.Text())
	err = scanner.scan(ctx, charset{}, func(number int, line string) bool {
		if page := whole.PageAt(number); page != "" {
			line = "[" + oneLine(page) + "] " + line
		}
		return found(fmt.Sprintf("%s:%d: %s", oneLine(name), number, line))
	})
	if missing := whole.Missing(); missing != nil {
		return unreadDocument{missing}
	}
	return err
}
