package wasm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/wasm/download"
)

// Add, Update and Remove change the plugins folder and the config's file. A running agent notices both by itself.

// Installed is a plugin that Add or Update has put in the folder.
type Installed struct {
	Name, Path string
	Source     download.Source
	Manifest   *Manifest
	Imports    []string
	// Unchanged is set if Update found the version that was there.
	Unchanged bool
}

// Add installs a new plugin, pinned and with no grants. An empty name means the source's. A relative path starts from the
// current folder. Nothing is saved unless the file has the signature that the source asks for, and loads as a plugin.
func Add(ctx context.Context, c *config.Config, name string, from download.Source) (*Installed, error) {
	if name = cmp.Or(name, from.Name()); name == "" {
		return nil, fmt.Errorf("%q names no file or repository", from)
	}
	if err := CheckName(name); err != nil {
		return nil, NameError{err}
	}
	if err := CheckUnused(c, name); err != nil {
		return nil, NameError{err}
	}
	if left := c.Plugin(name); len(GrantsOf(left).inWords())+len(left.Config) > 0 {
		return nil, NameError{fmt.Errorf("the new plugin would get the grants and config under [plugins.%s]; drop them with `mcp-agent plugin remove %[1]s`, or choose another name", name)}
	}
	return place(ctx, c, name, from, sourceKeys(c, from))
}

// NameError is why a new plugin cannot have its name.
type NameError struct{ error }

// Update replaces a plugin with what its source has now, and moves its pin. It keeps its grants and its state, and gets
// back a file that is missing. The address and the trust of change, where they are not empty, replace those in the config.
func Update(ctx context.Context, c *config.Config, name string, change download.Source) (*Installed, error) {
	settings, keys := c.Plugin(name), sourceKeys(c, change)
	if _, err := findSource(c, name); err != nil && settings.Source == "" {
		return nil, err
	}
	from := change
	if change.Address == "" {
		if from.Address = settings.Source; from.Address == "" {
			return nil, fmt.Errorf("%s was not installed from anywhere: give its source too", name)
		}
		delete(keys, "source")
	}
	if change.Trust == (download.Trust{}) {
		from.Trust = download.Trust{PublicKey: settings.PublicKey, Signer: settings.Signer, Issuer: settings.Issuer}
		maps.DeleteFunc(keys, func(key string, _ any) bool { return key != "source" })
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	return place(ctx, c, name, from, keys)
}

// Updatable names the plugins that have a source.
func Updatable(c *config.Config) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Plugins)), func(name string) bool { return c.Plugins[name].Source == "" })
}

// sourceKeys spells a source for the config. A nil value takes its key out.
func sourceKeys(c *config.Config, from download.Source) map[string]any {
	if from.Address != "" && download.IsPath(from.Address) {
		from.Address = fromAgentFolder(c, from.Address)
	}
	keys := map[string]any{}
	for key, value := range map[string]string{"source": from.Address, "public_key": from.PublicKey, "signer": from.Signer, "issuer": from.Issuer} {
		if keys[key] = nil; value != "" {
			keys[key] = value
		}
	}
	return keys
}

// place writes the keys and the pin before the file, so that no version is ever in the folder unpinned.
func place(ctx context.Context, c *config.Config, name string, from download.Source, keys map[string]any) (*Installed, error) {
	old, err := replacedBy(Dir(c), name)
	if err != nil {
		return nil, err
	}
	file, err := download.Get(ctx, from, download.Kinds{Extensions: Extensions, MaxSize: MaxFileSize})
	if err != nil {
		return nil, err
	}
	if !slices.Contains(Extensions, file.Extension) {
		return nil, fmt.Errorf("%s is no plugin: that is a WebAssembly binary, or a file that ends in %s", from, strings.Join(Extensions[1:], ", "))
	}
	if strings.EqualFold(filepath.Ext(old.module), file.Extension) {
		file.Extension = filepath.Ext(old.module) // as it is spelled
	}
	plugin := &Installed{Name: name, Path: filepath.Join(Dir(c), name+file.Extension), Source: from}
	err = tryAndMove(ctx, plugin.Path, bytes.NewReader(file.Content), c.Plugin(name), func(found examined) error {
		plugin.Manifest, plugin.Imports = found.manifest, found.imports
		had, _ := Hash(ctx, c, name) // a file that is missing or broken has none
		same := had == found.manifest.SHA256
		if !same && old.isOnlyCopy(c) {
			return fmt.Errorf("%s is in its place: %w; `mcp-agent plugin remove %s --force` makes room", old.module, ErrOnlyCopy, name)
		}
		plugin.Unchanged = same && c.Plugin(name).SHA256 == had
		keys["sha256"] = found.manifest.SHA256
		return c.FileToEdit().SetKeys([]string{"plugins", name}, keys)
	})
	if err != nil {
		return nil, fmt.Errorf("%s was not installed: %w", from, err)
	}
	if old.module != "" && old.module != plugin.Path {
		return plugin, os.Remove(old.module)
	}
	return plugin, nil
}

// ErrOnlyCopy is why Update and Remove leave a script that was written here.
var ErrOnlyCopy = errors.New("it was not installed from anywhere, so this may be the only copy of its code")

func (s source) isOnlyCopy(c *config.Config) bool {
	return isScript(s.module) && c.Plugin(s.name).Source == ""
}

// Remove deletes a plugin's file and its section of the config, and returns what it deleted. Its state stays, and so do
// any files beside it. Without force, it refuses a script that has no source.
func Remove(c *config.Config, name string, force bool) (deleted []string, err error) {
	sources, err := listSources(Dir(c))
	s, hasFile := sources[name]
	_, hasSection := c.Plugins[name]
	switch err = cmp.Or(err, s.checkRival()); {
	case err != nil:
		return nil, err
	case !hasFile && !hasSection:
		return nil, fmt.Errorf("there is no plugin %s; `mcp-agent plugin list` shows them", name)
	case s.isOnlyCopy(c) && !force:
		return nil, fmt.Errorf("%s: %w", s.module, ErrOnlyCopy)
	}
	// The file goes first, since without its section it would be unpinned and enabled.
	if hasFile {
		if err := os.Remove(s.module); err != nil {
			return nil, err
		}
		deleted = append(deleted, s.module)
	}
	if hasSection {
		if err := c.FileToEdit().RemoveTable([]string{"plugins", name}); err != nil {
			return deleted, err
		}
		deleted = append(deleted, fmt.Sprintf("[plugins.%s]", name))
	}
	return deleted, nil
}
