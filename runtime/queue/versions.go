package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
)

// keptVersions is how many earlier versions of the policy and the plugins stay loaded.
const keptVersions = 8

// versions are the earlier versions that woken runs have needed, the latest first.
type versions struct {
	mu     sync.Mutex
	loaded []version
}

type version struct {
	hash     string
	handlers []*run.Handler
}

// forget is for when settings or grants may have changed.
func (v *versions) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.loaded = nil
}

// olderHandler returns a claim's handler as it was when the run first slept. If that cannot be had now, the run waits.
func (q *Queue) olderHandler(ctx context.Context, claim *store.Claim) *run.Handler {
	handlers, err := q.version(ctx, claim.Work[0].Run.Code)
	if at := slices.IndexFunc(handlers, func(h *run.Handler) bool { return h.ID == claim.Handler }); at >= 0 {
		return handlers[at]
	}
	return run.Unavailable(claim.Handler, fmt.Errorf("the code that the run began on cannot be loaded: %w", err))
}

func (q *Queue) version(ctx context.Context, hash string) ([]*run.Handler, error) {
	v := &q.versions
	v.mu.Lock()
	defer v.mu.Unlock()
	if at := slices.IndexFunc(v.loaded, func(known version) bool { return known.hash == hash }); at >= 0 {
		return v.loaded[at].handlers, nil
	}
	handlers, err := q.loadVersion(ctx, hash)
	if err == nil {
		v.loaded = append([]version{{hash, handlers}}, v.loaded[:min(len(v.loaded), keptVersions-1)]...)
	}
	return handlers, err
}

// loadVersion puts stored code in the place of its source's, which keeps today's grants.
func (q *Queue) loadVersion(ctx context.Context, hash string) ([]*run.Handler, error) {
	program, code, err := q.store.Program(ctx, hash)
	if err != nil {
		return nil, err
	}
	q.sourceMu.Lock()
	source := q.current[program.Source]
	q.sourceMu.Unlock()
	if source.Code == nil {
		return nil, fmt.Errorf("the plugin %s is not loaded; put it back, or drop the event", strings.TrimPrefix(program.Source, "plugin."))
	}
	source.Subscriptions = nil // or decoding would write over the present ones
	if err := program.Subscriptions.Decode(&source.Subscriptions); err != nil {
		return nil, err
	}
	if source.Handle, err = source.Code.Load(ctx, code, source.Subscriptions); err != nil {
		return nil, err
	}
	return source.Handlers(q.Runs.Config.Get().Agent.Location)
}
