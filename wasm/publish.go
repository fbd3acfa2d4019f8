package wasm

import (
	"context"
	"errors"
	"log/slog"
	"reflect"

	"mcp-agent/runtime/tools"
)

// apply publishes what a load gave. After a failure the old version stays.
func (f *Folder) apply(s *slot, loaded record) {
	if s.err = f.publish(s, loaded.Manifest); loaded.Error != "" {
		s.err = errors.New(loaded.Error)
	}
	if s.err == nil {
		return
	}
	if s.current == nil {
		f.hub.Set(tools.Server{Name: s.source.name, Err: s.err})
		s.listed = true
	}
	f.report(s.source.name, s.err, s.current != nil)
}

// publish puts a module to use under the slot's settings. No module, or one that they rule out, is withdrawn.
func (f *Folder) publish(s *slot, manifest *Manifest) error {
	if manifest == nil || !s.settings.Enabled || s.settings.SHA256 != "" && s.settings.SHA256 != manifest.SHA256 {
		f.withdraw(s)
		return nil
	}
	old := s.current
	if old != nil && reflect.DeepEqual(old.manifest, manifest) && reflect.DeepEqual(old.settings, s.settings) {
		return nil
	}
	p := f.newPlugin(s.source, manifest, s.settings)
	if f.queue != nil && (len(manifest.Subscriptions) > 0 || old != nil) {
		if err := f.queue.SetSource(p.sourceWithCode()); err != nil {
			f.withdraw(s) // it must not go on under grants that are gone
			return err
		}
	}
	f.hub.Set(p.server(manifest.Tools))
	s.current, s.listed = p, true
	if f.watching {
		slog.Info("loaded the plugin", "name", p.name, "tools", len(manifest.Tools), "handlers", len(manifest.Subscriptions))
		p.warnOfDeafHandlers()
	}
	if old != nil {
		f.cache.touch(old.manifest.SHA256)
		old.retire(p)
	}
	return nil
}

func (f *Folder) withdraw(s *slot) {
	if s.listed {
		f.hub.Remove(s.source.name)
	}
	if s.current != nil {
		if f.queue != nil {
			f.queue.RemoveSource(sourceName(s.source.name))
		}
		f.cache.touch(s.current.manifest.SHA256)
		s.current.retire(nil)
	}
	s.current, s.listed = nil, false
}

// relist publishes the tools of a plugin that says that they have changed.
func (f *Folder) relist(ctx context.Context, p *plugin) {
	list, err := p.listTools(ctx)
	if err != nil {
		f.report(p.name, err, true)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.slots[p.name]; s != nil && s.current == p {
		f.hub.Set(p.server(list))
	}
}

// saveIndex also forgets the plugins that are gone, and clears out the cache.
func (f *Folder) saveIndex() {
	if f.index == nil {
		return
	}
	used := map[string]bool{}
	for name, known := range f.index {
		if f.slots[name] == nil {
			delete(f.index, name)
		} else if known.Manifest != nil {
			used[known.Manifest.SHA256] = true
		}
	}
	if err := f.cache.writeIndex(f.index); err != nil {
		slog.Warn("cannot save the list of plugins, so the next start will be slower", "error", err)
	}
	f.cache.prune(used)
}

func logFailure(name string, err error, kept bool) {
	message := "a plugin did not load"
	if kept {
		message += ", so its old version stays"
	}
	slog.Warn(message, "plugin", name, "error", err)
}
