package config

import (
	"maps"
	"strings"
)

// overrideModel points keys of [llm] at the variables that override them, so that they are checked like any value.
func (d *decoder) overrideModel(raw any) map[string]any {
	table := map[string]any{}
	maps.Copy(table, d.table(raw, keyPath{"llm"}))
	for _, key := range []string{"base_url", "api_key", "model"} {
		name := "MCP_AGENT_" + strings.ToUpper(key)
		if value, _ := d.envFile.lookup(name); value != "" {
			table[key] = "${" + name + "}"
		}
	}
	if address, _ := d.envFile.lookup("MCP_AGENT_BASE_URL"); address != "" && !isURL(address, "http", "https") && d.err == nil {
		d.err = &Error{Message: "MCP_AGENT_BASE_URL must begin with http:// or https://"}
	}
	return table
}

func (c *Config) readModels(d *decoder, main, aliases any) {
	c.LLM = d.model(c.LLM, main, keyPath{"llm"})
	inherited := c.Models
	c.Models = map[string]Model{}
	maps.Copy(c.Models, inherited)
	tables := d.table(aliases, keyPath{"models"})
	for _, alias := range sortedKeys(tables) {
		c.Models[alias] = d.model(c.LLM, tables[alias], keyPath{"models", alias})
	}
	c.checkFallback(d, c.LLM, keyPath{"llm", "fallback"})
	for _, alias := range sortedKeys(tables) {
		c.checkFallback(d, c.Models[alias], keyPath{"models", alias, "fallback"})
	}
}

// readTranscription takes from [llm] the address, and with it the key, unless the section has its own.
func (c *Config) readTranscription(d *decoder, raw any) {
	if raw == nil {
		return
	}
	at, parent := keyPath{"transcription"}, c.LLM
	parent.Model = "whisper-1"
	c.Transcription = new(d.model(parent, d.table(raw, at, "base_url", "api_key", "model"), at))
}

func (c *Config) checkFallback(d *decoder, model Model, at keyPath) {
	for _, alias := range model.Fallback {
		_, ok := c.Models[alias]
		d.check(ok, at, "names %q, but there is no [%s] section", alias, keyPath{"models", alias})
	}
}

// model reads settings over those of parent, whose credentials and API never go to another address, nor its price to
// another model.
func (d *decoder) model(parent Model, raw any, at keyPath) Model {
	model := parent
	table := d.table(raw, at)
	model.Price = Price{}
	d.fill(&model, table, at)
	model.BaseURL = strings.TrimRight(strings.TrimSpace(model.BaseURL), "/")
	if model.BaseURL != parent.BaseURL && table["api_key"] == nil {
		model.APIKey = ""
	}
	if model.BaseURL != parent.BaseURL && table["headers"] == nil {
		model.Headers = nil
	}
	if model.BaseURL != parent.BaseURL && table["api"] == nil {
		model.API = ""
	}
	if model.BaseURL == parent.BaseURL && model.Model == parent.Model && table["price"] == nil {
		model.Price = parent.Price
	}
	if model.APIKey = strings.TrimSpace(model.APIKey); model.APIKey == "-" {
		model.APIKey = ""
	}
	if table["base_url"] != nil {
		d.check(isURL(model.BaseURL, "http", "https"), at.key("base_url"), "must begin with http:// or https://")
	}
	d.check(fitsHeader(model.APIKey), at.key("api_key"), "cannot hold a line break or a control character")
	d.check(model.Model != "", at.key("model"), "cannot be empty")
	d.checkHeaders(model.Headers, at.key("headers"))
	if model.API != "" {
		d.checkChoice(model.API, at.key("api"), []string{APIChat, APIResponses, APIAnthropic})
	}
	if table["price"] != nil {
		d.checkPrice(model.Price, at.key("price"))
	}
	return model
}

func (d *decoder) checkPrice(price Price, at keyPath) {
	d.check(price.Input != nil && price.Output != nil, at, "needs input and output, in dollars a million tokens, as in { input = 2, output = 10 }")
	for _, dollars := range []*float64{price.Input, price.Output, price.CachedInput, price.CacheWrite} {
		d.check(dollars == nil || *dollars >= 0, at, "cannot be less than 0")
	}
}
