package llm

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
)

// Client asks the configured models. It is safe for concurrent use.
type Client struct {
	http *http.Client

	mu        sync.Mutex
	models    models
	endpoints map[string]*endpoint
	slots     map[server]*slots
}

// models are [llm] and [models].
type models struct {
	main    config.Model
	aliases map[string]config.Model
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
	Tools   *Tools
	// Session is any name that the requests of one conversation share. Providers get its hash, to find their cache by.
	Session string
	// OneOff means that no later request will begin as this one does, so nothing is paid for writing it to a cache.
	OneOff bool
	// Live means that a person is waiting, so the request goes ahead of the others.
	Live bool
	// NoRetry sets retry_count aside. A short Retry-After and the fallbacks still apply.
	NoRetry bool

	// Admit runs before each request, retries and fallbacks included. If it fails, so does Chat, with that error.
	Admit func(context.Context) error
	// OnText and OnReasoning get the reply as it comes; in one piece if it is not streamed.
	OnText, OnReasoning func(string)
	// OnNotice gets a sentence for the user about a wait, a fallback or a cut prompt.
	OnNotice func(string)
	// Language is that of those sentences.
	Language i18n.Language
	// OnDiscard means that the text and reasoning so far are void. Another reply, or a corrected one, may follow.
	OnDiscard func()
	// OnUsage gets what each billed request took, failed ones too, and the name of the model that was asked.
	OnUsage func(model string, usage Usage)
}

func (r *Request) notify(text string) {
	if r.OnNotice != nil {
		r.OnNotice(text)
	}
}

// New returns a client for [llm] and [models]. It connects to nothing until asked.
func New(main config.Model, aliases map[string]config.Model) *Client {
	return &Client{models: models{main, aliases}, http: newHTTPClient(), endpoints: map[string]*endpoint{}, slots: map[server]*slots{}}
}

// Configure replaces the models. A Chat that is under way ends on the old ones. A model whose settings stay the same
// keeps what has been learnt of its server.
func (c *Client) Configure(main config.Model, aliases map[string]config.Model) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.models
	c.models = models{main, aliases}
	maps.DeleteFunc(c.endpoints, func(alias string, _ *endpoint) bool {
		before, _ := old.settings(alias)
		after, err := c.models.settings(alias)
		return err != nil || !reflect.DeepEqual(before, after)
	})
}

// Close drops the connections that are kept for the next request.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Settings returns the settings of a value of Request.Model. It fails for text that cannot be a model's name.
func (c *Client) Settings(alias string) (config.Model, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.models.settings(alias)
}

func (m *models) settings(alias string) (config.Model, error) {
	if model, ok := m.aliases[alias]; ok {
		return model, nil
	}
	if strings.ContainsFunc(alias, unicode.IsControl) || strings.TrimSpace(alias) != alias {
		return config.Model{}, fmt.Errorf("%q is neither a model's name nor one of the aliases %q", alias, slices.Sorted(maps.Keys(m.aliases)))
	}
	model := m.main
	if alias != "" && alias != model.Model {
		model.Model, model.Price = alias, config.Price{}
	}
	return model, nil
}

// Chat returns the model's reply, and leaves it to the caller to append it to the history. On failure the reply
// has only Usage and Partial. The error names the address and the remedy, and may match one of this package's or ctx's.
func (c *Client) Chat(ctx context.Context, req Request) (Reply, error) {
	chain, err := c.chain(req.Model)
	if err != nil {
		return Reply{}, err
	}
	if req.History == nil {
		req.History = &History{}
	}
	call := call{http: c.http, req: &req}
	reply, err := call.askChain(ctx, chain)
	if reply.Usage = call.usage; err != nil {
		reply.Partial = call.partial
	}
	return reply, err
}

// chain returns a model and then its fallbacks. Aliases inherit the list, so it may name the model itself.
func (c *Client) chain(alias string) ([]*endpoint, error) {
	c.mu.Lock() // throughout, so that all are of one config
	defer c.mu.Unlock()
	first, err := c.endpointLocked(alias)
	if err != nil {
		return nil, err
	}
	chain := []*endpoint{first}
	for _, name := range first.Fallback {
		next, err := c.endpointLocked(name)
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
	return c.endpointLocked(alias)
}

func (c *Client) endpointLocked(alias string) (*endpoint, error) {
	if e := c.endpoints[alias]; e != nil {
		return e, nil
	}
	model, err := c.models.settings(alias)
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
