// Package discord speaks Discord's API, version 10.
package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
)

const (
	defaultBaseURL = "https://discord.com/api/v10"
	// snowflakeMinute is how far ids move in a minute: they count milliseconds above their lowest 22 bits.
	snowflakeMinute = 60_000 << 22
)

type object = map[string]any

// Bot is a channel.Platform.
type Bot struct {
	channel     *channel.Channel
	base, token string
	client      *http.Client
	gateway     gateway.Gateway
	history     channel.History
	limits      limits
	// directChats has the channel of each user, and addresses the channel.Address of each channel.
	directChats, addresses sync.Map
	// self is the bot's user id. Listen sets it before anything reads it.
	self string
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *Bot {
	keys := c.Settings().Keys
	b := &Bot{channel: c, base: strings.TrimRight(cmp.Or(keys["base_url"], defaultBaseURL), "/"), token: keys["bot_token"], client: channel.NewClient("")}
	b.history = channel.History{Channel: c, Read: b.readHistory, Minute: snowflakeMinute, Every: channel.CheckInterval}
	b.gateway = gateway.Gateway{Name: "Discord", Channel: c}
	return b
}

// Probe does not connect to the gateway, where each new session counts towards a daily limit.
func (b *Bot) Probe(ctx context.Context) (string, error) {
	var self user
	err := b.call(ctx, channel.Get("/users/@me"), &self)
	if err == nil && b.channel.Receives {
		_, err = b.newSessionAddress(ctx)
	}
	if group := b.channel.Settings().GroupID; err == nil && group != "" {
		if err = b.call(ctx, channel.Get("/channels/"+group), nil); err != nil {
			err = fmt.Errorf("%w; group_id is a channel's id, not a server's", err)
		}
	}
	return "Discord accepts the token of the bot " + strconv.Quote(self.Username), err
}

// call sends a request whose URL is the part after the API's version, and decodes the answer into result.
func (b *Bot) call(ctx context.Context, request channel.Request, result any) error {
	route := routeOf(request)
	if err := b.limits.await(ctx, route); err != nil {
		return err
	}
	if request.URL = b.base + request.URL; request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Set("Authorization", "Bot "+b.token)
	request.Header.Set("User-Agent", "DiscordBot (mcp-agent, "+b.channel.Version+")")
	response, err := request.Do(ctx, b.client)
	if err != nil {
		return err
	}
	wait := b.limits.note(route, response)
	if response.Status >= http.StatusMultipleChoices {
		return b.failureOf(response, wait)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(response.Body, result)
}

const codeNoAccess = 50001

func meanings() []channel.Meaning {
	return []channel.Meaning{
		channel.Means(channel.Closed, "the user takes no direct message from the bot; they must share a server with it, and allow its messages", 50007, 50278),
		channel.Means(channel.Temporary, "the bot lacks a permission there; let it view the channel, read its history, send messages and attach files", codeNoAccess, 50013, 160002),
		channel.Means(channel.Refused, "there is no such channel, message or user", 10003, 10008, 10013, 50033),
		channel.Means(channel.Refused, "the file is too large; a bot may send 10 MiB", 40005, http.StatusRequestEntityTooLarge),
		channel.Means(channel.Refused, "the thread is locked or archived", 160005, 50083),
		channel.Means(channel.Refused, "the server's moderation has blocked the message", 200000),
		channel.Means(channel.Throttled, "too many requests", http.StatusTooManyRequests),
	}
}

func (b *Bot) failureOf(response channel.Response, wait time.Duration) error {
	var body struct {
		Code    int
		Message string
	}
	failure := &channel.Failure{Kind: response.Kind(), Text: "the request failed"}
	if json.Unmarshal(response.Body, &body) != nil { // a proxy's page
		failure.Kind = channel.Temporary
	}
	switch failure = cmp.Or(channel.Explain(meanings(), body.Code, response.Status), failure); {
	case response.Status == http.StatusUnauthorized: // and too many of these get the machine's address blocked
		failure.Text, failure.Wait = checkToken, channel.FinalWait
	case failure.Kind == channel.Throttled:
		failure.Wait = wait
	}
	failure.Text = fmt.Sprintf("Discord: %s (%s)", failure.Text, channel.Excerpt(fmt.Sprintf("HTTP %d, code %d %s", response.Status, body.Code, body.Message), b.token))
	return failure
}

const checkToken = "the token is refused; check bot_token"
