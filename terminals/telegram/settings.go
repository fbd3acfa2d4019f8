package telegram

import "mcp-agent/terminals/channel"

// Type is the Telegram channel.
var Type = &channel.Type{
	Name: "telegram",
	Keys: []channel.Key{
		{Name: "bot_token", Required: true, Secret: true, Pattern: `^(\d+):[\w-]+$`, Form: "the whole token from @BotFather, which is a number, a colon and letters"},
		{Name: "user_id", Number: true, Pattern: `^\d+$`, Form: "the user's number, not a username; or leave it out, and pair"},
		{Name: "group_id", Number: true, Pattern: `^-\d+$`, Form: "the group's number, which begins with a minus"},
		channel.URLKey("base_url"),
	},
	AccountKey: "bot_token", OwnerKey: "user_id", GroupKey: "group_id",
	New: func(c *channel.Channel) channel.Platform { return New(c) },
}
