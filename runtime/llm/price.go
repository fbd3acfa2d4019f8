package llm

import (
	"cmp"
	"strings"
	"time"
)

// Price is what a model costs, in dollars a million tokens.
type Price struct{ Input, Output, CachedInput, CacheWrite float64 }

// listedPrice is a row of the table. A prompt of more than longAbove tokens, if that is set, costs long for all of it.
type listedPrice struct {
	Price
	longAbove int
	long      Price
}

// Price returns what a value of Request.Model costs for a prompt of ordinary length, if that is known.
func (c *Client) Price(alias string) (price Price, known bool) {
	e, err := c.endpoint(alias)
	if err != nil {
		return Price{}, false
	}
	return e.price(0)
}

func (e *endpoint) price(promptTokens int) (Price, bool) {
	if own := e.Price; own.Input != nil && own.Output != nil {
		return Price{*own.Input, *own.Output, *cmp.Or(own.CachedInput, own.Input), *cmp.Or(own.CacheWrite, own.Input)}, true
	}
	listed, known := listPrices()[listName(e.Model.Model)]
	if listed.longAbove > 0 && promptTokens > listed.longAbove {
		return listed.long, true
	}
	return listed.Price, known
}

// setCost prices one request. OpenRouter names its own cost in dollars; another server's might be in any unit.
func (e *endpoint) setCost(usage *Usage) {
	if e.host == "openrouter.ai" && usage.Cost > 0 && e.Price.Input == nil {
		return
	}
	price, known := e.price(usage.PromptTokens)
	if !known {
		usage.Unpriced = 1
	}
	uncached := usage.PromptTokens - usage.CachedTokens - usage.CacheWriteTokens
	usage.Cost = (float64(uncached)*price.Input + float64(usage.CachedTokens)*price.CachedInput +
		float64(usage.CacheWriteTokens)*price.CacheWrite + float64(usage.CompletionTokens)*price.Output) / 1e6
}

// listName is a model's name in the table: without a gateway's prefix or a snapshot's date, and with - for a dot.
// Nothing else is dropped, since a model whose name only begins like another's may cost ten times as much.
func listName(model string) string {
	name := strings.ReplaceAll(strings.ToLower(model), ".", "-")
	for _, prefix := range []string{"anthropic/", "openai/", "google/", "models/"} {
		name = strings.TrimPrefix(name, prefix)
	}
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		if cut := len(name) - len(layout); cut > 0 {
			if _, err := time.Parse(layout, name[cut:]); err == nil {
				return name[:cut]
			}
		}
	}
	return strings.TrimSuffix(name, "-latest")
}
