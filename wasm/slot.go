package wasm

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/scripts/policy"
)

// slot is a plugin's name, with what was last made of its files and settings. Folder.mu guards it.
type slot struct {
	source   source
	settings config.Plugin
	loading  chan struct{} // closed when the load that is under way ends; nil if there is none
	current  *plugin
	err      error
	stale    bool // its settings have changed since its last load began
	shadowed bool // a server has its name
	missed   bool // its file was not there at the last look
	listed   bool // in the hub, if only with its error
	// looked is when a script's imports were last compared with its record.
	looked time.Time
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
		// Some tools replace a file by removing it first, so a watcher looks twice.
		_, exists := sources[name]
		gone := !exists && (s.missed || settle == 0)
		if s.missed = !exists; gone && s.loading == nil {
			f.withdraw(s)
			delete(f.slots, name)
			f.saveIndex()
		}
	}
	cfg := f.config.Get()
	for name, source := range sources {
		s, settings := f.slots[name], cfg.Plugin(name)
		settled := !unsettled(source.changed, settle)
		if s == nil && !settled {
			continue
		}
		if s == nil {
			s = &slot{}
			f.slots[name] = s
		}
		if !reflect.DeepEqual(s.settings, settings) {
			s.settings, s.stale = settings, true
			if s.current != nil { // a changed grant or pin waits neither for a copy nor for a slow load
				s.err = f.publish(s, s.current.manifest)
			}
		}
		if shadowed := hasServer(cfg, name); shadowed != s.shadowed {
			s.shadowed, s.stale = shadowed, true
		}
		if settled && s.loading == nil && (s.stale || s.source != source || f.importsChanged(s, settle)) {
			s.source, s.stale = source, false
			f.update(s)
		}
		if s.loading != nil {
			loads = append(loads, s.loading)
		}
	}
	return loads
}

// importsChanged looks at a script's imports. A watcher does so less often the more there are, as a package may have thousands.
func (f *Folder) importsChanged(s *slot, settle time.Duration) bool {
	const pausePerPath = 2 * time.Millisecond
	watched := f.index[s.source.name].Watched
	if !s.settings.Enabled || s.shadowed || settle > 0 && time.Since(s.looked) < time.Duration(len(watched.Paths))*pausePerPath {
		return false
	}
	s.looked = time.Now()
	changed, newest := watched.changed()
	return changed && !unsettled(newest, settle)
}

func (f *Folder) update(s *slot) {
	if s.err = nil; !s.settings.Enabled {
		f.withdraw(s)
		return
	}
	name := s.source.name
	if s.err = checkFreeName(s.source, s.shadowed); s.err != nil {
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
	source, settings := s.source, s.settings
	s.loading = make(chan struct{})
	f.loads.Go(func() {
		loaded := f.load(source, settings)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.life.Err() == nil {
			if loaded.Error != "" {
				loaded.Manifest = f.index[name].Manifest
			}
			f.apply(s, loaded)
			f.index[name] = loaded
			f.saveIndex()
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
	if name == policy.ServerName {
		return fmt.Errorf("%s cannot be a plugin's name, since the policy's tools have it: choose another", name)
	}
	return nil
}

func hasServer(cfg *config.Config, name string) bool {
	return slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return s.Enabled && s.Name == name })
}

func checkFreeName(s source, shadowed bool) error {
	if shadowed {
		return fmt.Errorf("there is already a server named %s: rename the file, such as to %[1]s-plugin%s", s.name, filepath.Ext(s.module))
	}
	return CheckName(s.name)
}

// load compiles a plugin and asks it what it offers.
func (f *Folder) load(s source, settings config.Plugin) record {
	f.loading <- struct{}{}
	defer func() { <-f.loading }()
	found, err := f.examine(f.life, s, settings)
	loaded := record{Fingerprint: s.fingerprint(settings), Manifest: found.manifest, Watched: found.watched}
	if err != nil {
		loaded.Error, loaded.Failed = err.Error(), time.Now()
	}
	return loaded
}

// examined is what a look at a plugin has found. All but the manifest may be set after a failure too.
type examined struct {
	manifest *Manifest
	imports  []string
	watched  watchList
}

// examine runs a plugin with its config and limits but no grants.
func (f *Folder) examine(ctx context.Context, s source, settings config.Plugin) (examined, error) {
	if err := s.checkRival(); err != nil {
		return examined{}, err
	}
	if isScript(s.module) {
		return f.examineScript(ctx, s, settings)
	}
	m, err := readModule(s.module)
	if err == nil {
		err = checkPin(s.name, settings, m.hash)
	}
	if err != nil {
		return examined{}, err
	}
	shape, err := f.cache.shape(ctx, m)
	if err != nil {
		return examined{}, err
	}
	bare := settings.WithoutGrants()
	p := f.newPlugin(s, &Manifest{SHA256: m.hash}, bare)
	defer p.retire(nil)
	if err := p.describe(ctx, shape, s.sidecar); err != nil {
		return examined{imports: shape.Imports}, err
	}
	return examined{manifest: p.manifest, imports: shape.Imports}, nil
}

func checkPin(name string, settings config.Plugin, hash string) error {
	if settings.SHA256 != "" && settings.SHA256 != hash {
		return fmt.Errorf("its SHA-256 is %s, but sha256 under [plugins.%s] pins %s; change the pin if you trust this file", hash, name, settings.SHA256)
	}
	return nil
}
