// Package app assembles the agent from its parts. A command asks for the level that it needs, each of which includes
// those before it:
//
//	LoadConfig   the config
//	OpenStorage  the store
//	OpenCore     the gate, the agent loop, the queue and the approvals, with no tools
//	StartTools   the policy, the servers and the plugins
//	Run          the terminals, and the work on the queue
//
// A level is complete when it is returned, and its Close releases all that it includes.
package app

import (
	"context"
	"log/slog"
	"slices"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/approval"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/documents"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/outbox"
	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sessions"
	"mcp-agent/runtime/store"
	"mcp-agent/runtime/tools"
)

// LoadConfig reads the config and hides its secrets from the logs. An unset variable is an error only in the sections named.
func LoadConfig(files config.Options, sections ...string) (*config.Config, error) {
	files.Channels = Channels.ForConfig()
	cfg, err := config.Load(files)
	if err != nil {
		return nil, err
	}
	logs.Hide(cfg.Secrets())
	return cfg, cfg.Require(sections...)
}

// Storage is a config with its open store.
type Storage struct {
	Config *config.Config
	Store  *store.Store
}

// OpenStorage opens the store, and makes it and the state folder if need be.
func OpenStorage(cfg *config.Config) (*Storage, error) {
	if err := cfg.EnsureStateDir(); err != nil {
		return nil, err
	}
	db, err := store.OpenForAgent(cfg.StateDir, cfg.Dir)
	if err != nil {
		return nil, err
	}
	return &Storage{Config: cfg, Store: db}, nil
}

// Close closes the store, and logs a failure.
func (s *Storage) Close() {
	if err := s.Store.Close(); err != nil {
		slog.Error("the last changes were not stored", "error", err)
	}
}

// Core is the parts that work on the store. It has started no server and no worker, so its Hub is empty.
type Core struct {
	*Storage
	// Live is the config in force. Storage.Config stays the one that the process began with.
	Live      *config.Live
	Approvals *approval.Service
	Hub       *tools.Hub
	Agent     *agent.Agent
	Queue     *queue.Queue
	Outbox    *outbox.Outbox
	Documents *documents.Reader

	model      *llm.Client
	worksQueue bool
}

// Approvals says who answers a call that needs approval. With the zero value, it is refused at once.
type Approvals struct {
	// Prompt asks the person at the terminal.
	Prompt func(context.Context, approval.Open) approval.Answer
	// stored keeps requests in the store, for any terminal to answer. It is for the one process that works the queue.
	stored bool
}

// OpenCore opens the store and builds the parts on it.
func OpenCore(cfg *config.Config, approvals Approvals) (*Core, error) {
	storage, err := OpenStorage(cfg)
	if err != nil {
		return nil, err
	}
	db, live := storage.Store, config.NewLive(cfg)
	out := outbox.New(live, db, store.Now)
	var q *queue.Queue
	requests := approval.New(db, store.Now, live.Secrets, out.Language, func() {
		out.Wake()
		q.Wake()
	})
	var approver tools.Approver = requests
	if !approvals.stored {
		approver = &approval.Direct{Store: db, Prompt: approvals.Prompt}
	}
	hub := tools.NewHub(tools.RulesOf(cfg.Approval), approver)
	model := llm.New(cfg.LLM, cfg.Models)
	loop := agent.New(live, model, sessions.New(db, cfg.StateDir), hub)
	reader := newDocumentReader(cfg)
	q = queue.New(run.Options{Config: live, Store: db, Hub: hub, Approvals: requests, Outbox: out, Turn: withAttachments(reader, loop.Run), Now: store.Now})
	return &Core{Storage: storage, Live: live, Approvals: requests, Hub: hub, Agent: loop, Queue: q, Outbox: out, Documents: reader, model: model, worksQueue: approvals.stored}, nil
}

// Close ends the workers that read documents, drops the connections to the model, and closes the store.
func (c *Core) Close() {
	c.Documents.Close()
	c.model.Close()
	c.Storage.Close()
}

// closers releases things in the reverse of the order in which they were added.
type closers []func()

func (c *closers) add(release func()) { *c = append(*c, release) }

func (c *closers) close() {
	for _, release := range slices.Backward(*c) {
		release()
	}
}
