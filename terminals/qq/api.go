// Package qq speaks the QQ bot platform's API v2.
package qq

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"mcp-agent/terminals/channel"
	"mcp-agent/terminals/channel/gateway"
)

const (
	defaultBaseURL  = "https://api.sgroup.qq.com"
	defaultTokenURL = "https://bots.qq.com/app/getAppAccessToken"
	// tokenMargin is inside the last minute of a token, in which alone a new one is issued.
	tokenMargin = 45 * time.Second
)

// Bot is a channel.Platform.
type Bot struct {
	channel    *channel.Channel
	base       string
	api, media *http.Client
	token      channel.Token
	// plainOnly is set once Markdown has been refused.
	plainOnly atomic.Bool
	gateway   gateway.Gateway
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *Bot {
	settings := settingsOf(c)
	b := &Bot{
		channel: c, base: strings.TrimRight(cmp.Or(settings.BaseURL, defaultBaseURL), "/"),
		api: channel.NewClient(""), media: channel.NewClient(settings.MediaProxyURL),
	}
	b.token.Fetch = b.fetchToken
	b.gateway = gateway.Gateway{Name: "QQ", Channel: c, Protocol: &protocol{Bot: b}}
	return b
}

// TextLimit is that of the vendor's client.
func (*Bot) TextLimit() int { return 5000 }

// Probe gets a token and the gateway's address.
func (b *Bot) Probe(ctx context.Context) (string, error) {
	_, err := b.gatewayURL(ctx)
	return "QQ accepts the credentials and this machine's address", err
}

func (b *Bot) fetchToken(ctx context.Context) (string, time.Duration, error) {
	settings := settingsOf(b.channel)
	response, err := channel.Request{
		Method: http.MethodPost, URL: cmp.Or(settings.TokenURL, defaultTokenURL),
		Body: map[string]string{"appId": settings.AppID, "clientSecret": settings.AppSecret},
	}.Do(ctx, b.api)
	if err != nil {
		return "", 0, err
	}
	var answer struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"` // which takes a string too
		Code    int
		Message string
	}
	_ = json.Unmarshal(response.Body, &answer) // then there is no token
	said := channel.Excerpt(answer.Message, settings.AppSecret)
	switch seconds, _ := answer.Seconds.Int64(); {
	case answer.Token != "":
		return answer.Token, time.Duration(seconds)*time.Second - tokenMargin, nil
	case answer.Code == 100007 || answer.Code == 100016:
		return "", 0, channel.Failf(channel.Temporary, "QQ refuses the credentials (%d %s); check app_id and app_secret", answer.Code, said)
	case answer.Code == 100001:
		return "", 0, channel.Failf(channel.Throttled, "QQ was asked for a token too often (%d %s)", answer.Code, said)
	}
	return "", 0, channel.Failf(channel.Temporary, "QQ gave no token (HTTP %d, code %d %s); check token_url", response.Status, answer.Code, said)
}

// call makes a request, with a new token if the first is refused, and decodes the answer into result.
func (b *Bot) call(ctx context.Context, request channel.Request, result any) error {
	request.URL = b.base + request.URL
	settings := settingsOf(b.channel)
	return b.token.Use(ctx, codeToken, func(token string) error {
		request.Header = http.Header{"Authorization": {"QQBot " + token}, "X-Union-Appid": {settings.AppID}}
		response, err := request.Do(ctx, b.api)
		if err != nil {
			return err
		}
		if err := failureOf(response, token, settings.AppSecret); err != nil || result == nil {
			return err
		}
		return json.Unmarshal(response.Body, result)
	})
}

// The codes that a caller acts on. Each stands for all that mean the same.
const (
	codeToken        = 11244
	codeWindowClosed = 40034005
	codePairUsed     = 40054005
	codeMarkdown     = 40034012
	codeLinks        = 304003
	codeInReview     = 304023
	codePartPending  = 40093001
)

func meanings() []channel.Meaning {
	return []channel.Meaning{
		channel.Means(channel.Temporary, "this machine's public IP address is not on the bot's allow-list; add it in the QQ console", 11298, 40023002),
		channel.Means(channel.Temporary, "the token is refused; check app_id, app_secret and base_url", codeToken),
		channel.Means(channel.Temporary, "the message takes no more replies", codeWindowClosed, 40034024, 40034128, 304103, 304027),
		channel.Means(channel.Temporary, "the reply's number was used before", codePairUsed),
		channel.Means(channel.Closed, "only replies are taken here, so it goes out when the chat next writes", 40034102, 40034105, 40054013),
		channel.Means(channel.Throttled, "too many messages", 22009, 40034100),
		channel.Means(channel.Refused, "Markdown is refused", codeMarkdown, 304036, 40034127),
		channel.Means(channel.Refused, "links are refused", codeLinks, 40054010),
		channel.Means(channel.TooLong, "the message is too long", 40054007, 40054018),
		channel.Means(channel.Temporary, "it cannot send just now", 50055001, 50055002),
		channel.Means(channel.Temporary, "the bot is offline; it goes out once an agent that receives from QQ is running", 40054016, 304018),
		channel.Means(channel.Temporary, "the bot is muted in that group", 40054002),
		channel.Means(channel.Refused, "the content is refused", 40034006),
		channel.Means(channel.Refused, "the message awaits review", codeInReview, 304024),
		channel.Means(channel.Unexplained, "the file could not be fetched", 304082, 304083),
		channel.Means(channel.Temporary, "a part of the file has not arrived", codePartPending),
		channel.Means(channel.Refused, "today's quota of uploads is spent", 40093002),
	}
}

// failureOf returns QQ's refusal, if any. After any error but a *channel.Failure, it is unknown whether QQ acted.
func failureOf(response channel.Response, secrets ...string) error {
	var body struct {
		Code    int
		ErrCode int `json:"err_code"`
		Message string
	}
	unreadable := json.Unmarshal(response.Body, &body) != nil && len(response.Body) > 0
	code, succeeded := cmp.Or(body.ErrCode, body.Code), response.Status < http.StatusMultipleChoices
	if code == 0 && succeeded && !unreadable {
		return nil
	}
	said := strings.TrimSpace(fmt.Sprintf("HTTP %d, code %d %s", response.Status, code, channel.Excerpt(body.Message, secrets...)))
	codes := []int{body.Code, body.ErrCode}
	if response.Status == http.StatusUnauthorized {
		codes = append(codes, codeToken)
	}
	if known := channel.Explain(meanings(), codes...); known != nil {
		known.Text = fmt.Sprintf("QQ: %s (%s)", known.Text, said)
		return known
	}
	if response.Kind() == channel.Temporary || code == 0 && succeeded {
		return fmt.Errorf("QQ is failing (%s)", said)
	}
	return &channel.Failure{Kind: response.Kind(), Code: cmp.Or(code, response.Status), Text: "QQ refuses the request (" + said + ")"}
}
