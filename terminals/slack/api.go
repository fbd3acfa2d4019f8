// Package slack speaks Slack's Web API, and receives in Socket Mode.
package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/store"
	"mcp-agent/terminals/channel"
)

const defaultBaseURL = "https://slack.com/api"

type object = map[string]any

// App is a channel.Platform.
type App struct {
	channel                  *channel.Channel
	base, botToken, appToken string
	client                   *http.Client
	history                  channel.History
	// directChats has the channel of each user.
	directChats sync.Map
	// self is the bot's user id. Listen sets it before anything reads it.
	self string
	// silence is how long a socket may go without a ping. Slack sends one every few seconds.
	silence time.Duration
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *App {
	keys := c.Settings().Keys
	a := &App{
		channel: c, base: strings.TrimRight(cmp.Or(keys["base_url"], defaultBaseURL), "/"), botToken: keys["bot_token"], appToken: keys["app_token"],
		client: channel.NewClient(""), silence: 30 * time.Second,
	}
	a.history = channel.History{Channel: c, Read: a.readHistory, Minute: uint64(time.Minute.Microseconds()), Every: channel.CheckInterval}
	return a
}

// Probe asks for a socket's address, which it does not dial: an open socket would take events from the agent.
func (a *App) Probe(ctx context.Context) (string, error) {
	var self struct{ User, Team string }
	header, err := a.request(ctx, a.botToken, "auth.test", nil, &self)
	if err != nil {
		return "", err
	}
	needed := []string{"chat:write", "im:write", "files:write"}
	if a.channel.Receives {
		needed = append(needed, "im:history", "files:read")
		if _, err := a.socketAddress(ctx); err != nil {
			return "", err
		}
	}
	granted := strings.Split(strings.ReplaceAll(header.Get("X-Oauth-Scopes"), " ", ""), ",")
	if missing := slices.DeleteFunc(needed, func(scope string) bool { return slices.Contains(granted, scope) }); len(missing) > 0 {
		return "", fmt.Errorf("the Slack app lacks the scopes %s; %s", strings.Join(missing, ", "), addScopes)
	}
	if group := a.channel.Settings().GroupID; group != "" && a.channel.Receives {
		err = a.call(ctx, "conversations.history", object{"channel": group, "limit": 1}, nil)
	}
	return fmt.Sprintf("Slack accepts the tokens of the bot %q in %q", self.User, self.Team), err
}

func (a *App) call(ctx context.Context, method string, arguments object, result any) error {
	_, err := a.request(ctx, a.botToken, method, arguments, result)
	return err
}

// request sends the arguments as a form, which every method takes. Those that are not text go as JSON.
func (a *App) request(ctx context.Context, token, method string, arguments object, result any) (http.Header, error) {
	form := url.Values{}
	for name, value := range arguments {
		if text, isText := value.(string); !isText {
			form.Set(name, string(store.Encode(value)))
		} else if text != "" {
			form.Set(name, text)
		}
	}
	request := channel.Post(a.base+"/"+method, []byte(form.Encode()))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := request.Do(ctx, a.client)
	if err != nil {
		return nil, err
	}
	var answer struct {
		OK            bool
		Error, Needed string
	}
	if _ = json.Unmarshal(response.Body, &answer); !answer.OK { // a page that is no JSON is not OK
		failure := explain(answer.Error, response)
		said := fmt.Sprint("HTTP ", response.Status, " ", answer.Error, " ", answer.Needed)
		failure.Text = fmt.Sprintf("Slack: %s (%s: %s)", failure.Text, method, channel.Excerpt(said, a.botToken, a.appToken))
		return nil, failure
	}
	if result != nil {
		err = json.Unmarshal(response.Body, result)
	}
	return response.Header, err
}

const addScopes = "add them under OAuth & Permissions, and install the app again"

// codeSetting is the Code of a failure that lasts until the owner changes a setting. Slack's own codes are words.
const codeSetting = 1

func explain(word string, response channel.Response) *channel.Failure {
	setting := func(advice string) *channel.Failure {
		return &channel.Failure{Kind: channel.Temporary, Code: codeSetting, Text: advice}
	}
	switch word {
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return setting("the token is refused; check bot_token and app_token").After(channel.FinalWait)
	case "missing_scope":
		return setting("the app lacks scopes; " + addScopes)
	case "not_in_channel", "channel_not_found":
		return setting("the bot is not in that channel; invite it with /invite")
	case "messages_tab_disabled":
		return setting("the app's Messages tab is off; switch it on under App Home")
	case "msg_too_long", "msg_blocks_too_long":
		return channel.Failf(channel.TooLong, "the message is too long")
	case "is_archived", "user_not_found", "user_disabled", "cannot_dm_bot", "restricted_action", "restricted_action_thread_locked":
		return channel.Failf(channel.Refused, "that chat takes no message from the bot")
	case "", "ratelimited", "rate_limited", "message_limit_exceeded", "internal_error", "fatal_error", "service_unavailable", "request_timeout":
		if response.Status != http.StatusTooManyRequests {
			return channel.Failf(channel.Temporary, "the request failed")
		}
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return channel.Failf(channel.Throttled, "too many requests").After(time.Duration(seconds) * time.Second)
	}
	return channel.Failf(channel.Unexplained, "the request is refused")
}

// lasts reports a refusal that a try in a moment would get too.
func lasts(err error) bool {
	failure := channel.FailureOf(err)
	return !failure.Passes() || failure.Code == codeSetting
}
