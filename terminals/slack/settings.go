package slack

import "mcp-agent/terminals/channel"

// Type is the Slack channel.
var Type = &channel.Type{
	Name: "slack",
	Keys: []channel.Key{
		// A token begins with numbers for its workspace and its bot.
		{Name: "bot_token", Required: true, Secret: true, Pattern: `^xoxb-(\d+(?:-\d+)?)-[\w-]+$`, Form: "the Bot User OAuth Token, which begins with xoxb-"},
		{Name: "app_token", ToReceive: true, Secret: true, Pattern: `^xapp-[\w-]+$`, Form: "an app-level token, which begins with xapp-"},
		{Name: "user_id", Pattern: `^[UW][A-Z0-9]+$`, Form: "the member ID, such as U012AB3CD, not a name; or leave it out, and pair"},
		{Name: "group_id", Pattern: `^[CG][A-Z0-9]+$`, Form: "the channel ID, such as C012AB3CD, not a name"},
		channel.URLKey("base_url"),
	},
	AccountKey: "bot_token", OwnerKey: "user_id", GroupKey: "group_id",
	New: func(c *channel.Channel) channel.Platform { return New(c) },
}
