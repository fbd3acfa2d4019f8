package wasm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/wasm/engine"
)

func sourceName(plugin string) string { return "plugin." + plugin }

func (p *plugin) listSubscriptions(ctx context.Context) (list []run.Subscription, err error) {
	if err := p.ask(ctx, subscriptionsExport, "", &list); err != nil {
		return nil, err
	}
	return list, run.Source{Subscriptions: list, Grants: &run.Grants{}}.Check()
}

func (p *plugin) source() run.Source {
	grants := &run.Grants{Tools: p.settings.Tools, Events: p.settings.Events, Send: p.settings.Send, Model: p.settings.Model}
	grants.Read = slices.Concat(p.settings.Read, p.settings.Write)
	return run.Source{Name: sourceName(p.name), Subscriptions: p.manifest.Subscriptions, Grants: grants, Concurrent: p.isScript(), Handle: p.handle}
}

// deafHandlers explains each subscription to events that the plugin is not granted.
func deafHandlers(name string, manifest *Manifest, settings config.Plugin) (warnings []string) {
	p := plugin{name: name, manifest: manifest, settings: settings}
	for _, pattern := range p.source().Ungranted() {
		warnings = append(warnings, fmt.Sprintf("the plugin %s will not get the events that it asks for; %s", name, p.needs("events", pattern)))
	}
	for _, subscription := range manifest.Subscriptions {
		if subscription.Watch != "" && len(settings.Read)+len(settings.Write) == 0 {
			folder, _ := doublestar.SplitPattern(subscription.Watch)
			warnings = append(warnings, fmt.Sprintf("the plugin %s will not hear of the files that it watches; %s", name, p.needs("read", folder)))
		}
	}
	return warnings
}

func (p *plugin) handle(ctx context.Context, job run.Job) (json.RawMessage, error) {
	subscription := p.manifest.Subscriptions[job.Handler]
	p, err := p.acquire()
	if err != nil {
		return nil, err
	}
	defer p.release()
	// The version may have been replaced since the queue chose the handler.
	job.Handler = slices.IndexFunc(p.manifest.Subscriptions, func(s run.Subscription) bool { return reflect.DeepEqual(s, subscription) })
	if job.Handler < 0 {
		return nil, errors.New("the plugin was replaced by a version without this handler")
	}
	c := &call{plugin: p, job: job}
	if p.isScript() {
		return c.scriptHandler(ctx)
	}
	output, err := c.run(ctx, engine.CallPrefix+eventExport, job.Input, c.serve)
	if err != nil || len(output) == 0 {
		return nil, err
	}
	if !json.Valid(output) {
		return encode(string(output)), nil
	}
	return output, nil
}

// transact gives a tool the agent's API, if its plugin can use that. A script's is held to its claim to be read-only.
func (p *plugin) transact(ctx context.Context, readOnly bool, use func(context.Context, run.Job) error) error {
	if !p.manifest.Stateful || p.folder.queue == nil {
		return use(ctx, run.Job{})
	}
	source := p.source()
	source.Tool, source.ReadOnly = p.isScript(), p.isScript() && readOnly
	return p.folder.queue.Runs.Transact(ctx, source, use)
}
