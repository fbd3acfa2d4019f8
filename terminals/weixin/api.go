// Package weixin speaks WeChat's iLink bot protocol.
package weixin

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	defaultBaseURL = "https://ilinkai.weixin.qq.com"
	defaultCDN     = "https://novac2c.cdn.weixin.qq.com/c2c"
	// pluginVersion is that of the vendor's plugin. The server checks that channel_version starts with one.
	pluginVersion = "2.4.9"

	codeRefused    = -2
	codeStaleToken = -14
	// stalePause is how long the vendor's plugin makes no call after its token was refused.
	stalePause = time.Hour
)

// api makes the requests, before and after login.
type api struct {
	client *http.Client
	// version is mcp-agent's own.
	version string
}

func baseOf(settings Settings) string {
	return strings.TrimRight(cmp.Or(settings.BaseURL, defaultBaseURL), "/")
}

func (a api) channelVersion(settings Settings) string {
	return cmp.Or(settings.ChannelVersion, pluginVersion+"/mcp-agent-"+a.version)
}

// do sends a request whose URL is the part after /ilink/bot/, and decodes the answer into result, a refusal too.
func (a api) do(ctx context.Context, settings Settings, request channel.Request, result any) error {
	var major, minor, patch int
	_, _ = fmt.Sscanf(a.channelVersion(settings), "%d.%d.%d", &major, &minor, &patch) // the server names a bad one
	request.URL = baseOf(settings) + "/ilink/bot/" + request.URL
	request.Header = http.Header{"iLink-App-Id": {"bot"}, "iLink-App-ClientVersion": {strconv.Itoa(major<<16 | minor<<8 | patch)}}
	if request.Method == http.MethodPost {
		request.Header["AuthorizationType"] = []string{"ilink_bot_token"}
		request.Header["X-WECHAT-UIN"] = []string{base64.StdEncoding.EncodeToString(fmt.Append(nil, rand.Uint32()))}
		if settings.BotToken != "" {
			request.Header.Set("Authorization", "Bearer "+settings.BotToken)
		}
	}
	response, err := request.Do(ctx, a.client)
	if err != nil {
		return err
	}
	if result != nil {
		_ = json.Unmarshal(response.Body, result) // a field of another type is left empty, and the rest is kept
	}
	return failureOf(response, settings.BotToken)
}

func failureOf(response channel.Response, token string) error {
	if response.Status != http.StatusOK {
		return &channel.Failure{Kind: response.Kind(), Code: response.Status, Text: fmt.Sprintf("WeChat answered HTTP %d", response.Status)}
	}
	var body struct {
		Ret, Errcode int
		Errmsg       string
	}
	if json.Unmarshal(response.Body, &body) != nil && len(response.Body) > 0 {
		return channel.Failf(channel.Temporary, "WeChat's answer is not JSON; check base_url")
	}
	code := cmp.Or(body.Ret, body.Errcode)
	said := strings.TrimSpace(fmt.Sprint(code, " ", channel.Excerpt(body.Errmsg, token)))
	switch {
	case code == 0:
		return nil
	case body.Ret == codeStaleToken || body.Errcode == codeStaleToken:
		return errStale()
	case code == codeRefused:
		return &channel.Failure{Kind: channel.Closed, Code: code, Wait: time.Hour,
			Text: "WeChat takes only about 10 messages in the 24 hours after the user's last, so it goes out when they next write (" + said + ")"}
	}
	return &channel.Failure{Kind: channel.Unexplained, Code: code, Text: "WeChat refuses the request (" + said + ")"}
}

func errStale() error {
	return &channel.Failure{Code: codeStaleToken, Text: "WeChat has no valid login; log in again with `mcp-agent weixin login`"}
}

// Bot is a channel.Platform.
type Bot struct {
	api
	channel *channel.Channel
	// stale is the last token that was refused.
	stale atomic.Pointer[refusedToken]
	// tickets holds a typingTicket for each user.
	tickets sync.Map
	// pollMargin is how much longer than the server's hold a poll may take.
	pollMargin time.Duration
}

type refusedToken struct {
	token string
	at    time.Time
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *Bot {
	return &Bot{api: api{channel.NewClient(""), c.Version}, channel: c, pollMargin: 10 * time.Second}
}

// TextLimit is that of the vendor's client, less room for lastSendNote.
func (*Bot) TextLimit() int { return 3900 }

// Probe asks for the user's typing ticket, which needs a valid token and takes no message.
func (b *Bot) Probe(ctx context.Context) (string, error) {
	err := b.call(ctx, "getconfig", map[string]any{"ilink_user_id": b.channel.Owner()}, nil)
	if code := channel.FailureOf(err).Code; code < 0 && code != codeStaleToken {
		return fmt.Sprintf("WeChat does not refuse the token, but has no open conversation with the user (%d); write to the bot", code), nil
	}
	return "WeChat accepts the token", err
}

func (b *Bot) loggedOut() bool {
	token, stale := b.settings().BotToken, b.stale.Load()
	return token == "" || stale != nil && stale.token == token && time.Since(stale.at) < stalePause
}

func (b *Bot) call(ctx context.Context, name string, body map[string]any, result any) error {
	return b.callWithin(ctx, 0, name, body, result)
}

func (b *Bot) callWithin(ctx context.Context, timeout time.Duration, name string, body map[string]any, result any) error {
	settings := b.settings()
	if b.loggedOut() {
		return errStale()
	}
	body["base_info"] = map[string]string{"channel_version": b.channelVersion(settings), "bot_agent": "mcp-agent/" + b.version}
	err := b.do(ctx, settings, channel.Request{Method: http.MethodPost, URL: name, Body: body, Timeout: timeout}, result)
	if channel.FailureOf(err).Code == codeStaleToken {
		b.stale.Store(&refusedToken{settings.BotToken, time.Now()})
	}
	return err
}
