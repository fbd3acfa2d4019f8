package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcp-agent/runtime/config"
	"mcp-agent/scripts/engine"
	"mcp-agent/scripts/policy"
)

// JavaScript is the kind of a plugin that is a script. It runs on the policy's engine, and not on package engine.
const JavaScript Kind = "javascript"

// Extensions are the endings of a plugin's file. All but the first are those of scripts.
var Extensions = []string{".wasm", ".js", ".mjs", ".ts"}

// isPluginFile leaves out tests, type declarations, and such files as the ._NAME.wasm that macOS leaves.
func isPluginFile(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(Extensions, filepath.Ext(name)) &&
		!strings.HasPrefix(name, ".") && !strings.Contains(name, ".test.") && !strings.HasSuffix(name, ".d.ts")
}

func isScript(path string) bool {
	return slices.Contains(Extensions[1:], strings.ToLower(filepath.Ext(path)))
}

func (p *plugin) isScript() bool { return p.manifest.Kind == JavaScript }

// examineScript is examine for a script.
func (f *Folder) examineScript(ctx context.Context, s source, settings config.Plugin) (examined, error) {
	b, err := f.bundleFile(ctx, s)
	found := examined{imports: b.imports, watched: b.watched}
	if err == nil {
		err = checkPin(s.name, settings, b.hash)
	}
	if err != nil {
		return found, err
	}
	manifest, err := f.describeScript(ctx, s, b, settings)
	if err == nil {
		err = f.cache.saveBundle(s.name, b)
	}
	if err == nil {
		found.manifest = manifest
	}
	return found, err
}

// describeScript runs the top level with the plugin's config and limits, and no grants.
func (f *Folder) describeScript(ctx context.Context, s source, b bundle, settings config.Plugin) (*Manifest, error) {
	sidecar, err := readSidecar(s.sidecar)
	if err != nil {
		return nil, err
	}
	m := &Manifest{SHA256: b.hash, Kind: JavaScript, Description: sidecar.Description, Stateful: true}
	p := f.newPlugin(s, m, settings.WithoutGrants())
	defer p.retire(nil)
	described, err := p.newScript(b.source).Describe(ctx, (&call{plugin: p}).sandbox())
	if err != nil {
		return nil, err
	}
	if len(described.Tools)+len(described.Subscriptions) == 0 {
		return nil, errors.New("it registers nothing: a plugin calls tool, on or every at its top level, and what it imports belongs in " + s.ownFolder())
	}
	for _, tool := range described.Tools {
		m.Tools = append(m.Tools, ToolInfo{Name: tool.Name, Description: tool.Description, Schema: tool.Schema, ReadOnly: &tool.ReadOnly})
	}
	m.Subscriptions, m.ToolCalls = described.Subscriptions, described.ToolCalls
	return m, p.source().Check()
}

func (p *plugin) newScript(source engine.Source) *policy.Plugin {
	options := policy.PluginOptions{Env: guestConfig(p.settings), Persistent: p.settings.Persistent, Subscriptions: p.manifest.Subscriptions}
	if test := p.folder.test; test != nil {
		options.Now = test.Now
	}
	return policy.NewPlugin(source, options)
}

// loadScript reads the bundle at the plugin's first call. One that has gone from the cache is made again.
func (p *plugin) loadScript(ctx context.Context) (*policy.Plugin, error) {
	p.loadingScript.Lock()
	defer p.loadingScript.Unlock()
	if p.script != nil {
		return p.script, nil
	}
	source, err := p.folder.cache.readBundle(p.name, p.manifest.SHA256)
	if err != nil {
		b, err := p.folder.bundleFile(ctx, sourceAt(p.name, p.path))
		if err != nil || b.hash != p.manifest.SHA256 {
			return nil, errors.Join(errCacheGone, err)
		}
		if err := p.folder.cache.saveBundle(p.name, b); err != nil {
			slog.Warn("cannot save a plugin's bundle, so it will be made again", "plugin", p.name, "error", err)
		}
		source = b.source
	}
	p.script = p.newScript(source)
	return p.script, nil
}

// bundlePath has the plugin's name, since errors name its file.
func (c *cache) bundlePath(name, hash string) string {
	return filepath.Join(c.folder(hash), name+".bundle.json")
}

func (c *cache) saveBundle(name string, b bundle) error {
	if err := c.prepare(); err != nil {
		return err
	}
	return config.WriteFile(c.bundlePath(name, b.hash), encode(b.source))
}

func (c *cache) readBundle(name, hash string) (source engine.Source, err error) {
	data, err := os.ReadFile(c.bundlePath(name, hash))
	if err == nil {
		err = json.Unmarshal(data, &source)
	}
	return source, err
}
