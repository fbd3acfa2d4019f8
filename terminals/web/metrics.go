package web

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"

	"mcp-agent/runtime/agent"
	"mcp-agent/runtime/store"
)

// counters are those that the store does not keep. They start anew with the process.
type counters struct {
	turns, calls, failedCalls, sockets atomic.Int64
}

func (c *counters) count(update agent.Update) {
	switch {
	case update.Kind == agent.Began:
		c.turns.Add(1)
	case update.Kind == agent.CallEnded && update.Failed:
		c.failedCalls.Add(1)
	case update.Kind == agent.CallEnded:
		c.calls.Add(1)
	}
}

// exposition is Prometheus's text format.
type exposition struct {
	strings.Builder
	name string
}

func (e *exposition) family(name, help string) *exposition {
	kind := "gauge"
	if e.name = "mcp_agent_" + name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
	return e
}

func (e *exposition) value(number any) { fmt.Fprintln(e, e.name, number) }

func (e *exposition) labelled(label, text string, number any) *exposition {
	fmt.Fprintf(e, "%s{%s=\"%s\"} %v\n", e.name, label, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text), number)
	return e
}

func (e *exposition) byStatus(counts store.Backlog) {
	e.labelled("status", "pending", counts.Pending).labelled("status", "running", counts.Running).labelled("status", "waiting", counts.Waiting).
		labelled("status", "sleeping", counts.Sleeping).labelled("status", "failed", counts.Failed)
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	ctx, db := r.Context(), s.service.Store
	figures, figuresErr := db.Counters(ctx, 0, store.Now())
	runs, err := db.BacklogRuns(ctx)
	if err = cmp.Or(figuresErr, err); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	oneIf := map[bool]int{true: 1}
	e := &exposition{}
	usage := figures.Usage
	e.family("events_total", "Events stored.").value(figures.Events)
	e.family("backlog", "Events that are neither done nor dropped.").byStatus(figures.Backlog)
	e.family("runs", "Runs of handlers that are neither done nor dropped.").byStatus(runs)
	e.family("paused", "Whether the queue is paused.").value(oneIf[s.service.Queue.Paused()])
	e.family("outbox_waiting", "Messages that have not gone out.").value(figures.Backlog.Unsent)
	e.family("approvals_open", "Requests that await an answer.").value(figures.Approvals)
	e.family("questions_open", "Handlers' questions that await an answer.").value(figures.Questions)
	e.family("model_calls_total", "Billed requests to models.").value(usage.Calls)
	e.family("tokens_total", "Tokens, by whether a person began the turn.").
		labelled("turn", "attended", usage.Tokens()-usage.UnattendedTokens).labelled("turn", "unattended", usage.UnattendedTokens)
	e.family("cached_tokens_total", "Input tokens that came from providers' caches.").value(usage.CachedTokens)
	e.family("cost_dollars_total", "The cost of the calls whose model has a price.").
		labelled("turn", "attended", usage.Cost-usage.UnattendedCost).labelled("turn", "unattended", usage.UnattendedCost)
	e.family("unpriced_calls_total", "Calls whose cost is unknown.").value(usage.Unpriced)
	e.family("turns_total", "Turns begun.").value(s.counters.turns.Load())
	e.family("tool_calls_total", "The model's tool calls.").
		labelled("status", "done", s.counters.calls.Load()).labelled("status", "failed", s.counters.failedCalls.Load())
	e.family("server_up", "Whether a server or plugin is working.")
	for _, server := range s.service.Hub.Catalog().Servers {
		e.labelled("server", server.Name, oneIf[server.Err == nil])
	}
	e.family("pages_open", "Pages connected to this terminal.").value(s.counters.sockets.Load())
	e.family("goroutines", "Goroutines of the main process.").value(runtime.NumGoroutine())
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	e.family("heap_bytes", "Heap in use by the main process.").value(memory.HeapAlloc)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write([]byte(e.String()))
}
