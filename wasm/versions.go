package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"

	"mcp-agent/runtime/run"
	scripts "mcp-agent/scripts/engine"
	"mcp-agent/wasm/engine"
)

// sourceWithCode lets the plugin's handlers wait. A sleeping run keeps its module, or its bundle as JSON.
func (p *plugin) sourceWithCode() run.Source {
	source := p.source()
	source.Code = &run.Code{Hash: digest(append([]byte(p.manifest.SHA256), encode(p.manifest.Subscriptions)...)), Read: p.readCode, Load: p.loadVersion}
	return source
}

func (p *plugin) readCode() ([]byte, error) {
	if p.isScript() {
		script, err := p.loadScript(p.folder.life) // a test's is in no cache
		if err != nil {
			return nil, err
		}
		return script.Source()
	}
	return readFile(filepath.Join(p.folder.cache.folder(p.manifest.SHA256), engine.ModuleFile))
}

// loadVersion gives an earlier version of either kind this one's settings. Its workers end by themselves when idle.
func (p *plugin) loadVersion(_ context.Context, code []byte, subscriptions []run.Subscription) (run.HandleFunc, error) {
	settings := p.settings
	settings.Persistent = false // that version's instance is gone
	manifest := &Manifest{SHA256: digest(code), Kind: Native, Subscriptions: subscriptions, Stateful: true}
	old := p.folder.newPlugin(sourceAt(p.name, p.path), manifest, settings)
	if bytes.HasPrefix(code, []byte(moduleMagic)) {
		return func(ctx context.Context, job run.Job) (json.RawMessage, error) {
			if _, err := p.folder.cache.shape(ctx, module{manifest.SHA256, code}); err != nil { // the cache may have let it go
				return nil, err
			}
			return old.handle(ctx, job)
		}, nil
	}
	var bundle scripts.Source
	err := json.Unmarshal(code, &bundle)
	manifest.Kind = JavaScript
	old.script = old.newScript(bundle)
	return old.handle, err
}
