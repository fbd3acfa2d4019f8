// Package telegram speaks Telegram's Bot API.
package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcp-agent/terminals/channel"
)

const defaultBaseURL = "https://api.telegram.org"

type object = map[string]any

// Bot is a channel.Platform.
type Bot struct {
	channel     *channel.Channel
	base, token string
	// polls have connections of their own, so that sends cannot make a dead one look alive.
	client, polls *http.Client
	// pollTimeout is when a poll that Telegram should have answered counts as dead.
	pollTimeout time.Duration
	// gatherTime is the wait for more of an album, or of a text that the sender's app has split.
	gatherTime time.Duration
	// self is set by Listen, and only used there.
	self user
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *Bot {
	keys := c.Settings().Keys
	return &Bot{
		channel: c, base: strings.TrimRight(cmp.Or(keys["base_url"], defaultBaseURL), "/"), token: keys["bot_token"],
		client: channel.NewClient(""), polls: channel.NewClient(""),
		pollTimeout: (pollSeconds + 15) * time.Second, gatherTime: time.Second,
	}
}

// Probe does not poll, which would end the running agent's poll.
func (b *Bot) Probe(ctx context.Context) (string, error) {
	var self user
	if err := b.call(ctx, "getMe", object{}, &self); err != nil {
		return "", err
	}
	found := "Telegram accepts the token of @" + self.Username
	if b.channel.Receives && b.hasWebhook(ctx) {
		found += "; it has a webhook, which the agent will delete"
	}
	if group := b.channel.Settings().GroupID; group != "" {
		if err := b.call(ctx, "getChat", object{"chat_id": group}, nil); err != nil {
			return "", fmt.Errorf("%w; add the bot to the group, and check group_id", err)
		}
		if !self.ReadsGroups {
			found += "; its privacy mode is on, so unless it is an admin of the group it gets only commands and replies"
		}
	}
	return found, nil
}

func (b *Bot) hasWebhook(ctx context.Context) bool {
	var webhook struct{ URL string }
	return b.call(ctx, "getWebhookInfo", object{}, &webhook) == nil && webhook.URL != ""
}

func (b *Bot) address(method string) string { return b.base + "/bot" + b.token + "/" + method }

func (b *Bot) call(ctx context.Context, method string, parameters object, result any) error {
	return b.do(ctx, b.client, channel.Post(b.address(method), parameters), result)
}

// moved is the failure of a send to a group that has a new id.
type moved struct {
	*channel.Failure
	to int64
}

func (m moved) Unwrap() error { return m.Failure }

// do returns failures whose Code is the HTTP status.
func (b *Bot) do(ctx context.Context, client *http.Client, request channel.Request, result any) error {
	response, err := request.Do(ctx, client)
	if err != nil {
		return err
	}
	var answer struct {
		OK          bool
		Result      json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int32 `json:"retry_after"`
			MovedTo    int64 `json:"migrate_to_chat_id"`
		}
	}
	unreadable := json.Unmarshal(response.Body, &answer) != nil
	if answer.OK && result == nil {
		return nil
	} else if answer.OK {
		return json.Unmarshal(answer.Result, result)
	}
	failure := &channel.Failure{Kind: response.Kind(), Code: response.Status, Text: "the request failed"}
	switch status := response.Status; {
	case unreadable && status != http.StatusRequestEntityTooLarge && status != http.StatusTooManyRequests: // a proxy's page
		failure.Kind, failure.Code = channel.Temporary, 0
	case answer.Parameters.MovedTo != 0:
		failure.Text = fmt.Sprintf("the group has a new id; set group_id to %d", answer.Parameters.MovedTo)
	default:
		failure = cmp.Or(channel.Explain(meanings(), status), failure)
	}
	if failure.Wait = time.Duration(answer.Parameters.RetryAfter) * time.Second; failure.Code == http.StatusUnauthorized {
		failure.Wait = channel.FinalWait
	}
	_, secret, _ := strings.Cut(b.token, ":")
	failure.Text = fmt.Sprintf("Telegram: %s (%s)", failure.Text, channel.Excerpt(fmt.Sprint("HTTP ", response.Status, " ", answer.Description), secret))
	if answer.Parameters.MovedTo != 0 {
		return moved{failure, answer.Parameters.MovedTo}
	}
	return failure
}

func meanings() []channel.Meaning {
	return []channel.Meaning{
		channel.Means(channel.Temporary, "the token is refused; check bot_token", http.StatusUnauthorized, http.StatusNotFound),
		channel.Means(channel.Closed, "the bot may not write there until the user writes to it, unblocks it or adds it to the group", http.StatusForbidden),
		channel.Means(channel.Temporary, "another program takes this bot's messages; stop it, or give the agent a bot of its own", http.StatusConflict),
		channel.Means(channel.Refused, "the file is too large", http.StatusRequestEntityTooLarge),
		channel.Means(channel.Throttled, "too many requests", http.StatusTooManyRequests),
	}
}

func isBadRequest(err error) bool { return channel.FailureOf(err).Code == http.StatusBadRequest }
