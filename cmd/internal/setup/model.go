package setup

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcp-agent/cmd/internal/logs"
	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
)

// provider is a line of the menu. Its key is kept in the variable, and one without a variable takes none.
type provider struct{ name, address, variable, api string }

const anyKeyVariable = "MODEL_API_KEY"

var providers = []provider{
	{name: "Ollama, on this machine", address: config.DefaultModel().BaseURL},
	{name: "Anthropic", address: "https://api.anthropic.com/v1", variable: "ANTHROPIC_API_KEY", api: config.APIAnthropic},
	{name: "OpenAI", address: "https://api.openai.com/v1", variable: "OPENAI_API_KEY"},
	{name: "DeepSeek", address: "https://api.deepseek.com/v1", variable: "DEEPSEEK_API_KEY"},
	{name: "OpenRouter", address: "https://openrouter.ai/api/v1", variable: "OPENROUTER_API_KEY"},
	{name: "Another server with OpenAI's API", variable: anyKeyVariable},
}

const listPatience = 20 * time.Second

func cleanAddress(typed string) (string, error) {
	address := strings.TrimRight(strings.TrimSpace(typed), "/")
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", i18n.Errorf("an address begins with http:// or https://")
	}
	return address, nil
}

// cleanKey also keeps the key out of the logs from now on.
func cleanKey(typed string) (string, error) {
	key := strings.Trim(strings.TrimSpace(typed), `"'`)
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		return "", i18n.Errorf("the key has a space or a character that no key has: paste the key alone")
	}
	if len(key) >= 8 { // a shorter one is a stand-in, and would blank ordinary words
		logs.Hide([]string{key})
	}
	return key, nil
}

// listModels fails if the server has none.
func listModels(ctx context.Context, model config.Model) ([]string, error) {
	model.Fallback = nil
	client := llm.New(model, nil)
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	names, err := client.ListModels(ctx, "")
	if len(names) == 0 {
		return nil, cmp.Or(err, i18n.Errorf("the server has no models; with Ollama, run `ollama pull %s`", config.DefaultModel().Model))
	}
	return names, nil
}

// modelOf returns the model of an alias, or with "" the main one. A new alias starts from the main one.
func modelOf(cfg *config.Config, alias string) config.Model {
	if model, ok := cfg.Models[alias]; ok {
		return model
	}
	return cfg.LLM
}

// writeModel saves a model under [models.ALIAS], or with no alias under [llm]. A new key goes into the .env.
// What belongs to the old server or the old model does not stay for the new.
func writeModel(cfg *config.Config, alias string, model config.Model, p provider) error {
	file, table, old := cfg.FileToEdit(), []string{"llm"}, modelOf(cfg, alias)
	if alias != "" {
		table = []string{"models", alias}
	}
	written, err := file.Written()
	if err != nil {
		return err
	}
	if main := written.Table("llm"); alias == "" { // variables may override what is written
		old.BaseURL = cmp.Or(strings.TrimRight(cfg.Expand(main.Text("base_url")), "/"), config.DefaultModel().BaseURL)
		old.APIKey, old.Model = cfg.Expand(main.Text("api_key")), cfg.Expand(main.Text("model"))
	}
	keys := map[string]any{"model": model.Model}
	moves := model.BaseURL != old.BaseURL
	if moves {
		keys["base_url"] = model.BaseURL
		keys["api"], keys["api_key"], keys["headers"], keys["extra_body"] = nil, nil, nil, nil
	}
	if moves || model.Model != old.Model {
		keys["price"] = nil
	}
	if model.API != "" {
		keys["api"] = model.API
	}
	if written["llm"] == nil && alias == "" {
		keys["stream"] = true
	}
	if model.APIKey != "" && (moves || model.APIKey != old.APIKey) {
		if keys["api_key"], err = cfg.SaveSecret(cmp.Or(p.variable, anyKeyVariable), model.APIKey); err != nil {
			return err
		}
	}
	if moves && alias == "" {
		if err := detachHeirs(cfg, written); err != nil {
			return err
		}
	}
	return file.SetKeys(table, keys)
}

// detachHeirs writes the main model's server into the sections that inherit it, so that they stay there when it moves.
func detachHeirs(cfg *config.Config, written config.Written) error {
	main := config.Written{"base_url": cfg.LLM.BaseURL}
	maps.Copy(main, written.Table("llm"))
	detach := func(model config.Model, table []string, inherited ...string) error {
		keys := map[string]any{}
		for _, key := range inherited {
			if model.BaseURL == cfg.LLM.BaseURL && written.Table(table...)[key] == nil && main[key] != nil {
				keys[key] = main[key]
			}
		}
		return cfg.FileToEdit().SetKeys(table, keys)
	}
	for alias, model := range cfg.Models {
		if err := detach(model, []string{"models", alias}, "base_url", "api_key", "api", "headers", "model"); err != nil {
			return err
		}
	}
	if cfg.Transcription == nil {
		return nil
	}
	return detach(*cfg.Transcription, []string{"transcription"}, "base_url", "api_key")
}

// overrides names the variables that would set aside a choice of the main model.
func overrides(cfg *config.Config, model config.Model) (warnings []string) {
	for name, chosen := range map[string]string{"MCP_AGENT_BASE_URL": model.BaseURL, "MCP_AGENT_API_KEY": model.APIKey, "MCP_AGENT_MODEL": model.Model} {
		if value := cfg.Variable(name); value != "" && strings.TrimRight(value, "/") != chosen {
			warnings = append(warnings, name+" is set, and overrides your choice until you unset it.")
		}
	}
	slices.Sort(warnings)
	return warnings
}
