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

// Watch follows the folder in the background until Close.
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
				f.scan(settleTime)
			}
		}
	})
}

// Reconfigure applies the config in force. Grants have changed when it returns, while a plugin that must be loaded again
// follows in the background.
func (f *Folder) Reconfigure() { f.scan(settleTime) }

func unsettled(changed time.Time, settle time.Duration) bool {
	return time.Since(changed).Abs() < settle
}

// warnOfDeafHandlers is for a process that goes on running. Every other command would repeat it to no purpose.
func (p *plugin) warnOfDeafHandlers() {
	for _, warning := range deafHandlers(p.name, p.manifest, p.settings) {
		slog.Warn(warning)
	}
}
