package harness

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// PricedModel is the model whose list prices are on the bill, in dollars a million tokens.
const (
	PricedModel = "claude-sonnet-5"

	inputPrice, outputPrice = 2.0, 10.0
	readPrice, writePrice   = 0.1 * inputPrice, 1.25 * inputPrice
)

// Anthropic's rules for its cache.
const (
	shortestCached = 1024 // tokens
	lookBack       = 20   // blocks
	cacheLifetime  = 5 * time.Minute
)

// A Bill is what the model's replies have cost. Cached and Written tokens are part of Input.
type Bill struct {
	Calls, Input, Cached, Written, Output int
	Dollars                               float64
}

// Bill returns the bill so far. A model on chat completions keeps one only after Imitate.
func (m *Model) Bill() Bill {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ledger.total
}

// tokens are those of one request. Each is four bytes.
type tokens struct{ uncached, read, written, output int }

func (t tokens) input() int { return t.uncached + t.read + t.written }

// A block is a unit of a prompt, at whose end a cache entry can be.
type block struct {
	gjson.Result
	marked bool
	// tokens and prefix are the count and the hash of the prompt up to its end. before is prefix where its message began.
	tokens         int
	prefix, before string
}

// promptBlocks lists a request's tools, system prompt and messages, in the order in which a cache matches them.
func promptBlocks(r Request) (blocks []block) {
	var last block
	add := func(role string, parts []gjson.Result) {
		before := last.prefix
		for _, part := range parts {
			text, _ := sjson.Delete(part.Raw, "cache_control")
			sum := sha256.Sum256([]byte(last.prefix + role + text))
			size := len(text) / 4
			if part.Get("source").Exists() || part.Get("image_url").Exists() {
				size = 1500
			}
			last = block{part, part.Get("cache_control").Exists(), last.tokens + size, hex.EncodeToString(sum[:]), before}
			blocks = append(blocks, last)
		}
	}
	add(r.Model, r.Get("tools").Array())
	add(r.Model, contentBlocks(r.Get("system")))
	add(r.Model, contentBlocks(r.Get("instructions")))
	add(r.Model, r.Get("input").Array())
	for _, message := range r.Get("messages").Array() {
		add(message.Get("role").Str+message.Get("tool_call_id").Str, append(contentBlocks(message.Get("content")), message.Get("tool_calls").Array()...))
	}
	if len(blocks) == 0 {
		blocks = append(blocks, last)
	}
	// Responses caches by itself, and a mark at the top level stands for one on the last block.
	if r.API == "responses" || r.Get("cache_control").Exists() {
		blocks[len(blocks)-1].marked = true
	}
	return blocks
}

// ledger prices requests by Anthropic's cache rules, which gateways such as OpenRouter apply to chat completions too.
type ledger struct {
	lastUse map[string]time.Time // by the hash of a prefix
	total   Bill
}

func (l *ledger) bill(blocks []block, reply Reply) (t tokens) {
	if l.lastUse == nil {
		l.lastUse = map[string]time.Time{}
	}
	var used []string
	stored := 0
	for i, mark := range blocks {
		if !mark.marked || mark.tokens < shortestCached {
			continue
		}
		stored, used = mark.tokens, append(used, mark.prefix)
		for _, earlier := range blocks[max(0, i-lookBack) : i+1] {
			if time.Since(l.lastUse[earlier.prefix]) < cacheLifetime {
				t.read, used = max(t.read, earlier.tokens), append(used, earlier.prefix)
			}
		}
	}
	for _, prefix := range used {
		l.lastUse[prefix] = time.Now()
	}
	t.written, t.uncached = stored-t.read, blocks[len(blocks)-1].tokens-stored
	size := len(reply.Text) + len(reply.Reasoning)
	for _, call := range reply.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	t.output = size/4 + 1

	l.total.Calls++
	l.total.Input += t.input()
	l.total.Cached += t.read
	l.total.Written += t.written
	l.total.Output += t.output
	l.total.Dollars += (float64(t.uncached)*inputPrice + float64(t.read)*readPrice + float64(t.written)*writePrice + float64(t.output)*outputPrice) / 1e6
	return t
}
