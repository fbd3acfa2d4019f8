package weixin

import "mcp-agent/terminals/channel"

// Type is the WeChat channel. No key is required, since a login may bring the token while the agent runs.
var Type = &channel.Type{
	Name: "weixin",
	Keys: []channel.Key{
		channel.URLKey("base_url"),
		channel.URLKey("cdn_base_url"),
		{Name: "bot_token", Secret: true},
		{Name: "ilink_bot_id"},
		{Name: "ilink_user_id"},
		{Name: "channel_version"},
	},
	AccountKey: "ilink_bot_id", OwnerKey: "ilink_user_id", LoginKey: "bot_token",
	New: func(c *channel.Channel) channel.Platform { return New(c) },
}

// Settings are the keys that the protocol uses.
type Settings struct{ BaseURL, CDNBaseURL, BotToken, ChannelVersion string }

// SettingsOf reads a channel's keys, which may be nil.
func SettingsOf(keys map[string]string) Settings {
	return Settings{BaseURL: keys["base_url"], CDNBaseURL: keys["cdn_base_url"], BotToken: keys["bot_token"], ChannelVersion: keys["channel_version"]}
}

func (b *Bot) settings() Settings { return SettingsOf(b.channel.Settings().Keys) }
