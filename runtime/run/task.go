package run

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"mcp-agent/runtime/store"
)

// taskRetryDelay is the wait after a task's error. A task is tried until it succeeds.
const taskRetryDelay = 5 * time.Second

// Task is one try at a store.Task.
type Task struct {
	Input store.JSON
	// BeginAct durably records that the task is about to do what it must not do twice. After an error it must not do it.
	BeginAct func() error
	// Acted is set if an earlier try got past BeginAct.
	Acted bool
}

// TaskFunc does a task. The messages that it returns join the outbox in the commit that ends the task.
type TaskFunc func(context.Context, Task) ([]store.OutboxMessage, error)

// TaskHandler returns the handler of the lanes that name id, which starts with store.TaskPrefix.
func TaskHandler(id string, do TaskFunc) *Handler {
	return &Handler{ID: id, Source: &Source{}, Task: do}
}

// doTask takes a claimed task to its commit, or postpones it.
func (e *execution) doTask() (next *store.Claim) {
	task := Task{Input: e.claim.Work[0].Input, Acted: e.journal.acted(), BeginAct: func() error {
		record := store.Record{Key: store.TaskRecord, Kind: store.TaskRecord, Acts: true, Started: e.Now()}
		return e.Store.BeginAct(e.ctx, e.claim, store.StateChange{}, []store.Record{record})
	}}
	messages, err := e.handler.Task(e.ctx, task)
	if err == nil {
		commit := e.ending(store.Done, nil)
		commit.Messages = messages
		next, err = e.commitRun(e.ctx, commit)
	}
	switch {
	case err == nil:
	case errors.Is(err, store.ErrLost):
		e.release()
	case e.ctx.Err() != nil:
		e.postpone(store.Postponement{Status: store.Pending, Due: e.claim.Work[0].Run.Due})
	default:
		slog.Warn("a task will be tried again", "handler", e.claim.Handler, "lane", e.claim.Key, "error", e.redact(err.Error()))
		e.postpone(store.Postponement{Status: store.Pending, Tries: 1, Due: e.Now().Add(taskRetryDelay), Error: err.Error()})
	}
	return next
}
