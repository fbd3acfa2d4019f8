// Package feishu speaks the open platform of Feishu and Lark: chat, documents, bitable and calendar.
package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcp-agent/terminals/channel"
)

const (
	defaultBaseURL = "https://open.feishu.cn"
	tokenMargin    = 3 * time.Minute
)

// App is a channel.Platform.
type App struct {
	channel *channel.Channel
	base    string
	client  *http.Client
	token   channel.Token
	// self is the bot's open id, once it is known.
	self atomic.Pointer[string]
	// writing makes the writes to bitables take turns, which they must.
	writing sync.Mutex
	// silenceMargin is how long after two missed pongs a connection counts as dead.
	silenceMargin time.Duration
}

// New returns the platform of a channel. It opens nothing.
func New(c *channel.Channel) *App {
	a := &App{
		channel: c, base: strings.TrimSuffix(strings.TrimRight(cmp.Or(settingsOf(c).BaseURL, defaultBaseURL), "/"), "/open-apis"),
		client: channel.NewClient(""), silenceMargin: 5 * time.Second,
	}
	a.token.Fetch = a.fetchToken
	return a
}

// TextLimit keeps Chinese text under the 30 KB of a post or a card.
func (*App) TextLimit() int { return 8000 }

// Probe asks for the bot's name, its scopes and a long connection's address, which it does not dial.
func (a *App) Probe(ctx context.Context) (string, error) {
	name, err := a.identify(ctx)
	if err == nil && a.channel.Receives {
		_, _, err = a.endpoint(ctx)
	}
	if err == nil {
		err = a.checkScopes(ctx)
	}
	return fmt.Sprintf("Feishu accepts the credentials of the bot %q", name), err
}

func (a *App) identify(ctx context.Context) (name string, err error) {
	response, err := a.do(ctx, channel.Get("/bot/v3/info"))
	if err != nil {
		return "", err
	}
	var answer struct {
		Bot struct {
			ID   string `json:"open_id"`
			Name string `json:"app_name"`
		}
	}
	if err = json.Unmarshal(response.Body, &answer); err == nil {
		a.self.Store(&answer.Bot.ID)
	}
	return answer.Bot.Name, err
}

func (a *App) fetchToken(ctx context.Context) (string, time.Duration, error) {
	settings := settingsOf(a.channel)
	request := channel.Post(a.base+"/open-apis/auth/v3/tenant_access_token/internal", map[string]string{"app_id": settings.AppID, "app_secret": settings.AppSecret})
	response, err := request.Do(ctx, a.client)
	if err != nil {
		return "", 0, err
	}
	var answer struct {
		envelope
		Token  string `json:"tenant_access_token"`
		Expire int32
	}
	if json.Unmarshal(response.Body, &answer) != nil || answer.Token == "" {
		return "", 0, channel.Failf(channel.Temporary, "Feishu gave no token (%s); %s", answer.said(response, settings.AppSecret), checkCredentials)
	}
	return answer.Token, time.Duration(answer.Expire)*time.Second - tokenMargin, nil
}

const checkCredentials = "check app_id and app_secret, and for Lark set base_url to https://open.larksuite.com"

type envelope struct {
	Code int
	Msg  string
}

func (e envelope) said(response channel.Response, secrets ...string) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d, code %d %s", response.Status, e.Code, channel.Excerpt(e.Msg, secrets...)))
}

// do sends a request whose URL is the part after /open-apis, with a new token if the first is refused.
func (a *App) do(ctx context.Context, request channel.Request) (response channel.Response, err error) {
	request.URL = a.base + "/open-apis" + request.URL
	if request.Header == nil {
		request.Header = http.Header{}
	}
	err = a.token.Use(ctx, codeToken, func(token string) (err error) {
		request.Header.Set("Authorization", "Bearer "+token)
		response, err = request.Do(ctx, a.client)
		// A download is the file itself, which may well be JSON with a code.
		if err != nil || response.Status == http.StatusOK && isDownload(request, response) {
			return err
		}
		return failureOf(response, token, settingsOf(a.channel).AppSecret)
	})
	return response, err
}

func isDownload(request channel.Request, response channel.Response) bool {
	return strings.Contains(request.URL, "/resources/") &&
		(response.Header.Get("Content-Disposition") != "" || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"))
}

// call is do for an answer whose data is decoded into result.
func (a *App) call(ctx context.Context, request channel.Request, result any) error {
	response, err := a.do(ctx, request)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(response.Body, &struct{ Data any }{result})
}

// The codes that a caller acts on. Each stands for all that mean the same.
const (
	codeToken   = 99991663
	codeGone    = 230011
	codeBadCard = 230099
)

func meanings() []channel.Meaning {
	return []channel.Meaning{
		channel.Means(channel.Temporary, "the token is refused", codeToken, 99991664, 99991671),
		channel.Means(channel.Temporary, "the app lacks a permission; add it in the developer console and publish a new version", 99991672),
		channel.Means(channel.Throttled, "too many requests", 99991400, 230020, 1254290, 1254291),
		channel.Means(channel.Temporary, "this month's quota of API calls is spent", 99991403),
		channel.Means(channel.Refused, "the message was recalled or deleted", codeGone, 231003),
		channel.Means(channel.TooLong, "the message is too long", 230025),
		channel.Means(channel.Refused, "the card is refused", codeBadCard),
		channel.Means(channel.Temporary, "the bot is not in that chat; add it", 230002),
		channel.Means(channel.Temporary, "the app's bot is switched off; switch it on and publish a new version", 230006),
		channel.Means(channel.Temporary, "the user is outside the app's availability; widen that and publish a new version", 230013),
		channel.Means(channel.Refused, "the content is refused", 230022, 230028),
	}
}

func failureOf(response channel.Response, secrets ...string) error {
	var body envelope
	readable, succeeded := json.Unmarshal(response.Body, &body) == nil, response.Status < http.StatusMultipleChoices
	if readable && succeeded && body.Code == 0 {
		return nil
	}
	failure := &channel.Failure{Kind: response.Kind(), Code: body.Code, Text: "the request failed"}
	if succeeded && !readable {
		failure.Kind = channel.Temporary
	}
	if response.Status == http.StatusForbidden {
		failure.Text = "the app sees only what it made or was given; share this with the app"
	}
	failure = cmp.Or(channel.Explain(meanings(), body.Code), failure)
	if seconds, err := strconv.ParseUint(response.Header.Get("X-Ogw-Ratelimit-Reset"), 10, 16); err == nil && failure.Kind == channel.Throttled {
		failure.Wait = time.Duration(seconds) * time.Second
	}
	failure.Text = fmt.Sprintf("Feishu: %s (%s)", failure.Text, body.said(response, secrets...))
	return failure
}
