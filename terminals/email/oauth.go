package email

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools/mcpclient/oauth"
	"mcp-agent/terminals/channel"
)

// providerOf returns the endpoints and scopes that the key oauth stands for, or nil.
func providerOf(name string) *oauth2.Config {
	switch name {
	case "google":
		return &oauth2.Config{
			Endpoint: oauth2.Endpoint{AuthURL: "https://accounts.google.com/o/oauth2/auth", TokenURL: "https://oauth2.googleapis.com/token"},
			Scopes:   []string{"https://mail.google.com/"},
		}
	case "microsoft":
		name = "https://login.microsoftonline.com/common/oauth2/v2.0"
	}
	tenant, err := url.Parse(name)
	if err != nil || tenant.Scheme != "https" || tenant.Host == "" {
		return nil
	}
	return &oauth2.Config{
		Endpoint: oauth2.Endpoint{AuthURL: tenant.JoinPath("authorize").String(), TokenURL: tenant.JoinPath("token").String()},
		Scopes:   []string{"https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send", "offline_access"},
	}
}

func (s settings) oauthClient() *oauth2.Config {
	client := providerOf(s.oauth)
	client.ClientID, client.ClientSecret, client.Endpoint.AuthStyle = s.clientID, s.clientSecret, oauth2.AuthStyleInParams
	return client
}

// tokenFile holds the refresh token, which so goes only to the provider and app that issued it.
func (s settings) tokenFile(stateDir string) string {
	hash := sha256.Sum256(fmt.Appendln(nil, strings.ToLower(s.address), s.oauth, s.clientID))
	return filepath.Join(stateDir, "oauth", fmt.Sprintf("email-%x", hash[:16]))
}

// Login has the user grant access to the mailbox of a channel whose keys name oauth, and stores the grant.
func Login(ctx context.Context, keys map[string]string, stateDir string, user oauth.User) error {
	s, err := settingsOf(keys)
	if err != nil {
		return err
	}
	listener, err := user.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	client, state, verifier := s.oauthClient(), rand.Text(), oauth2.GenerateVerifier()
	client.RedirectURL = fmt.Sprint("http://localhost:", listener.Addr().(*net.TCPAddr).Port) // Microsoft's portal refuses 127.0.0.1
	page := client.AuthCodeURL(state, oauth2.AccessTypeOffline, oauth2.ApprovalForce,
		oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("login_hint", s.username))
	query, err := user.Consent(ctx, listener, page, state)
	if err != nil {
		return err
	}
	if query.Get("code") == "" {
		return errors.New("the provider gave no access: " + channel.Excerpt(cmp.Or(query.Get("error_description"), query.Get("error"))))
	}
	token, err := client.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(verifier))
	switch {
	case err != nil:
		return fmt.Errorf("the provider gave no token (%s); check client_id and client_secret", channel.Excerpt(err.Error(), s.clientSecret, query.Get("code")))
	case token.RefreshToken == "":
		return errors.New("the provider gave no lasting access; allow offline access for the app")
	}
	return config.WriteFile(s.tokenFile(stateDir), []byte(token.RefreshToken))
}

// refresh gets an access token. Microsoft also sends a new refresh token, and the old one lapses in time.
func (a *account) refresh(ctx context.Context) (string, time.Duration, error) {
	const remedy = "run `mcp-agent email login`"
	file := a.tokenFile(a.channel.Service.Config.Get().StateDir)
	stored, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", 0, channel.Failf(channel.Temporary, "%s is not logged in; %s", a.address, remedy)
	} else if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	token, err := a.oauthClient().TokenSource(ctx, &oauth2.Token{RefreshToken: string(stored)}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < 500 {
		return "", 0, channel.Failf(channel.Temporary, "the login of %s was not renewed (%s); %s", a.address, a.excerpt(err, string(stored)), remedy)
	} else if err != nil {
		return "", 0, fmt.Errorf("the login of %s cannot be renewed just now: %s", a.address, a.excerpt(err, string(stored)))
	}
	if token.RefreshToken != string(stored) {
		err = config.WriteFile(file, []byte(token.RefreshToken))
	}
	return token.AccessToken, time.Duration(token.ExpiresIn)*time.Second - time.Minute, err
}

// accessToken is "" for an account with a password.
func (a *account) accessToken(ctx context.Context) (string, error) {
	if a.oauth == "" {
		return "", nil
	}
	return a.token.Get(ctx)
}
