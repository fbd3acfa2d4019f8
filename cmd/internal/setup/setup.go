// Package setup has the owner choose a model, at a terminal or on a page. It tries it, and writes it into the config.
package setup

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"mcp-agent/cmd/internal/doctor"
	"mcp-agent/runtime/config"
)

// listedModels is how many fit on a screen.
const listedModels = 20

// ConnectModel asks until a model has answered or the person gives up, and reports which. Only a model that has
// answered is written: into [llm], with its key in the .env.
func ConnectModel(ctx context.Context, cfg *config.Config) (connected bool, err error) {
	d := &dialog{ctx: ctx, config: cfg}
	for {
		p, chosen := d.askProvider()
		if !chosen {
			return false, d.err
		}
		model := config.DefaultModel()
		model.Stream, model.API = true, p.api
		model.BaseURL = d.askAddress(p)
		model.APIKey = d.askKey(p, model.BaseURL)
		if model.Model = d.askModel(model); model.Model != "" && d.try(model) {
			return true, d.save(model, p)
		}
	}
}

func (d *dialog) askProvider() (_ provider, chosen bool) {
	d.say("\nWhich provider has your model?")
	for i, p := range providers {
		d.say("  %d  %s", i+1, p.name)
	}
	for {
		answer := d.ask("Number, or Enter to connect one later")
		if answer == "" {
			return provider{}, false
		}
		for i, p := range providers {
			if answer == strconv.Itoa(i+1) || len(answer) > 2 && strings.HasPrefix(strings.ToLower(p.name), strings.ToLower(answer)) {
				return p, true
			}
		}
		d.say("Type a number from 1 to %d.", len(providers))
	}
}

func (d *dialog) askAddress(p provider) string {
	usual, question := cmp.Or(d.config.Variable("MCP_AGENT_BASE_URL"), p.address), "Address, such as http://127.0.0.1:8080/v1"
	if usual != "" {
		question = "Address [" + usual + "]"
	}
	for d.err == nil {
		address, err := cleanAddress(cmp.Or(d.ask(question), usual))
		if err == nil {
			return address
		}
		d.say("An address begins with http:// or https://.")
	}
	return ""
}

// askKey returns a key, or "". A key that is already set is offered only for its provider's own address.
func (d *dialog) askKey(p provider, address string) string {
	if p.variable == "" {
		return ""
	}
	known, question := "", "API key (not shown), or Enter for none"
	if address == p.address || p.address == "" {
		known = strings.TrimSpace(d.config.Variable(p.variable))
	}
	if known != "" {
		question = "API key (not shown), or Enter for the one in " + p.variable
	}
	for {
		key, err := cleanKey(cmp.Or(d.askSecret(question), known))
		if err == nil {
			return key
		}
		d.say("That has a space or a character that no key has. Paste the key alone.")
	}
}

// askModel returns "" if the person would rather begin again.
func (d *dialog) askModel(model config.Model) string {
	if d.err != nil {
		return ""
	}
	names, err := listModels(d.ctx, model)
	if err != nil {
		d.say("%v", err)
		return d.ask("A model's name to try anyway, or Enter to begin again")
	}
	for shown := names; ; {
		d.say("Choose a model that can call tools:")
		for i, name := range shown[:min(len(shown), listedModels)] {
			d.say("  %2d  %s", i+1, name)
		}
		if len(shown) > listedModels {
			d.say("  and %d more: type a part of a name to find them", len(shown)-listedModels)
		}
		answer := cmp.Or(d.ask("Number or name [1]"), "1")
		if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= min(len(shown), listedModels) {
			return shown[number-1]
		}
		shown = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(strings.ToLower(name), strings.ToLower(answer)) })
		if len(shown) == 0 || slices.Contains(names, answer) { // a server may have more than it lists
			return answer
		}
	}
}

func (d *dialog) try(model config.Model) (answered bool) {
	if d.err != nil {
		return false
	}
	d.say("Trying %s…", model.Model)
	finding := doctor.TryModel(d.ctx, model)
	d.say("%s", finding.Detail)
	return finding.Status != doctor.Failing
}

func (d *dialog) save(model config.Model, p provider) error {
	if err := writeModel(d.config, "", model, p); err != nil {
		return err
	}
	if model.APIKey != "" {
		d.say("The key is in %s, which only you can read.", d.config.EnvFile())
	}
	for _, warning := range overrides(d.config, model) {
		d.say("warning: %s", warning)
	}
	return nil
}
