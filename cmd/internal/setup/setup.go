// Package setup asks the person at a terminal for a model, tries it, and writes it into the config.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mcp-agent/cmd/internal/doctor"
	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/llm"
)

// provider is a line of the menu. Its key is kept in the variable, and one without a variable takes none.
type provider struct{ name, address, variable, api string }

var providers = []provider{
	{name: "Ollama, on this machine", address: config.DefaultModel().BaseURL},
	{name: "Anthropic", address: "https://api.anthropic.com/v1", variable: "ANTHROPIC_API_KEY", api: config.APIAnthropic},
	{name: "OpenAI", address: "https://api.openai.com/v1", variable: "OPENAI_API_KEY"},
	{name: "DeepSeek", address: "https://api.deepseek.com/v1", variable: "DEEPSEEK_API_KEY"},
	{name: "OpenRouter", address: "https://openrouter.ai/api/v1", variable: "OPENROUTER_API_KEY"},
	{name: "Another server with OpenAI's API", variable: "MODEL_API_KEY"},
}

const (
	// listedModels is how many fit on a screen.
	listedModels = 20
	listPatience = 20 * time.Second
)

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
		variable, key := d.askKey(p, model.BaseURL)
		model.APIKey = key
		if model.Model = d.askModel(model); model.Model != "" && d.try(model) {
			return true, d.save(model, variable)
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
		address := strings.TrimRight(cmp.Or(d.ask(question), usual), "/")
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https") {
			return address
		}
		d.say("An address begins with http:// or https://.")
	}
	return ""
}

// askKey returns a key, or "", and the variable that is to hold it. A key that is already set is offered only for
// its provider's own address.
func (d *dialog) askKey(p provider, address string) (variable, key string) {
	if p.variable == "" {
		return "", ""
	}
	known, question := "", "API key (not shown), or Enter for none"
	if address == p.address || p.address == "" {
		known = strings.TrimSpace(d.config.Variable(p.variable))
	}
	if known != "" {
		question = "API key (not shown), or Enter for the one in " + p.variable
	}
	for {
		key = cmp.Or(strings.Trim(d.askSecret(question), `"'`), known)
		if !strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
			break
		}
		d.say("That has a space or a character that no key has. Paste the key alone.")
	}
	if len(key) >= 8 { // a shorter one is a stand-in, and would blank ordinary words
		logs.Hide([]string{key})
	}
	// The environment wins over the .env, and another key in the .env is not ours to replace.
	variable = p.variable
	for number := 2; ; number++ {
		if _, inShell := os.LookupEnv(variable); d.config.Variable(variable) == key || d.config.Variable(variable) == "" && !inShell || key == "" {
			return variable, key
		}
		variable = fmt.Sprint(p.variable, "_", number)
	}
}

// askModel returns "" if the person would rather begin again.
func (d *dialog) askModel(model config.Model) string {
	if d.err != nil {
		return ""
	}
	client := llm.New(model, nil)
	defer client.Close()
	ctx, cancel := context.WithTimeout(d.ctx, listPatience)
	defer cancel()
	names, err := client.ListModels(ctx, "")
	if len(names) == 0 {
		d.say("%v", cmp.Or(err, errors.New("the server has no models; with Ollama, run `ollama pull "+model.Model+"`")))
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

func (d *dialog) save(model config.Model, variable string) error {
	keys := map[string]any{"base_url": model.BaseURL, "model": model.Model}
	if model.API != "" {
		keys["api"] = model.API
	}
	if model.APIKey != "" {
		keys["api_key"] = "${" + variable + "}"
		if err := errors.Join(keepOutOfGit(d.config.Dir), config.SaveVariable(d.config.EnvFile(), variable, model.APIKey)); err != nil {
			return err
		}
		d.say("The key is in %s, which only you can read.", d.config.EnvFile())
	}
	for name, chosen := range map[string]string{"MCP_AGENT_BASE_URL": model.BaseURL, "MCP_AGENT_API_KEY": model.APIKey, "MCP_AGENT_MODEL": model.Model} {
		if value := d.config.Variable(name); value != "" && strings.TrimRight(value, "/") != chosen {
			d.say("warning: %s is set, and overrides your choice until you unset it.", name)
		}
	}
	return d.config.FileToEdit().SetKeys([]string{"llm"}, keys)
}

// keepOutOfGit adds the .env to the folder's .gitignore.
func keepOutOfGit(dir string) error {
	path := filepath.Join(dir, ".gitignore")
	text, _ := os.ReadFile(path) // there may be none
	if slices.Contains(strings.Fields(string(text)), config.EnvFileName) {
		return nil
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return config.WriteFile(path, append(text, config.EnvFileName+"\n"...))
}
