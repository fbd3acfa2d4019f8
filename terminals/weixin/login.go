package weixin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"rsc.io/qr"

	"mcp-agent/runtime/i18n"
	"mcp-agent/terminals/channel"
)

const (
	mostCodes = 3
	loginTime = 10 * time.Minute
	// mostFailures in a row end a login.
	mostFailures = 5
)

// ErrAlreadyBound says that the account that scanned is bound to the token that is held already.
var ErrAlreadyBound = errors.New("this WeChat account is bound already")

var errExpired = errors.New("the QR code has expired")

// Login binds a WeChat account by a QR code.
type Login struct {
	// Settings are those of the channel so far, if any.
	Settings Settings
	Version  string
	Language i18n.Language
	// In gives the digits that the phone may ask for. Say shows a line, which may hold the server's text.
	In  io.Reader
	Say func(string)
	// Show draws a QR code.
	Show func(string)

	api  api
	pin  *bufio.Reader
	held []string
}

// Credentials are what a login brings.
type Credentials struct {
	Token   string `json:"bot_token"`
	BotID   string `json:"ilink_bot_id"`
	UserID  string `json:"ilink_user_id"`
	BaseURL string `json:"baseurl"`
}

// Run shows QR codes until one is confirmed.
func (l *Login) Run(ctx context.Context) (Credentials, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTime, errors.New("the login was not confirmed in 10 minutes; run it again"))
	defer cancel()
	l.api, l.pin, l.held = api{channel.NewClient(""), l.Version}, bufio.NewReader(l.In), []string{}
	if l.Settings.BotToken != "" {
		l.held, l.Settings.BotToken = []string{l.Settings.BotToken}, ""
	}
	for range mostCodes {
		code, err := l.showCode(ctx)
		var credentials Credentials
		if err == nil {
			credentials, err = l.await(ctx, code)
		}
		if !errors.Is(err, errExpired) {
			return credentials, cmp.Or(context.Cause(ctx), err)
		}
		l.Say(l.Language.T("That code is no longer valid."))
	}
	return Credentials{}, fmt.Errorf("none of %d QR codes was confirmed; run the login again", mostCodes)
}

func (l *Login) showCode(ctx context.Context) (string, error) {
	var answer struct {
		Code string `json:"qrcode"`
		Link string `json:"qrcode_img_content"`
	}
	request := channel.Request{Method: http.MethodPost, URL: "get_bot_qrcode?bot_type=3", Body: map[string]any{"local_token_list": l.held}}
	if err := l.api.do(ctx, l.Settings, request, &answer); err != nil {
		return "", err
	}
	code, err := qr.Encode(answer.Link, qr.L)
	if err != nil || answer.Code == "" {
		return "", errors.New("WeChat gave no QR code; check base_url")
	}
	l.Show(draw(code))
	l.Say(l.Language.T("Scan this with WeChat. If it does not show, open %s", answer.Link))
	return answer.Code, nil
}

// draw puts two rows of the code in each line. The dark modules are the ink, inside a quiet margin.
func draw(code *qr.Code) string {
	const margin = 4
	glyphs := map[[2]bool]string{{false, false}: " ", {true, false}: "▀", {false, true}: "▄", {true, true}: "█"}
	var picture strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		for x := -margin; x < code.Size+margin; x++ {
			picture.WriteString(glyphs[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		picture.WriteByte('\n')
	}
	return picture.String()
}

type loginStatus struct {
	Credentials
	Status string
	Host   string `json:"redirect_host"`
}

func (l *Login) await(ctx context.Context, code string) (Credentials, error) {
	settings, digits, scanned := l.Settings, "", false
	for {
		began := time.Now()
		answer, err := l.status(ctx, settings, code, digits)
		switch status := answer.Status; {
		case err != nil:
			return Credentials{}, err
		case status == "confirmed" && (answer.Token == "" || answer.BotID == ""):
			return Credentials{}, errors.New("WeChat confirmed the login, but gave no token; run it again")
		case status == "confirmed":
			answer.BaseURL = cmp.Or(answer.BaseURL, baseOf(l.Settings))
			return answer.Credentials, nil
		case status == "expired", status == "verify_code_blocked":
			return Credentials{}, errExpired
		case status == "binded_redirect":
			return Credentials{}, ErrAlreadyBound
		case status == "scaned_but_redirect" && answer.Host != "" && !strings.HasSuffix(settings.BaseURL, "//"+answer.Host):
			scheme, _, _ := strings.Cut(baseOf(settings), "//")
			settings.BaseURL = scheme + "//" + answer.Host
			continue
		case strings.Contains(status, "need_verifycode"):
			if digits, err = l.askDigits(ctx, digits != ""); err != nil {
				return Credentials{}, err
			}
			continue
		case status == "scaned":
			if digits = ""; !scanned {
				l.Say(l.Language.T("Scanned. Confirm it on the phone."))
			}
			scanned = true
		}
		if err := channel.Sleep(ctx, time.Second-time.Since(began)); err != nil {
			return Credentials{}, err
		}
	}
}

// status counts a timeout as waiting, and rides out a few other failures.
func (l *Login) status(ctx context.Context, settings Settings, code, digits string) (answer loginStatus, err error) {
	request := channel.Request{Method: http.MethodGet, URL: "get_qrcode_status?qrcode=" + escape(code), Timeout: defaultHold}
	if digits != "" {
		request.URL += "&verify_code=" + escape(digits)
	}
	for range mostFailures {
		if err = l.api.do(ctx, settings, request, &answer); err == nil || isTimeout(err) {
			return answer, nil
		}
		if channel.Sleep(ctx, time.Second) != nil {
			break
		}
	}
	return answer, err
}

func (l *Login) askDigits(ctx context.Context, again bool) (string, error) {
	if again {
		l.Say(l.Language.T("Those digits were wrong."))
	}
	l.Say(l.Language.T("Type the digits that the phone shows:"))
	typed := make(chan string, 1)
	go func() {
		line, _ := l.pin.ReadString('\n') // the end of the input gives no digits
		typed <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case digits := <-typed:
		if digits == "" {
			return "", errors.New("no digits were typed; run the login again in a terminal")
		}
		return digits, nil
	}
}
