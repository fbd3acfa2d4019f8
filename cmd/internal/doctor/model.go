package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
)

const (
	// modelPatience allows for a local model that must first be loaded.
	modelPatience = 2 * time.Minute
	// A turn defers the tools beyond about this much, so they are tried in as many requests as it takes.
	batchBytes, batchTools = 16 << 10, 100
	// listedModels is how many of a server's models are named.
	listedModels = 20
)

var ping = llm.ToolSpec{Name: "ping", Description: "Tests the connection.", Schema: json.RawMessage(`{"type":"object"}`)}

// toolbox gathers the tools that the examinations of the servers find, for those of the models.
type toolbox struct {
	gathering sync.WaitGroup
	rules     *tools.Hub // says which tools no model is shown

	mu    sync.Mutex
	specs []llm.ToolSpec
}

// from returns an examination that also puts the tools that examine has found into the box.
func (b *toolbox) from(examine func(context.Context) ([]Finding, *tools.Catalog)) examination {
	b.gathering.Add(1)
	return func(ctx context.Context) []Finding {
		defer b.gathering.Done()
		findings, catalog := examine(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, tool := range catalog.Tools {
			if !b.rules.Denies(tool.FullName) {
				b.specs = append(b.specs, llm.ToolSpec{Name: llm.ToolName(tool.Server, tool.Name), Description: tool.Description, Schema: tool.Schema})
			}
		}
		return findings
	}
}

// batches waits for all the tools, and parts them into requests. Each has ping, so there is at least one.
func (b *toolbox) batches() [][]llm.ToolSpec {
	b.gathering.Wait()
	batches, size := [][]llm.ToolSpec{{ping}}, 0
	for _, spec := range slices.SortedFunc(slices.Values(b.specs), func(a, b llm.ToolSpec) int { return cmp.Compare(a.Name, b.Name) }) {
		if size > batchBytes || len(batches[len(batches)-1]) == batchTools {
			batches, size = append(batches, []llm.ToolSpec{ping}), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], spec)
		size += len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	return batches
}

// TryModel asks one model for a tool call.
func TryModel(ctx context.Context, model config.Model) Finding {
	return examineModel("model", model, &toolbox{})(ctx)[0]
}

// examineModel asks for a tool call, since a model that makes none can only chat. It offers the real tools too, since
// one schema that the provider rejects fails every request. None of them is run.
func examineModel(name string, model config.Model, box *toolbox) examination {
	return func(ctx context.Context) []Finding {
		model.Fallback = nil
		client := llm.New(model, nil)
		defer client.Close()
		var first time.Duration
		var called bool
		var notices []string
		for _, batch := range box.batches() {
			start := time.Now()
			reply, err := askForPing(ctx, client, batch, func(notice string) { notices = append(notices, notice) })
			if err != nil {
				return found(name, "", explainModel(ctx, client, model, err))
			}
			first, called = cmp.Or(first, time.Since(start)), called || len(reply.Message.ToolCalls) > 0
		}
		detail := fmt.Sprintf("%s answered in %s", model.Model, first.Round(time.Millisecond))
		switch {
		case !called:
			return []Finding{{name, Doubtful, detail + ", but did not call the tool that it was asked to; choose a model that can use tools"}}
		case notices != nil:
			return []Finding{{name, Doubtful, detail + " and can call tools. " + strings.Join(notices, " ")}}
		}
		return found(name, detail+" and can call tools", nil)
	}
}

func askForPing(ctx context.Context, client *llm.Client, batch []llm.ToolSpec, onNotice func(string)) (llm.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, modelPatience)
	defer cancel()
	return client.Chat(ctx, llm.Request{
		History: llm.NewHistory([]llm.Message{{Role: llm.RoleUser, Content: "Call the tool ping."}}),
		Tools:   llm.EncodeTools(batch), NoRetry: true, OneOff: true, OnNotice: onNotice,
	})
}

func explainModel(ctx context.Context, client *llm.Client, model config.Model, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s gave no answer within %s; check its server's log, or choose a smaller model", model.Model, modelPatience)
	}
	if !errors.Is(err, llm.ErrNotFound) {
		return err
	}
	names, _ := client.ListModels(ctx, "") // Not every server lists them.
	switch {
	case len(names) == 0 || slices.Contains(names, model.Model):
		return err
	case len(names) > listedModels:
		return fmt.Errorf("%w\nOf the server's %d models, the nearest name is %s", err, len(names), config.Nearest(model.Model, names))
	}
	return fmt.Errorf("%w\nThe server has: %s", err, strings.Join(names, ", "))
}
