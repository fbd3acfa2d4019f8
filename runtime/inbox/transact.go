package inbox

import (
	"context"
	"errors"

	"mcp-agent/runtime/store"
)

// Transact serves the host API outside any event, as to a plugin's tool. Its calls are made by the Caller in ctx.
// The effects commit when use returns nil. If another run changed its state meanwhile, use is repeated.
func (in *Inbox) Transact(ctx context.Context, source Source, use func(context.Context, Job) error) error {
	journal := &journal{}
	for contended := []store.StateKey(nil); ; {
		in.distrustState()
		a := in.newAttempt(ctx, &source, nil, journal, contended)
		err := use(a.ctx, Job{Host: a.host, Record: a.fetch, Abort: a.cancel})
		if err == nil {
			err = a.commit(nil)
		}
		if err == nil {
			err = a.awaitSave()
		}
		a.end()
		conflict, conflicted := errors.AsType[conflictError](err)
		if !conflicted {
			return err
		}
		contended = append(contended, conflict.keys...)
	}
}

// awaitSave returns a conflictError if the store has refused the commit. With no run, nothing else would repeat it.
func (a *attempt) awaitSave() error {
	if len(a.state.writes) == 0 {
		return nil
	}
	if err := a.in.Store.Write(func(*store.Tx) {}); err != nil || !a.undone {
		return err
	}
	return conflictError{}
}
