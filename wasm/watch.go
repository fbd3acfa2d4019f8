package wasm

import (
	"log/slog"
	"time"
)

const (
	// The folder is polled, which also sees one that is made later, a link's target, and a network drive.
	pollInterval = 250 * time.Millisecond
	// settleTime is how long a file must have been left alone, so that one that is being copied is not read.
	settleTime = 100 * time.Millisecond
)

// Watch follows the folder, and the [plugins] of the config, in the background until Close.
func (f *Folder) Watch() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watching = true
	for _, s := range f.slots {
		if s.current != nil {
			s.current.warnOfDeafHandlers()
		}
	}
	f.watcher.Go(func() {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-f.life.Done():
				return
			case <-ticker.C:
				f.rereadConfig()
				f.scan(settleTime)
			}
		}
	})
}

// rereadConfig applies an edited config. A broken edit leaves the grants as they are.
func (f *Folder) rereadConfig() {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, changed := stamp(f.config.FileToEdit().Path)
	if now == f.configStamp || now == "" || unsettled(changed, settleTime) {
		return
	}
	f.configStamp = now
	edited, err := f.config.Reload()
	if err == nil {
		err = edited.Require("plugins")
	}
	if err != nil {
		slog.Warn("the plugins keep their grants, since the edited config is broken", "error", err)
		return
	}
	edited.Servers = f.config.Servers // those that are running, whose names are taken
	f.config = edited
}

func unsettled(changed time.Time, settle time.Duration) bool {
	return time.Since(changed).Abs() < settle
}

// warnOfDeafHandlers is for a process that goes on running. Every other command would repeat it to no purpose.
func (p *plugin) warnOfDeafHandlers() {
	for _, warning := range deafHandlers(p.name, p.manifest, p.settings) {
		slog.Warn(warning)
	}
}
