package config

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	_ "time/tzdata"
	"unicode"

	"mcp-agent/runtime/i18n"
)

// Options say where the config is, and what it may name. All may be empty.
type Options struct {
	File     string
	StateDir string
	// Channels are the chat platforms that the binary has.
	Channels []ChannelType
}

// Locate returns the defaults with File, Dir and StateDir filled in. It reads nothing, so it works with a broken config.
func Locate(options Options) (*Config, error) {
	c := defaults(options.Channels)
	if err := c.findFiles(options); err != nil {
		return nil, &Error{Message: err.Error()}
	}
	return c, nil
}

// Load finds and reads the config. Every error is an *Error. Unset variables are left for Require to report.
func Load(options Options) (*Config, error) {
	c, err := Locate(options)
	if err != nil {
		return nil, err
	}
	if err := c.read(); err != nil {
		return nil, err
	}
	return c, nil
}

// read lays the config's files over c, whose folders are known.
func (c *Config) read() error {
	c.loaded = c.Stamp()
	c.envFile = c.envFile.overlaidWith(c.EnvFile())
	src, err := readSource(c.File)
	if err != nil {
		return err
	}
	c.hasText = strings.TrimSpace(src.text) != ""
	return c.apply(src, true)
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
	child.envFile = c.envFile.overlaidWith(child.EnvFile())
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
	d := &decoder{source: src, channels: c.channels, unset: c.unset, envFile: c.envFile}
	d.table(tree, nil, Sections...)
	c.readAgent(d, tree["agent"])
	if withOverrides {
		tree["llm"] = d.overrideModel(tree["llm"])
	}
	c.readModels(d, tree["llm"], tree["models"])
	c.readTranscription(d, tree["transcription"])
	d.fill(&c.Prompt, tree["prompt"], keyPath{"prompt"})
	d.fill(&c.Policy, tree["policy"], keyPath{"policy"})
	c.Prompt.File, c.Policy.File = c.inDir(c.Prompt.File), c.inDir(c.Policy.File)
	d.fill(&c.Approval, tree["approval"], keyPath{"approval"})
	d.checkChoice(c.Approval.Mode, keyPath{"approval", "mode"}, ApprovalModes)
	c.readTerminals(d, tree["terminals"])
	c.readServers(d, d.table(tree["mcp"], keyPath{"mcp"}, "servers")["servers"])
	c.readPlugins(d, tree["plugins"])
	c.readWebhooks(d, tree["webhooks"])
	if d.err != nil {
		return d.err
	}
	c.unset, c.variables = d.unset, d.variables
	return c.Require("agent") // every command uses it
}

func (c *Config) readAgent(d *decoder, raw any) {
	d.fill(&c.Agent, raw, keyPath{"agent"})
	if zone := c.Agent.Timezone; zone != "" && !strings.EqualFold(zone, "local") {
		var err error
		c.Agent.Location, err = time.LoadLocation(zone)
		d.check(err == nil, keyPath{"agent", "timezone"}, `cannot be %q: use a name such as "Asia/Shanghai" or "UTC"`, zone)
	}
	written := c.Agent.Language
	c.Agent.Language = string(i18n.Parse(written))
	d.check(written == "" || c.Agent.Language != "", keyPath{"agent", "language"}, `cannot be %q: use "en" or "zh", or leave it out to follow each person`, written)
}

func (d *decoder) checkHeaders(headers map[string]string, at keyPath) {
	for _, name := range sortedKeys(headers) {
		odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
		d.check(name != "" && !strings.ContainsFunc(name, odd), at.key(name), "is not a valid header name")
		d.check(fitsHeader(headers[name]), at.key(name), "cannot hold a line break or a control character")
	}
}

func fitsHeader(value string) bool { return !strings.ContainsFunc(value, unicode.IsControl) }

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
		plugin.variableSecrets.addVariables(fmt.Sprint(tables[name]), d.envFile) // before fill expands them
		d.fill(&plugin, tables[name], at)
		for _, paths := range [][]string{plugin.Read, plugin.Write} {
			for i, path := range paths {
				paths[i] = c.inDir(path)
			}
		}
		if plugin.Source != "" && !strings.Contains(plugin.Source, "://") {
			plugin.Source = c.inDir(plugin.Source)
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
func (d *decoder) homeOfKey(key string) string {
	var homes []string
	for header, section := range map[string]any{
		"[agent]": Agent{}, "[llm]": Model{}, "[prompt]": Prompt{},
		"[[mcp.servers]]": Server{}, "[approval]": Approval{}, "[plugins.NAME]": Plugin{}, "[policy]": Policy{},
		"[webhooks.NAME]": Webhook{},
	} {
		if slices.Contains(keysOf(reflect.TypeOf(section)), key) {
			homes = append(homes, header)
		}
	}
	if slices.Contains(d.channels.terminalKeys(""), key) {
		homes = append(homes, "[[terminals]]")
	}
	if homes == nil {
		return ""
	}
	slices.Sort(homes)
	return " (" + key + " is a key of " + strings.Join(homes, " and ") + ")"
}
