package feishu

import (
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// Type is the Feishu channel.
var Type = &channel.Type{
	Name: "feishu",
	Keys: []channel.Key{
		{Name: "app_id", Required: true},
		{Name: "app_secret", Required: true, Secret: true},
		{Name: "user_open_id"},
		channel.URLKey("base_url"),
	},
	AccountKey: "app_id", OwnerKey: "user_open_id",
	New:       func(c *channel.Channel) channel.Platform { return New(c) },
	MoreTools: func(c *channel.Channel) []tools.Tool { return c.Platform.(*App).Tools() },
}

// settings are the keys that the protocol uses.
type settings struct{ AppID, AppSecret, BaseURL string }

func settingsOf(c *channel.Channel) settings {
	keys := c.Settings().Keys
	return settings{AppID: keys["app_id"], AppSecret: keys["app_secret"], BaseURL: keys["base_url"]}
}
