package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// Terminal is one of [[terminals]]. Each type takes only its own keys.
type Terminal struct {
	Type    string `toml:"type"`
	BaseURL string `toml:"base_url"`

	Host       string `toml:"host"`
	Port       int    `toml:"port,min=0"` // with a Host, 0 is any free port
	Token      string `toml:"token"`
	EventToken string `toml:"event_token"`

	AppID         string `toml:"app_id"`
	AppSecret     string `toml:"app_secret"`
	UserOpenID    string `toml:"user_open_id"`
	GroupID       string `toml:"group_id"`
	MediaProxyURL string `toml:"media_proxy_url"`
	TokenURL      string `toml:"token_url"`

	CDNBaseURL     string `toml:"cdn_base_url"`
	BotToken       string `toml:"bot_token"`
	ILinkBotID     string `toml:"ilink_bot_id"`
	ILinkUserID    string `toml:"ilink_user_id"`
	ChannelVersion string `toml:"channel_version"`

	AllowAnyone bool `toml:"allow_anyone"`
}

// Headless reports an autopilot that opens no port.
func (t Terminal) Headless() bool {
	return t.Type == "autopilot" && t.Host == "" && t.Port == 0
}

var terminalTypes = []string{"console", "web", "autopilot", "qq", "feishu", "weixin"}

// terminalKeys returns the keys of a type of terminal; of an unknown type, those of all.
func terminalKeys(terminalType string) []string {
	switch terminalType {
	case "console":
		return []string{"type"}
	case "web":
		return strings.Fields("type host port base_url token")
	case "autopilot":
		return strings.Fields("type host port base_url token event_token")
	case "qq":
		return strings.Fields("type app_id app_secret user_open_id group_id media_proxy_url base_url token_url allow_anyone")
	case "feishu":
		return strings.Fields("type app_id app_secret user_open_id base_url allow_anyone")
	case "weixin":
		return strings.Fields("type base_url cdn_base_url bot_token ilink_bot_id ilink_user_id channel_version allow_anyone")
	}
	return keysOf(reflect.TypeFor[Terminal]())
}

func (c *Config) readTerminals(d *decoder, raw any) {
	if raw == nil {
		return
	}
	at := keyPath{"terminals"}
	var terminals []Terminal
	for i, table := range d.tables(raw, at) {
		terminal := d.terminal(table, at.element(i))
		if terminal.Type == "console" && slices.Contains(terminals, terminal) {
			d.fail(at.element(i), "there can be only one console: remove this one")
		}
		terminals = append(terminals, terminal)
	}
	if terminals != nil {
		c.Terminals = terminals
	}
}

func (d *decoder) terminal(table map[string]any, at keyPath) Terminal {
	if port, ok := table["port"].(string); ok {
		if expanded, _ := expandVariables(port); expanded == "" {
			delete(table, "port")
		}
	}
	var t Terminal
	t.Type, _ = table["type"].(string)
	d.table(table, at, terminalKeys(t.Type)...)
	d.fill(&t, table, at)
	d.check(t.Type != "", at.key("type"), "is missing: it is one of %s", strings.Join(terminalTypes, ", "))
	d.checkChoice(t.Type, at.key("type"), terminalTypes)
	d.check(t.Port <= 65535, at.key("port"), "must be at most 65535")
	d.check(t.BaseURL == "" || isURL(t.BaseURL, "http", "https"), at.key("base_url"), "must begin with http:// or https://")
	if t.Type == "web" || t.Type == "autopilot" && !t.Headless() {
		t.Host = cmp.Or(t.Host, "127.0.0.1")
		if table["port"] == nil {
			t.Port = 8088
		}
	}
	return t
}
