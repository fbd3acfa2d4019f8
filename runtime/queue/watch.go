package queue

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/store"
)

const (
	// Folders are polled, which works on every file system and is the same work as catching up after a stop.
	scanInterval = 500 * time.Millisecond
	// The pause after a scan is scanPause times its length, up to longestPause, so a large folder takes a twentieth of a core.
	scanPause, longestPause = 19, 30 * time.Second
	// changesAtOnce keeps a transaction short.
	changesAtOnce = 500
)

// fileEvent is a watch handler's event. Each handler has its own, since each has its own time for settling.
func fileEvent(h *run.Handler, file store.FileVersion, now store.Time) store.Event {
	return store.Event{Type: events.FileChanged, Origin: store.WatchOrigin + h.Source.Name + "\n" + h.ID, Time: now, Data: store.Encode(file)}
}

// FileEvents returns the events that a version of a file gives, for a rehearsal.
func (q *Queue) FileEvents(file store.FileVersion) (list []store.Event) {
	for _, h := range q.routing.Load().handlers {
		if h.WatchesFile(file.Path) {
			list = append(list, fileEvent(h, file, q.now()))
		}
	}
	return list
}

// watchRoutes gives a file's event to its handler or, if an edit has removed that, to one of its source that has the file.
func (r *routing) watchRoutes(event *store.Event, queued store.Time) []store.Route {
	source, id, _ := strings.Cut(strings.TrimPrefix(event.Origin, store.WatchOrigin), "\n")
	if r.byID[id] == nil {
		var file struct{ Path string }
		_ = event.Data.Decode(&file) // fileEvent wrote it
		at := slices.IndexFunc(r.handlers, func(h *run.Handler) bool { return h.Source.Name == source && h.WatchesFile(file.Path) })
		if at < 0 {
			return nil
		}
		id = r.handlers[at].ID
	}
	return []store.Route{{Lane: store.Lane{Handler: id}, Due: queued}}
}

// watcher turns files that have settled into events. It belongs to one goroutine.
type watcher struct {
	*Queue
	protected guard.Protected
	// settling has, for each version that a handler has yet to hear of, when it was first seen.
	settling map[store.WatchedFile]time.Time
	// problem is the last one that was logged.
	problem string
}

// WatchFiles serves the watch handlers until ctx ends, while the queue is being worked.
func (q *Queue) WatchFiles(ctx context.Context, protected guard.Protected) {
	w := &watcher{Queue: q, protected: protected}
	for {
		start := time.Now()
		if q.working.Load() {
			w.report(ctx, w.scan(ctx))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(scanInterval, scanPause*time.Since(start)), longestPause)):
		}
	}
}

func (w *watcher) report(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
		w.problem = ""
	case err.Error() != w.problem:
		w.problem = err.Error()
		slog.Warn("a watch handler may hear of files late, or not at all", "error", err)
	}
}

// scan looks at every watched file once.
func (w *watcher) scan(ctx context.Context) error {
	routing, before := w.routing.Load(), w.settling
	w.settling = nil
	if !slices.ContainsFunc(routing.handlers, func(h *run.Handler) bool { return h.Watch != "" }) {
		return nil
	}
	stored, err := w.store.WatchedFiles(ctx)
	if err != nil {
		return err
	}
	// inherited has the files of handlers that are gone, by source alone.
	known, inherited := make(map[store.WatchedFile]bool, len(stored)), map[store.WatchedFile]bool{}
	for _, file := range stored {
		if known[file] = true; routing.byID[file.Handler] == nil {
			inherited[store.WatchedFile{Source: file.Source, FileVersion: file.FileVersion}] = true
		}
	}
	w.settling = map[store.WatchedFile]time.Time{}
	folder := newWatchedFolder(w.protected)
	var changes []store.FileChange
	for _, h := range routing.handlers {
		if h.Watch == "" {
			continue
		}
		versions, listErr := folder.list(h)
		err = errors.Join(err, listErr)
		for _, version := range versions {
			file := store.WatchedFile{Source: h.Source.Name, Handler: h.ID, FileVersion: version}
			switch {
			case known[file]:
				delete(known, file)
			case inherited[store.WatchedFile{Source: file.Source, FileVersion: version}]: // an edit of the glob repeats no file
				changes = append(changes, store.FileChange{WatchedFile: file})
			case w.settled(file, before, h.SettleTime()) && folder.mayTell(h, version.Path):
				changes = append(changes, store.FileChange{WatchedFile: file, Event: new(w.route(fileEvent(h, version, w.now()), w.now()))})
			}
		}
	}
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(known)), func(file store.WatchedFile) bool { return !folder.lacks(file.Path) })
	return errors.Join(err, w.save(ctx, changes, gone))
}

// settled reports whether a version has been seen for long enough. Its own time is no proof, since a copy may keep that.
func (w *watcher) settled(file store.WatchedFile, before map[store.WatchedFile]time.Time, settle time.Duration) bool {
	since, seen := before[file]
	if !seen {
		since = time.Now()
	}
	w.settling[file] = since
	return seen && time.Since(since) >= settle
}

// save stores the changes, the oldest file first. What it cannot store, the next scan finds again.
func (w *watcher) save(ctx context.Context, changes []store.FileChange, gone []store.WatchedFile) error {
	slices.SortStableFunc(changes, func(a, b store.FileChange) int { return cmp.Compare(a.Modified, b.Modified) })
	for some := range slices.Chunk(changes, changesAtOnce) {
		for range some {
			if err := w.TakeRoom(ctx); err != nil {
				return err
			}
		}
		if err := w.store.NoteFileChanges(ctx, some, w.now()); err != nil {
			return err
		}
		w.Wake()
	}
	for some := range slices.Chunk(gone, changesAtOnce) {
		if err := w.store.ForgetFiles(ctx, some); err != nil {
			return err
		}
	}
	return nil
}
