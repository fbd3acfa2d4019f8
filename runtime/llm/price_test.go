package llm_test

import (
	"fmt"
	"testing"

	"mcp-agent/runtime/config"
)

func TestCosts(t *testing.T) {
	const (
		openAI   = `"prompt_tokens":100000,"completion_tokens":1000,"prompt_tokens_details":{"cached_tokens":60000,"cache_write_tokens":30000}`
		deepSeek = `"prompt_tokens":100000,"completion_tokens":1000,"prompt_cache_hit_tokens":60000`
		unknown  = "unknown"
	)
	own := config.Price{Input: new(1.0), Output: new(4.0), CachedInput: new(0.5)}
	for _, test := range []struct {
		model string
		price config.Price
		usage string
		want  string
	}{
		{model: "claude-haiku-4-5", usage: openAI, want: "0.058500"},
		{model: "claude-haiku-4-5-20251001", usage: openAI, want: "0.058500"},
		{model: "anthropic/claude-haiku-4.5", usage: openAI, want: "0.058500"},
		{model: "gpt-5-2025-08-07", usage: deepSeek, want: "0.067500"},
		{model: "gpt-6-sol", usage: `"prompt_tokens":300000,"completion_tokens":1000`, want: "1.215000"}, // a long prompt's price
		{model: "gemini-3.5-flash", usage: `"prompt_tokens":1000,"completion_tokens":10,"total_tokens":2000`, want: "0.010500"},
		{model: "gpt-5", price: own, usage: openAI, want: "0.074000"},
		{model: "local", price: config.Price{Input: new(0.0), Output: new(0.0)}, usage: openAI, want: "0.000000"},
		{model: "qwen3.5", usage: openAI + `,"cost":7`, want: unknown},
		{model: "gpt-5-ultra", usage: openAI, want: unknown},
		{model: "claude-haiku-4-5-1", usage: openAI, want: unknown},
	} {
		p := newProvider(t, respond(200, `{"choices":[{"message":{"content":"Hi"}}],"usage":{`+test.usage+`}}`))
		client := p.client(func(m *config.Model) { m.Model, m.Price = test.model, test.price })
		usage := mustChat(t, client, hello()).Usage
		got := fmt.Sprintf("%.6f", usage.Cost)
		if _, known := client.Price(""); !known && usage.Unpriced == 1 && usage.Cost == 0 {
			got = unknown
		}
		equal(t, test.model+" "+got, test.model+" "+test.want)
		_, known := client.Price("another-model")
		equal(t, known, false)
	}
}
