package wasm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero/sys"

	"mcp-agent/runtime/config"
)

// indexFile remembers what each plugin offers, so that a start reads no module and runs no worker.
// Its number changes with the meaning of a record.
const indexFile = "index-1.json"

// failureMemory is how long a start trusts that a plugin is broken. It may have failed for want of disk or time.
const failureMemory = 10 * time.Minute

// record is the outcome of loading a plugin.
type record struct {
	// Fingerprint stands for everything that the outcome depends on.
	Fingerprint string `json:"fingerprint"`
	// Manifest is that of the last version that loaded, which stays in use if there is an Error.
	Manifest *Manifest `json:"manifest,omitempty"`
	Error    string    `json:"error,omitempty"`
	Failed   time.Time `json:"failed,omitzero"`
	Watched  watchList `json:"watched,omitzero"`
}

func (r record) holdsFor(fingerprint string) bool {
	changed, _ := r.Watched.changed()
	return !changed && r.Fingerprint == fingerprint && (r.Error == "" || time.Since(r.Failed) < failureMemory)
}

func (c *cache) readIndex() map[string]record {
	var index map[string]record
	data, err := os.ReadFile(filepath.Join(c.dir, indexFile))
	if err != nil || json.Unmarshal(data, &index) != nil || index == nil {
		return map[string]record{}
	}
	return index
}

func (c *cache) writeIndex(index map[string]record) error {
	data, err := json.Marshal(index)
	if err = errors.Join(err, c.prepare()); err != nil {
		return err
	}
	return config.WriteFile(filepath.Join(c.dir, indexFile), data)
}

// source is a plugin's files, as a look at the folder shows them.
type source struct {
	name            string
	module, sidecar string // paths; sidecar is empty if there is none
	// rival is another file with the same name, if there is one.
	rival string
	// packages is the node_modules folder that a script may import from.
	packages string
	stamp    string
	changed  time.Time
}

// sourceAt is a file of the agent's plugins folder.
func sourceAt(name, path string) source {
	return source{name: name, module: path, packages: filepath.Join(filepath.Dir(filepath.Dir(path)), packagesFolder)}
}

// findSource fails unless the plugin has one file.
func findSource(c *config.Config, name string) (source, error) {
	sources, err := listSources(Dir(c))
	if err != nil {
		return source{}, err
	}
	s, found := sources[name]
	if !found {
		return s, fmt.Errorf("there is no plugin %s: put %[1]s.wasm, .js or .ts in %s first", name, Dir(c))
	}
	return s, s.checkRival()
}

// namesake returns the plugin of a name, or else one whose name differs in case: some file systems take those for one file.
func namesake(sources map[string]source, name string) source {
	if s, found := sources[name]; found {
		return s
	}
	for other, s := range sources {
		if strings.EqualFold(other, name) {
			return s
		}
	}
	return source{}
}

func (s source) checkRival() error {
	if s.rival != "" {
		return fmt.Errorf("%s and %s would be the same plugin: remove or rename one", filepath.Base(s.module), filepath.Base(s.rival))
	}
	return nil
}

// listSources looks at the plugins folder. A missing one is empty.
func listSources(dir string) (map[string]source, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	sources, sidecars := map[string]source{}, map[string]string{}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		name, path := strings.TrimSuffix(entry.Name(), extension), filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
		case isPluginFile(entry.Name()):
			s := sourceAt(name, path)
			s.rival = sources[name].module
			sources[name] = s
		case strings.EqualFold(extension, ".toml"):
			sidecars[name] = path
		}
	}
	for name, s := range sources {
		s.stamp, s.changed = stamp(s.module)
		if s.sidecar = sidecars[name]; s.sidecar != "" {
			sidecarStamp, _ := stamp(s.sidecar)
			s.stamp += sidecarStamp
		}
		sources[name] = s
	}
	return sources, nil
}

// stamp changes whenever the file does, even if a copy keeps its size and its time.
func stamp(path string) (string, time.Time) {
	info, err := os.Stat(path)
	if err != nil {
		return "", time.Time{}
	}
	stat := sys.NewStat_t(info)
	return fmt.Sprintf("%x.%x.%x.%x;", stat.Size, stat.Mtim, stat.Ctim, stat.Ino), info.ModTime()
}

// bundlerStamp changes with an upgrade, after which scripts are bundled anew.
var bundlerStamp = sync.OnceValue(func() string {
	path, _ := os.Executable() // without one, the stamp is empty
	own, _ := stamp(path)
	return own
})

// fingerprint covers the files, and the settings that loading depends on. Grants are not among those.
func (s source) fingerprint(settings config.Plugin) string {
	fingerprint := fmt.Sprintf("%s%x.%x.%s", s.stamp, settings.Memory, int64(settings.Timeout), settings.SHA256)
	if isScript(s.module) {
		fingerprint += bundlerStamp()
	}
	if fingerprint += s.rival; len(settings.Config) > 0 {
		fingerprint += digest(fmt.Appendf(nil, "%q", guestConfig(settings)))
	}
	return fingerprint
}
