package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/engine"
	"mcp-agent/scripts/system"
)

// watchTime is how often the files are looked at. A change is taken once it has been the same for two looks,
// because editors empty or remove a file on the way to saving it.
const watchTime = 150 * time.Millisecond

// packageWatchTime is that time for the files of packages, which may be thousands.
const packageWatchTime = 5 * time.Second

// Saved loads the policy that is on disk, and returns the files that it is made of, on failure too.
// With no policy file, the program registers nothing.
func (r *Runner) Saved(ctx context.Context) (*Program, []string, error) {
	path := r.config.Get().PolicyFile()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && r.config.Get().Policy.File == "" {
		return &Program{runner: r}, nil, nil
	}
	source, files, err := engine.Bundle(path, nil)
	var program *Program
	if err == nil {
		program, err = r.load(ctx, source, r.config.Get().Policy.Env)
	}
	if err != nil {
		return nil, files, fmt.Errorf("the policy %s is broken: %w", path, err)
	}
	return program, files, nil
}

// Live is the policy in force.
type Live struct {
	Runner *Runner
	Hub    *tools.Hub
	Queue  *queue.Queue
	Agent  *agent.Agent
	// Channels may be nil where no queue is worked.
	Channels Channels
	// FetchServers, which may be nil, lists those that judge the requests of a read-only tool.
	FetchServers func() []system.FetchServer

	imports  atomic.Pointer[[]string]
	hasTools atomic.Bool

	mu      sync.Mutex
	watched []string
	stamp   stamp // of the watched files, when they were last read
	problem error
	// filled are the files of the policy in force that had any text.
	filled []string
}

// Reload puts the saved policy in force. If it is broken, missing or empty, the old one stays.
func (l *Live) Reload(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	began := time.Now()
	program, files, err := l.read(ctx)
	l.watched, l.problem = files, err
	if err != nil { // what mends it may be an import that has yet to be written
		l.watched = slices.Concat(files, foldersBeside(append(files, l.Runner.config.Get().PolicyFile())))
	}
	var newest time.Time
	if l.stamp, newest = l.look(true); newest.After(began) && newest.Before(time.Now()) {
		l.stamp = stamp{} // saved again while it was being read
	}
	if err != nil {
		return err
	}
	l.imports.Store(&files)
	l.filled = slices.DeleteFunc(slices.Clone(files), isBlank)
	guards := hooks{program, l.Queue.Runs}
	l.Hub.SetHooks(guards.forTools())
	l.Agent.SetBeforeTurn(guards.forTurns())
	l.publishTools(program)
	source := program.source()
	if l.Channels != nil {
		source.Arrival = l.Channels.Arrival
		err = l.Channels.Set(ctx, program.boundChannels(l.Queue.Runs))
	}
	return errors.Join(err, l.Queue.SetSource(source))
}

// read is Saved, but refuses a policy that has lost a file or its text, as happens for a moment in a change of branch.
// It needs the lock.
func (l *Live) read(ctx context.Context) (*Program, []string, error) {
	blankBefore := slices.DeleteFunc(slices.Clone(l.filled), func(path string) bool { return !isBlank(path) })
	program, files, err := l.Runner.Saved(ctx)
	if err != nil {
		return nil, files, err
	}
	if len(files) == 0 && len(l.Files()) > 0 {
		return nil, nil, fmt.Errorf("the policy %s is missing; to do without one, put only a comment in it", l.Runner.config.Get().PolicyFile())
	}
	for _, path := range l.filled {
		if slices.Contains(files, path) && (slices.Contains(blankBefore, path) || isBlank(path)) {
			return nil, files, fmt.Errorf("the policy's file %s is empty; if that is meant, put a comment in it", path)
		}
	}
	return program, files, nil
}

// isBlank reports whether a file has only white space, or cannot be read.
func isBlank(path string) bool {
	const mostBlanks = 4 << 10 // so that a large package is not read again
	info, err := os.Stat(path)
	if err != nil || info.Size() > mostBlanks {
		return err != nil
	}
	text, _ := config.ReadText(path)
	return strings.TrimSpace(text) == ""
}

// foldersBeside returns the files' folders, and those directly in them.
func foldersBeside(files []string) (folders []string) {
	for _, file := range files {
		dir := filepath.Dir(file)
		if slices.Contains(folders, dir) {
			continue
		}
		folders = append(folders, dir)
		entries, _ := os.ReadDir(dir) // one that cannot be read has nothing to import
		for _, entry := range entries {
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				folders = append(folders, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return folders
}

// Files returns the files that the policy in force is made of.
func (l *Live) Files() []string {
	if files := l.imports.Load(); files != nil {
		return *files
	}
	return nil
}

// Problem is why the saved policy is not the one in force, or nil.
func (l *Live) Problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.problem
}

const packagesFolder = string(filepath.Separator) + "node_modules" + string(filepath.Separator)

// stamp sums up the state of the watched files.
type stamp struct{ own, packages string }

// look needs the lock. Unless withPackages is set, it takes their files to be as they were read.
func (l *Live) look(withPackages bool) (current stamp, newest time.Time) {
	var own, packages strings.Builder
	paths := slices.Concat([]string{l.Runner.config.Get().PolicyFile()}, l.watched, l.Files())
	folder := filepath.Dir(paths[0])
	inPackage := func(path string) bool { return strings.Contains(strings.TrimPrefix(path, folder), packagesFolder) }
	if !withPackages {
		paths = slices.DeleteFunc(paths, inPackage)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		sum := &own
		if inPackage(path) {
			sum = &packages
		}
		fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
		if info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	if !withPackages {
		return stamp{own.String(), l.stamp.packages}, newest
	}
	return stamp{own.String(), packages.String()}, newest
}

// Watch follows the policy's files until ctx ends.
func (l *Live) Watch(ctx context.Context) {
	ticker := time.NewTicker(watchTime)
	defer ticker.Stop()
	var previous stamp
	var packagesSeen time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		l.mu.Lock()
		withPackages := previous.packages != l.stamp.packages || time.Since(packagesSeen) >= packageWatchTime
		current, _ := l.look(withPackages)
		settled := current != l.stamp && current == previous
		l.mu.Unlock()
		if withPackages {
			packagesSeen = time.Now()
		}
		if previous = current; settled {
			l.ReloadAndTell(ctx)
		}
	}
}

// ReloadAndTell is Reload for a running agent: it says that it has, or tells the owner once why not.
func (l *Live) ReloadAndTell(ctx context.Context) {
	before := l.Problem()
	switch err := l.Reload(ctx); {
	case err == nil:
		l.Runner.print("The policy was reloaded.")
	case ctx.Err() == nil && (before == nil || before.Error() != err.Error()):
		slog.Warn("the old policy stays in force", "error", err)
		if l.Queue.Runs.Outbox.OwnerChat() != "console" { // where the warning is already on the screen
			_, _ = l.Queue.Runs.Outbox.Post(ctx, store.OutboxMessage{Kind: store.KindNotice, Text: l.Queue.Runs.Outbox.Language("").T("The old policy stays in force, because %v", err)})
		}
	}
}
