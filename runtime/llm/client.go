package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcp-agent/runtime/config"
)

// Client asks the configured models. It is safe for concurrent use.
type Client struct {
	main    config.Model
	aliases map[string]config.Model
	http    *http.Client

	mu        sync.Mutex
	endpoints map[string]*endpoint
	slots     map[server]*slots
}

// server is what shares a max_parallel.
type server struct {
	address string
	limit   int
}

// Request is one question to a model. Its callbacks may be nil, and run on the goroutine that called Chat.
type Request struct {
	// Model is an alias, or the name of another model at [llm]'s address. Empty is [llm].
	Model   string
	System  string
	History *History
	// Tools comes from EncodeTools, and must not be changed afterwards.
	Tools json.RawMessage
	// Live means that a person is waiting, so the request goes ahead of the others.
	Live bool
	// NoRetry sets retry_count aside. A short Retry-After and the fallbacks still apply.
	NoRetry bool
	// Ready is waited for at the last moment. If it fails, nothing is sent, and Chat returns its error.
	Ready func() error

	// OnText and OnReasoning get the reply as it comes; in one piece if it is not streamed.
	OnText, OnReasoning func(string)
	// OnNotice gets a sentence for the user about a wait, a fallback or a cut prompt.
	OnNotice func(string)
	// OnDiscard means that the text and reasoning so far were of a reply that failed. Another may follow.
	OnDiscard func()
}

func (r *Request) notify(format string, args ...any) {
	if r.OnNotice != nil {
		r.OnNotice(fmt.Sprintf(format, args...))
	}
}

// New returns a client for [llm] and [models]. It connects to nothing until asked.
func New(main config.Model, aliases map[string]config.Model) *Client {
	return &Client{main: main, aliases: aliases, http: newHTTPClient(), endpoints: map[string]*endpoint{}, slots: map[server]*slots{}}
}

// Close drops the connections that are kept for the next request.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Settings returns the settings of a value of Request.Model. It fails for text that cannot be a model's name.
func (c *Client) Settings(alias string) (config.Model, error) {
	if model, ok := c.aliases[alias]; ok {
		return model, nil
	}
	if strings.ContainsFunc(alias, unicode.IsControl) || strings.TrimSpace(alias) != alias {
		return config.Model{}, fmt.Errorf("%q is neither a model's name nor one of the aliases %q", alias, slices.Sorted(maps.Keys(c.aliases)))
	}
	model := c.main
	if alias != "" {
		model.Model = alias
	}
	return model, nil
}

// Chat returns the model's reply, and leaves it to the caller to append it to the history. On failure there is no
// partial reply; the error names the address and the remedy, and may match ErrUnavailable, ErrOverflow or ctx's error.
func (c *Client) Chat(ctx context.Context, req Request) (Reply, error) {
	chain, err := c.chain(req.Model)
	if err != nil {
		return Reply{}, err
	}
	if req.History == nil {
		req.History = &History{}
	}
	return c.askChain(ctx, chain, &req)
}

// chain returns a model and then its fallbacks. Aliases inherit the list, so it may name the model itself.
func (c *Client) chain(alias string) ([]*endpoint, error) {
	first, err := c.endpoint(alias)
	if err != nil {
		return nil, err
	}
	chain := []*endpoint{first}
	for _, name := range first.Fallback {
		next, err := c.endpoint(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(chain, next) {
			chain = append(chain, next)
		}
	}
	return chain, nil
}

func (c *Client) endpoint(alias string) (*endpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.endpoints[alias]; e != nil {
		return e, nil
	}
	model, err := c.Settings(alias)
	if err != nil {
		return nil, err
	}
	key := server{strings.TrimRight(model.BaseURL, "/"), max(1, model.MaxParallel)}
	if c.slots[key] == nil {
		c.slots[key] = &slots{free: key.limit}
	}
	e, err := newEndpoint(model, c.slots[key])
	c.endpoints[alias] = e
	return e, err
}

// askOnce makes one request.
func (c *Client) askOnce(ctx context.Context, e *endpoint, req *Request) (Reply, error) {
	body, estimate, err := e.body(req)
	if err != nil {
		return Reply{}, err
	}
	if err := e.slots.acquire(ctx, req.Live); err != nil {
		return Reply{}, err
	}
	defer e.slots.release()
	x := exchange{http: c.http, endpoint: e, body: body, ready: req.Ready, reply: newReplyBuilder(req.OnText, req.OnReasoning)}
	reply, failed := x.run(ctx)
	if failed == nil {
		req.History.giveUniqueIDs(reply.Message.ToolCalls)
		settleUsage(&reply, estimate, e, req)
		return reply, nil
	}
	if err := cmp.Or(x.unready, ctx.Err()); err != nil {
		return Reply{}, err
	}
	if x.reply.text.Len()+x.reply.reasoning.Len() > 0 && req.OnDiscard != nil {
		req.OnDiscard()
	}
	return Reply{}, failed
}

// settleUsage fills in the counts that the provider left out, and warns if they show that it cut the prompt.
func settleUsage(reply *Reply, estimate int, e *endpoint, req *Request) {
	const smallestContext = 2048 // Ollama's
	usage := &reply.Usage
	if usage.PromptTokens <= 0 {
		usage.PromptTokens = estimate
	}
	if usage.CompletionTokens <= 0 {
		usage.CompletionTokens = reply.Message.tokens() + EstimateTokens(reply.Message.Reasoning)
	}
	reply.promptCut = estimate > 2*smallestContext && usage.PromptTokens < estimate/2
	if reply.promptCut && req.OnNotice != nil && req.History.firstCut() {
		req.notify("The model %s read only %d of about %d tokens, so its server may be cutting the conversation. "+
			"Give it a larger context (for Ollama: OLLAMA_CONTEXT_LENGTH), or lower auto_compact_threshold.", e.label, usage.PromptTokens, estimate)
	}
}
