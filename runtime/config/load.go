package config

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database

	"golang.org/x/net/http/httpguts"
)

// Options are the command-line flags that say where files are. Both may be empty.
type Options struct {
	File     string
	StateDir string
}

// Load finds and reads the config. Every error is an *Error. Unset variables are left for Require to report.
func Load(options Options) (*Config, error) {
	c := defaults()
	if err := c.findFiles(options); err != nil {
		return nil, &Error{Message: err.Error()}
	}
	src, err := readSource(c.File)
	if err != nil {
		return nil, err
	}
	if err := c.apply(src, true); err != nil {
		return nil, err
	}
	return c, nil
}

// Derive reads a subagent's config, which inherits from c whatever it leaves out, but for the name, the description
// and the prompt. Its paths are relative to its own folder.
func (c *Config) Derive(file string) (*Config, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	src, err := readSource(file)
	if err != nil {
		return nil, err
	}
	child := *c
	child.File, child.Dir, child.unset = file, filepath.Dir(file), slices.Clone(c.unset)
	child.Agent.Name, child.Agent.Description, child.Prompt = "", "", Prompt{}
	if err := child.apply(src, false); err != nil {
		return nil, err
	}
	return &child, nil
}

func readSource(file string) (*source, error) {
	if file == "" {
		return &source{}, nil
	}
	text, err := ReadText(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &Error{File: file, Message: "there is no such config file: check the path, or write one with `mcp-agent init`"}
	}
	if err != nil {
		return nil, &Error{Message: "cannot read the config: " + err.Error()}
	}
	return &source{file, text}, nil
}

// apply lays the source over c.
func (c *Config) apply(src *source, withOverrides bool) error {
	tree, err := src.parse()
	if err != nil {
		return err
	}
	d := &decoder{source: src, unset: c.unset}
	d.table(tree, nil, Sections...)
	c.readAgent(d, tree["agent"])
	if withOverrides {
		tree["llm"] = d.overrideModel(tree["llm"])
	}
	c.readModels(d, tree["llm"], tree["models"])
	d.fill(&c.Prompt, tree["prompt"], keyPath{"prompt"})
	d.fill(&c.Policy, tree["policy"], keyPath{"policy"})
	c.Prompt.File, c.Policy.File = c.inDir(c.Prompt.File), c.inDir(c.Policy.File)
	d.fill(&c.Approval, tree["approval"], keyPath{"approval"})
	d.checkChoice(c.Approval.Mode, keyPath{"approval", "mode"}, ApprovalModes)
	c.readTerminals(d, tree["terminals"])
	c.readServers(d, d.table(tree["mcp"], keyPath{"mcp"}, "servers")["servers"])
	c.readPlugins(d, tree["plugins"])
	if d.err != nil {
		return d.err
	}
	c.unset = d.unset
	return c.Require("agent") // every command uses it
}

func (c *Config) readAgent(d *decoder, raw any) {
	d.fill(&c.Agent, raw, keyPath{"agent"})
	if zone := c.Agent.Timezone; zone != "" && !strings.EqualFold(zone, "local") {
		var err error
		c.Agent.Location, err = time.LoadLocation(zone)
		d.check(err == nil, keyPath{"agent", "timezone"}, `cannot be %q: use a name such as "Asia/Shanghai" or "UTC"`, zone)
	}
}

// overrideModel points keys of [llm] at the variables that override them, so that they are checked like any value.
func (d *decoder) overrideModel(raw any) map[string]any {
	table := map[string]any{}
	maps.Copy(table, d.table(raw, keyPath{"llm"}))
	for _, key := range []string{"base_url", "api_key", "model"} {
		if name := "MCP_AGENT_" + strings.ToUpper(key); os.Getenv(name) != "" {
			table[key] = "${" + name + "}"
		}
	}
	if address := os.Getenv("MCP_AGENT_BASE_URL"); address != "" && !isURL(address, "http", "https") && d.err == nil {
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

func (c *Config) checkFallback(d *decoder, model Model, at keyPath) {
	for _, alias := range model.Fallback {
		_, ok := c.Models[alias]
		d.check(ok, at, "names %q, but there is no [%s] section", alias, keyPath{"models", alias})
	}
}

// model reads settings over those of parent, whose credentials never go to another address.
func (d *decoder) model(parent Model, raw any, at keyPath) Model {
	model := parent
	table := d.table(raw, at)
	d.fill(&model, table, at)
	model.BaseURL = strings.TrimRight(strings.TrimSpace(model.BaseURL), "/")
	if model.BaseURL != parent.BaseURL && table["api_key"] == nil {
		model.APIKey = ""
	}
	if model.BaseURL != parent.BaseURL && table["headers"] == nil {
		model.Headers = nil
	}
	if model.APIKey = strings.TrimSpace(model.APIKey); model.APIKey == "-" {
		model.APIKey = ""
	}
	if table["base_url"] != nil {
		d.check(isURL(model.BaseURL, "http", "https"), at.key("base_url"), "must begin with http:// or https://")
	}
	d.check(httpguts.ValidHeaderFieldValue(model.APIKey), at.key("api_key"), "cannot hold a line break")
	d.check(model.Model != "", at.key("model"), "cannot be empty")
	d.checkHeaders(model.Headers, at.key("headers"))
	return model
}

func (d *decoder) checkHeaders(headers map[string]string, at keyPath) {
	for _, name := range sortedKeys(headers) {
		d.check(httpguts.ValidHeaderFieldName(name), at.key(name), "is not a valid header name")
		d.check(httpguts.ValidHeaderFieldValue(headers[name]), at.key(name), "cannot hold a line break")
	}
}

func isURL(address string, schemes ...string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
}

func (c *Config) readPlugins(d *decoder, raw any) {
	inherited := c.Plugins
	c.Plugins = map[string]Plugin{}
	maps.Copy(c.Plugins, inherited)
	tables := d.table(raw, keyPath{"plugins"})
	for _, name := range sortedKeys(tables) {
		plugin, at := DefaultPlugin(), keyPath{"plugins", name}
		d.fill(&plugin, tables[name], at)
		for _, paths := range [][]string{plugin.Read, plugin.Write} {
			for i, path := range paths {
				paths[i] = c.inDir(path)
			}
		}
		plugin.SHA256 = strings.ToLower(plugin.SHA256)
		hash, err := hex.DecodeString(plugin.SHA256)
		d.check(plugin.SHA256 == "" || err == nil && len(hash) == 32, at.key("sha256"), "must be 64 hexadecimal digits")
		if !plugin.Enabled {
			d.ignoreUnset(at)
		}
		c.Plugins[name] = plugin
	}
}

// homeOfKey says where a key belongs, for one that is spelled right but stands in the wrong section.
func homeOfKey(key string) string {
	var homes []string
	for header, section := range map[string]any{
		"[agent]": Agent{}, "[llm]": Model{}, "[prompt]": Prompt{}, "[[terminals]]": Terminal{},
		"[[mcp.servers]]": Server{}, "[approval]": Approval{}, "[plugins.NAME]": Plugin{}, "[policy]": Policy{},
	} {
		if slices.Contains(keysOf(reflect.TypeOf(section)), key) {
			homes = append(homes, header)
		}
	}
	if homes == nil {
		return ""
	}
	slices.Sort(homes)
	return " (" + key + " is a key of " + strings.Join(homes, " and ") + ")"
}
