// Package oauth logs in to remote MCP servers, and keeps their tokens fresh. It builds on mcp-go's handler, which has
// PKCE, registration and the token requests.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/mark3labs/mcp-go/client/transport"

	"mcp-agent/runtime/config"
)

// Account is the login to one server. Its state is a file, which every process of the agent shares.
type Account struct {
	name     string
	address  url.URL // without user, query or fragment
	settings config.OAuth
	file     string // "" when nothing can be stored
}

// record is an Account's file.
type record struct {
	// Challenge is what the server last demanded.
	Challenge challenge `json:"challenge"`

	Resource     string           `json:"resource,omitempty"`
	MetadataURL  string           `json:"metadata_url,omitempty"`
	Issuer       string           `json:"issuer,omitempty"`
	ClientID     string           `json:"client_id,omitempty"`
	ClientSecret string           `json:"client_secret,omitempty"` // one from the config stays there
	AuthMethod   string           `json:"auth_method,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
	Token        *transport.Token `json:"token,omitempty"`
}

// NewAccount returns the account of a remote server. Tokens belong to its name and address together.
func NewAccount(stateDir string, server config.Server) *Account {
	account := &Account{name: server.Name, settings: server.OAuth}
	if address, err := url.Parse(server.URL); err == nil {
		scheme := strings.Replace(address.Scheme, "ws", "http", 1)
		account.address = url.URL{Scheme: scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}
	}
	if stateDir != "" {
		hash := sha256.Sum256([]byte(server.Name + "\n" + account.address.String()))
		account.file = filepath.Join(stateDir, "oauth", fmt.Sprintf("%x.json", hash[:16]))
	}
	return account
}

// load treats a damaged file as an empty one, which the next login replaces.
func (a *Account) load() (record, error) {
	data, err := os.ReadFile(a.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	var stored record
	if len(data) == 0 || json.Unmarshal(data, &stored) != nil {
		stored = record{}
	}
	return stored, nil
}

// update changes the file under a lock, since a refresh token may be good for only one use.
func (a *Account) update(ctx context.Context, change func(*record) error) error {
	if a.file == "" {
		return errors.New("there is no state folder to keep tokens in")
	}
	if err := ctx.Err(); err != nil { // a connection that has closed leaves no file behind
		return err
	}
	if err := os.MkdirAll(filepath.Dir(a.file), 0o700); err != nil {
		return err
	}
	lock := flock.New(a.file + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	stored, err := a.load()
	if err == nil {
		err = change(&stored)
	}
	if err != nil {
		return err
	}
	data, _ := json.Marshal(stored) // strings and a time
	return config.WriteFile(a.file, data)
}

// handler returns mcp-go's handler for the stored registration. New tokens go to stored.
func (a *Account) handler(stored *record, redirectURI string) *transport.OAuthHandler {
	handler := transport.NewOAuthHandler(transport.OAuthConfig{
		ClientID:                     stored.ClientID,
		ClientSecret:                 cmp.Or(stored.ClientSecret, a.settings.ClientSecret),
		CredentialsIssuer:            stored.Issuer,
		TokenEndpointAuthMethod:      stored.AuthMethod,
		RedirectURI:                  redirectURI,
		Scopes:                       stored.Scopes,
		ProtectedResourceMetadataURL: stored.MetadataURL,
		PKCEEnabled:                  true,
		TokenStore:                   stored,
	})
	handler.SetBaseURL(stored.Resource)
	return handler
}

func (r *record) GetToken(context.Context) (*transport.Token, error) {
	if r.Token == nil {
		return nil, transport.ErrNoToken
	}
	return r.Token, nil
}

func (r *record) SaveToken(_ context.Context, token *transport.Token) error {
	r.Token = token
	return nil
}
