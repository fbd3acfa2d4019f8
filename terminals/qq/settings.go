package qq

import "mcp-agent/terminals/channel"

// Type is the QQ channel.
var Type = &channel.Type{
	Name: "qq",
	Keys: []channel.Key{
		{Name: "app_id", Required: true},
		{Name: "app_secret", Required: true, Secret: true},
		{Name: "user_open_id"},
		{Name: "group_id"},
		channel.URLKey("media_proxy_url", "socks5", "socks5h"),
		channel.URLKey("base_url"),
		channel.URLKey("token_url"),
	},
	AccountKey: "app_id", OwnerKey: "user_open_id", GroupKey: "group_id",
	New: func(c *channel.Channel) channel.Platform { return New(c) },
}

// settings are the keys that the protocol uses.
type settings struct{ AppID, AppSecret, MediaProxyURL, BaseURL, TokenURL string }

func settingsOf(c *channel.Channel) settings {
	keys := c.Settings().Keys
	return settings{
		AppID: keys["app_id"], AppSecret: keys["app_secret"],
		MediaProxyURL: keys["media_proxy_url"], BaseURL: keys["base_url"], TokenURL: keys["token_url"],
	}
}
