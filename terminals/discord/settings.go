package discord

import "mcp-agent/terminals/channel"

// Type is the Discord channel.
var Type = &channel.Type{
	Name: "discord",
	Keys: []channel.Key{
		// A token begins with the bot's id, in base64.
		{Name: "bot_token", Required: true, Secret: true, Pattern: `^([\w-]+)\.[\w-]+\.[\w-]+$`, Form: "the token from the application's page Bot, which has two dots; not the client secret or the public key"},
		{Name: "user_id", Number: true, Pattern: `^\d+$`, Form: "the user's number, not a username; or leave it out, and pair"},
		{Name: "group_id", Number: true, Pattern: `^\d+$`, Form: "the channel's number, from Copy Channel ID"},
		channel.URLKey("base_url"),
	},
	AccountKey: "bot_token", OwnerKey: "user_id", GroupKey: "group_id",
	New: func(c *channel.Channel) channel.Platform { return New(c) },
}
