package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// configWatchTime is how often the config's files are looked at. A change is taken once it has been the same for two
// looks, because editors empty or remove a file on the way to saving it.
const configWatchTime = 150 * time.Millisecond

// reloader is the one way by which an edited config reaches a running agent, whoever saved it. An edit is first
// prepared, which may fail and changes nothing, and then applied, which cannot fail.
//
// Most parts read config.Live at each use, and need no more. apply tells those that build something from the config.
type reloader struct {
	*Tools

	mu sync.Mutex
	// tried is the state of the files when they were last read. problem and restart are what the owner was last told.
	tried            config.Stamp
	problem, restart string
}

// edit is a config that has been checked, and is ready to be put in force.
type edit struct {
	config  *config.Config
	servers serverChanges
	// needRestart names what the config changes that only a start can apply.
	needRestart []string
}

// watch follows the config's files until ctx ends.
func (r *reloader) watch(ctx context.Context) {
	ticker := time.NewTicker(configWatchTime)
	defer ticker.Stop()
	var previous config.Stamp
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		current := r.Live.Get().Stamp()
		if current == previous {
			r.reload(ctx, current)
		}
		previous = current
	}
}

// reload applies the files, which have come to rest in that state, unless they have been read in it already.
func (r *reloader) reload(ctx context.Context, settled config.Stamp) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if settled == r.tried {
		return
	}
	running := r.Live.Get()
	edited, err := running.Reload()
	if running.Stamp() != settled { // saved again while it was being read
		return
	}
	r.tried = settled
	var ready edit
	if err == nil {
		ready, err = r.prepare(edited)
	}
	if err == nil {
		r.apply(ctx, ready)
	} else if problem := err.Error(); problem != r.problem {
		r.problem = problem
		slog.Warn("the old config stays in force", "error", err)
		r.tellOwner(ctx, i18n.Format("The old config stays in force: %s", problem))
	}
}

// save makes a change to the config's file, and applies it before it returns. One that cannot be applied is taken back.
func (r *reloader) save(ctx context.Context, change func(config.File) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ready edit
	edited, err := r.Live.Get().EditOrRollBack(change, func(edited *config.Config) (err error) {
		ready, err = r.prepare(edited)
		return err
	})
	if err != nil {
		if cleaned := logs.Clean(err.Error()); cleaned != err.Error() { // it knows the secrets of a config that is not in force
			return errors.New(cleaned)
		}
		return err
	}
	r.tried = edited.LoadedStamp()
	r.apply(context.WithoutCancel(ctx), ready)
	return nil
}

// prepare refuses a config with which the agent would not start.
func (r *reloader) prepare(edited *config.Config) (edit, error) {
	logs.Hide(edited.Secrets())
	if err := r.check(edited); err != nil {
		return edit{}, err
	}
	zone, terminals := edited.KeepFixed(r.Config)
	servers, err := r.prepareServers(r.Live.Get(), edited)
	if !r.worksQueue {
		terminals = nil // it has opened none
	}
	return edit{edited, servers, slices.Concat(zone, terminals)}, err
}

func (r *reloader) check(edited *config.Config) error {
	if !r.worksQueue {
		return edited.Require(ToolSections...)
	}
	if err := edited.Require(config.Sections...); err != nil {
		return err
	}
	if _, err := channelSpecs(edited); err != nil {
		return err
	}
	_, err := edited.SystemPrompt()
	return err
}

// apply puts an edit in force. The old servers go before the rules change, and the new ones come after, so that no
// server is on offer under rules that were not written for it.
func (r *reloader) apply(ctx context.Context, e edit) {
	old, cfg := r.Live.Get(), e.config
	r.withdrawServers(e.servers)
	r.Live.Set(cfg)
	r.Hub.SetRules(tools.RulesOf(cfg.Approval))
	r.model.Configure(cfg.LLM, cfg.Models)
	r.plugins.Reconfigure()
	r.publishServers(e.servers)
	if err := r.channels.follow(""); err != nil {
		slog.Warn("a channel could not be started; save the config again, or restart the agent", "error", err)
	}
	if old.Policy.File != cfg.Policy.File || !maps.Equal(old.Policy.Env, cfg.Policy.Env) {
		r.policy.ReloadAndTell(ctx)
	}
	// What waits for a model, a budget or a limit on sends may now go on. Should this fail, it does so within a minute.
	if r.worksQueue && r.Store.WakeWaitingRuns(ctx, store.Now()) == nil {
		r.Queue.Wake()
		r.Outbox.Wake()
	}

	logs.Say("The config was reloaded.")
	restart := strings.Join(e.needRestart, ", ")
	if restart != "" {
		slog.Warn("restart the agent to apply the rest of the config: " + restart)
	}
	if restart != "" && restart != r.restart {
		r.tellOwner(ctx, i18n.Format("Restart the agent to apply the rest of the config: %s.", restart))
	}
	r.problem, r.restart = "", restart
}

// tellOwner repeats a warning in the owner's chat, unless that is the console, where it is already on the screen.
func (r *reloader) tellOwner(ctx context.Context, text i18n.Phrase) {
	if r.worksQueue && r.Outbox.OwnerChat() != "console" {
		_, _ = r.Outbox.Post(ctx, store.OutboxMessage{Kind: store.KindNotice, Text: logs.Clean(text.In(r.Outbox.Language("")))}) // the log has it too
	}
}
