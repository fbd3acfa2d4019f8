package wasm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools"
)

// slot is a plugin's name, with what was last made of its files and settings. Folder.mu guards it.
type slot struct {
	source   source
	settings config.Plugin
	loading  chan struct{} // closed when the load that is under way ends; nil if there is none
	current  *plugin
	err      error
	listed   bool // in the hub, if only with its error
}

// Refresh applies what has changed in the folder, and returns when that has loaded or failed.
func (f *Folder) Refresh() {
	for loads := f.scan(0); len(loads) > 0 && f.life.Err() == nil; loads = f.scan(0) {
		for _, done := range loads {
			<-done
		}
	}
}

// scan applies what it can at once, and returns the loads that are under way.
func (f *Folder) scan(settle time.Duration) (loads []chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sources, err := listSources(f.dir)
	if err != nil && f.dirError == nil {
		slog.Warn("cannot read the plugins folder", "error", err)
	}
	if f.dirError = err; err != nil || f.life.Err() != nil {
		return nil
	}
	for name, s := range f.slots {
		if _, exists := sources[name]; !exists && s.loading == nil {
			f.withdraw(s)
			delete(f.slots, name)
			f.remember(name, nil)
		}
	}
	for name, source := range sources {
		s, settings := f.slots[name], f.config.Plugin(name)
		if unsettled(source.changed, settle) {
			continue
		}
		if s == nil {
			s = &slot{}
			f.slots[name] = s
		}
		if s.loading == nil && (s.source != source || !reflect.DeepEqual(s.settings, settings)) {
			s.source, s.settings = source, settings
			f.update(s)
		}
		if s.loading != nil {
			loads = append(loads, s.loading)
		}
	}
	return loads
}

func (f *Folder) update(s *slot) {
	if s.err = nil; !s.settings.Enabled {
		f.withdraw(s)
		return
	}
	name := s.source.name
	if s.err = f.checkName(name); s.err != nil {
		f.report(name, s.err, false)
		return
	}
	if f.index == nil {
		f.index = f.cache.readIndex()
	}
	if known := f.index[name]; known.holdsFor(s.source.fingerprint(s.settings)) {
		f.apply(s, known)
		return
	}
	f.keepCurrent(s) // a changed grant does not wait for a slow load
	s.loading = make(chan struct{})
	f.loads.Go(func() {
		loaded := f.load(s.source, s.settings)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.life.Err() == nil {
			f.apply(s, loaded)
			f.remember(name, &loaded)
		}
		close(s.loading)
		s.loading = nil
	})
}

// CheckName refuses a name that would be ambiguous in a tool's name, an event's type or a glob.
func CheckName(name string) error {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if name == "" || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q cannot be a plugin's name: use only letters, digits, _ and -", name)
	}
	return nil
}

func (f *Folder) checkName(name string) error {
	if slices.ContainsFunc(f.config.Servers, func(s config.Server) bool { return s.Enabled && s.Name == name }) {
		return fmt.Errorf("there is already a server named %s: rename the file, such as to %s-plugin.wasm", name, name)
	}
	return CheckName(name)
}

// load compiles a plugin and asks it what it offers.
func (f *Folder) load(s source, settings config.Plugin) record {
	f.loading <- struct{}{}
	defer func() { <-f.loading }()
	loaded := record{Fingerprint: s.fingerprint(settings)}
	manifest, _, err := f.examine(f.life, s, settings)
	if loaded.Manifest = manifest; err != nil {
		loaded.Manifest, loaded.Error, loaded.Failed = nil, err.Error(), time.Now()
	}
	return loaded
}

// examine runs a module with its config and limits but no grants. It returns the imports even with an error.
func (f *Folder) examine(ctx context.Context, s source, settings config.Plugin) (_ *Manifest, imports []string, _ error) {
	m, err := readModule(s.module)
	if err != nil {
		return nil, nil, err
	}
	if settings.SHA256 != "" && settings.SHA256 != m.hash {
		return nil, nil, fmt.Errorf("its SHA-256 is %s, but sha256 under [plugins.%s] pins %s; change the pin if you trust this file", m.hash, s.name, settings.SHA256)
	}
	shape, err := f.cache.shape(ctx, m)
	if err != nil {
		return nil, nil, err
	}
	bare := config.Plugin{Config: settings.Config, Timeout: settings.Timeout, Memory: settings.Memory}
	p := f.newPlugin(s, &Manifest{SHA256: m.hash}, bare)
	defer p.retire(nil)
	manifest, err := p.describe(ctx, shape, s.sidecar)
	return manifest, shape.Imports, err
}

// apply publishes what a load gave. After a failure the old version stays.
func (f *Folder) apply(s *slot, loaded record) {
	if loaded.Manifest == nil {
		s.err = errors.New(loaded.Error)
	} else if s.err = f.publish(s, loaded.Manifest); s.err == nil {
		return
	}
	f.keepCurrent(s)
	if s.current == nil {
		f.hub.Set(tools.Server{Name: s.source.name, Err: s.err})
		s.listed = true
	}
	f.report(s.source.name, s.err, s.current != nil)
}

// keepCurrent holds the version in use to the slot's settings.
func (f *Folder) keepCurrent(s *slot) {
	if s.current == nil {
		return
	}
	manifest, pin := s.current.manifest, s.settings.SHA256
	if pin != "" && pin != manifest.SHA256 || f.publish(s, manifest) != nil {
		f.withdraw(s)
	}
}

func (f *Folder) publish(s *slot, manifest *Manifest) error {
	old := s.current
	if old != nil && reflect.DeepEqual(old.manifest, manifest) && reflect.DeepEqual(old.settings, s.settings) {
		return nil
	}
	p := f.newPlugin(s.source, manifest, s.settings)
	if f.inbox != nil && (len(manifest.Subscriptions) > 0 || old != nil) {
		if err := f.inbox.SetSource(p.source()); err != nil {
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
		if f.inbox != nil {
			f.inbox.RemoveSource(sourceName(s.source.name))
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

// remember saves a plugin's record, or forgets it, and clears out the cache.
func (f *Folder) remember(name string, loaded *record) {
	if f.index == nil {
		return
	}
	if delete(f.index, name); loaded != nil {
		f.index[name] = *loaded
	}
	used := map[string]bool{}
	for name, known := range f.index {
		if s := f.slots[name]; s == nil {
			delete(f.index, name)
		} else if s.current != nil {
			used[s.current.manifest.SHA256] = true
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
