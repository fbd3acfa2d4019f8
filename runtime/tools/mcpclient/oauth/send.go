package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

// LoginRequired is a request that the server turned away unseen, until the user logs in.
type LoginRequired struct {
	Server string
	// Scopes are set when there is a login, but it does not grant these.
	Scopes []string
	// Renewal is set when there is a login, but renewing it failed in a way that may pass.
	Renewal error
}

func (e *LoginRequired) Error() string {
	if e.Renewal != nil {
		return fmt.Sprintf("its login could not be renewed (if this lasts, run `mcp-agent mcp login %s`): %v", e.Server, e.Renewal)
	}
	if len(e.Scopes) > 0 {
		return fmt.Sprintf("this needs more access (%s): run `mcp-agent mcp login %s` to grant it", strings.Join(e.Scopes, " "), e.Server)
	}
	return fmt.Sprintf("it needs a login: run `mcp-agent mcp login %s`, or put a valid key in its headers", e.Server)
}

// challenge is the content of a WWW-Authenticate header.
type challenge struct {
	MetadataURL string   `json:"metadata_url,omitempty"`
	Scopes      []string `json:"scopes,omitempty"`
	// StepUp holds every scope that a call has lacked.
	StepUp []string `json:"step_up,omitempty"`
}

var parameterPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))`)
})

func challengeParameters(response *http.Response) map[string]string {
	parameters := map[string]string{}
	header := strings.Join(response.Header.Values("WWW-Authenticate"), ", ")
	for _, match := range parameterPattern().FindAllStringSubmatch(header, -1) {
		parameters[strings.ToLower(match[1])] = match[2] + match[3]
	}
	return parameters
}

// Send sends a request with the stored token, refreshed if it has run out or is turned away.
// A refusal that a login would mend is a *LoginRequired.
func (a *Account) Send(request *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	stored, err := a.load()
	if err != nil {
		return nil, err
	}
	token := stored.Token
	for refreshed := false; ; refreshed = true {
		if token != nil && token.RefreshToken != "" && (refreshed || token.IsExpired()) {
			if token, err = a.refresh(request.Context(), token); err != nil {
				return nil, err
			}
			refreshed = true
		}
		response, err := send(withToken(request, token))
		if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, err
		}
		parameters := challengeParameters(response)
		stepUp := parameters["error"] == "insufficient_scope"
		if response.StatusCode == http.StatusForbidden && !stepUp {
			return response, nil
		}
		_ = response.Body.Close()
		if stepUp || refreshed || token == nil || token.RefreshToken == "" {
			return nil, a.noteChallenge(request.Context(), parameters, stepUp)
		}
	}
}

func withToken(request *http.Request, token *transport.Token) *http.Request {
	if token == nil && request.GetBody == nil {
		return request
	}
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // of bytes in memory
	}
	if token != nil {
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}
	return request
}

// refresh returns a token to use in place of old, or nil if the login has been revoked.
func (a *Account) refresh(ctx context.Context, old *transport.Token) (fresh *transport.Token, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Giving up halfway would lose the new refresh token, when the old one is already spent.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	err = a.update(ctx, func(stored *record) error {
		if fresh = stored.Token; fresh == nil || fresh.AccessToken != old.AccessToken {
			return nil // another call or process got there first
		}
		var err error
		fresh, err = a.handler(stored, "").RefreshToken(ctx, fresh.RefreshToken)
		if revoked(err) {
			stored.Token = nil
			return nil
		}
		return err
	})
	if err != nil {
		return nil, &LoginRequired{Server: a.name, Renewal: err}
	}
	return fresh, nil
}

func revoked(err error) bool {
	refusal, _ := errors.AsType[transport.OAuthError](err)
	return refusal.ErrorCode == "invalid_grant" || refusal.ErrorCode == "invalid_client" ||
		errors.Is(err, transport.ErrOAuthAuthorizationRequired)
}

// noteChallenge keeps what the server demands for the next login, which is often another process.
func (a *Account) noteChallenge(ctx context.Context, parameters map[string]string, stepUp bool) error {
	scopes := strings.Fields(parameters["scope"])
	// Without the note, a login still finds the server's metadata by itself.
	_ = a.update(ctx, func(stored *record) error {
		demand := &stored.Challenge
		demand.MetadataURL = cmp.Or(parameters["resource_metadata"], demand.MetadataURL)
		if stepUp {
			demand.StepUp = union(demand.StepUp, scopes)
		} else {
			demand.Scopes = scopes
		}
		return nil
	})
	if stepUp {
		return &LoginRequired{Server: a.name, Scopes: scopes}
	}
	return &LoginRequired{Server: a.name}
}
