package policy

import (
	"context"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// scratch is a real queue on a store of its own, with a clock that moves only when it is told to.
// So a rehearsal has the lanes, batches, retries and limits that the agent has, and touches nothing.
type scratch struct {
	run.Options
	queue *queue.Rehearsal
	clock queue.Clock
	hooks hooks
}

// scratchOptions say what takes the world's place in a rehearsal.
type scratchOptions struct {
	start   time.Time
	replay  bool
	standIn func([]store.Work, store.Record) func() ([]byte, error)
	turn    func(context.Context, agent.Turn) (agent.Outcome, error)
}

func newScratch(ctx context.Context, program *Program, options scratchOptions) (*scratch, error) {
	db, err := store.OpenScratch()
	if err != nil {
		return nil, err
	}
	s, cfg := &scratch{}, program.runner.config
	s.clock.Set(store.At(options.start))
	approvals := approval.New(db, s.clock.Now, cfg.Secrets, func(string) i18n.Language { return i18n.English }, func() {})
	s.Options = run.Options{
		Config: cfg, Store: db, Hub: tools.NewHub(tools.RulesOf(cfg.Get().Approval), approvals), Approvals: approvals,
		Outbox: outbox.New(cfg, db, s.clock.Now), Turn: options.turn, Now: s.clock.Now, StandIn: options.standIn,
	}
	q := queue.New(s.Options)

	rehearsed := *program
	rehearsed.now = func() time.Time { return s.Now().Time() }
	s.hooks = hooks{&rehearsed, q.Runs}
	s.Hub.SetHooks(s.hooks.forTools())
	if err = q.SetSource(rehearsed.source()); err == nil {
		s.queue, err = q.Rehearse(ctx, &s.clock, options.replay)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scratch) close() {
	_ = s.Store.Close() // nothing in it is kept
}
