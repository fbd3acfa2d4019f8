package policy

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/inbox"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// scratch is a real inbox on a store of its own, with a clock that moves only when it is told to.
// So a rehearsal has the lanes, batches, retries and limits that the agent has, and touches nothing.
type scratch struct {
	dir   string
	store *store.Store
	desk  *approval.Desk
	hub   *tools.Hub
	inbox *inbox.Inbox
	hooks hooks
	clock atomic.Int64
}

func newScratch(program *Program, start time.Time, rehearsal inbox.Rehearsal, turn func(context.Context, agent.Turn) (agent.Outcome, error)) (*scratch, error) {
	s := &scratch{}
	s.clock.Store(start.UnixMilli())
	var err error
	if s.dir, err = os.MkdirTemp("", "mcp-agent-rehearsal-"); err != nil {
		return nil, err
	}
	if s.store, err = store.OpenScratch(s.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	cfg := program.runner.config
	rehearsal.Now = func() time.Time { return s.now().Time() }
	s.desk = approval.NewDesk(s.store)
	s.desk.Now = s.now
	s.hub = tools.NewHub(tools.RulesOf(cfg.Approval), s.desk)
	s.inbox = inbox.New(inbox.Options{Config: cfg, Store: s.store, Hub: s.hub, Desk: s.desk, Turn: turn, Rehearsal: &rehearsal})

	rehearsed := *program
	rehearsed.now = rehearsal.Now
	s.hooks = hooks{&rehearsed, s.inbox}
	s.hub.SetHooks(s.hooks.forTools())
	if err := s.inbox.SetSource(rehearsed.source()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scratch) now() store.Time { return store.Time(s.clock.Load()) }

// advance does all that is due up to a time, each thing at its own moment.
func (s *scratch) advance(ctx context.Context, until store.Time) error {
	for {
		next, err := s.inbox.Settle(ctx)
		if err != nil || next == 0 || next > until {
			s.clock.Store(int64(max(until, s.now())))
			return err
		}
		s.clock.Store(int64(next))
	}
}

func (s *scratch) close() {
	_ = s.store.Close() // nothing in it is kept
	_ = os.RemoveAll(s.dir)
}
