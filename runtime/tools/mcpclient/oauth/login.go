package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

const offlineAccess = "offline_access"

// UsualPort is that of the redirect address, which a client that was registered by hand has to name.
const UsualPort = 8089

// User is the person who logs in.
type User struct {
	// Visit sends them to the authorization page.
	Visit func(address string)
	// Pasted, if set, carries the address on which their browser ended, for a browser on another machine.
	Pasted <-chan string
	// Port is the loopback port that the browser is sent back to. If it is taken, or 0, any free one is used.
	Port int
}

// Login runs the authorization code flow and stores the tokens. Until it succeeds, an earlier login stays as it was.
func (a *Account) Login(ctx context.Context, user User) error {
	listener, err := user.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	fresh, err := a.plan(ctx)
	if err != nil {
		return err
	}
	redirect := "http://" + listener.Addr().String() + "/callback"
	handler := a.handler(fresh, redirect)
	// Some providers give a refresh token only for this scope. A failure to get the metadata is reported below.
	metadata, err := handler.GetServerMetadata(ctx)
	if err == nil && slices.Contains(metadata.ScopesSupported, offlineAccess) {
		fresh.Scopes = union(fresh.Scopes, []string{offlineAccess})
		handler = a.handler(fresh, redirect)
	}
	if fresh.ClientID == "" {
		// Registering anew each time costs one request, and a forgotten client would be a dead end in the browser.
		if err := handler.RegisterClient(ctx, "mcp-agent"); err != nil {
			return fmt.Errorf("%w; register a client with the provider, and put its id in the server's oauth = { client_id = … }", err)
		}
		fresh.ClientID, fresh.ClientSecret = handler.GetClientID(), handler.GetClientSecret()
	}
	if err := authorize(ctx, handler, listener, user); err != nil {
		return err
	}
	fresh.Issuer, fresh.AuthMethod = handler.GetCredentialsIssuer(), handler.GetTokenEndpointAuthMethod()
	return a.update(ctx, func(stored *record) error {
		*stored = *fresh
		return nil
	})
}

// plan finds where to log in and which scopes to ask for: those of the config, else of the challenge, else all that
// the server has; and beside them those that a call has lacked.
func (a *Account) plan(ctx context.Context) (*record, error) {
	stored, err := a.load()
	if err != nil {
		return nil, err
	}
	demand := stored.Challenge
	found, err := a.discover(ctx, demand.MetadataURL)
	if err != nil {
		return nil, err
	}
	scopes := found.Scopes
	switch {
	case len(a.settings.Scopes) > 0:
		scopes = a.settings.Scopes
	case len(demand.Scopes) > 0:
		scopes = demand.Scopes
	}
	return &record{
		Challenge: demand, Resource: found.Resource, MetadataURL: found.URL,
		ClientID: a.settings.ClientID, Scopes: union(scopes, demand.StepUp),
	}, nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func authorize(ctx context.Context, handler *transport.OAuthHandler, listener net.Listener, user User) error {
	state := rand.Text()
	verifier, err := transport.GenerateCodeVerifier()
	if err != nil {
		return err
	}
	address, err := handler.GetAuthorizationURL(ctx, state, transport.GenerateCodeChallenge(verifier))
	if err != nil {
		return err
	}
	if page, query, _ := strings.Cut(address, "?"); strings.Contains(query, "?") { // the endpoint has a query of its own
		address = page + "?" + strings.Replace(query, "?", "&", 1)
	}
	query, err := user.Consent(ctx, listener, address, state)
	if err != nil {
		return err
	}
	return handler.ProcessAuthorizationCallback(ctx, query, verifier)
}

// Listen opens the port that the browser is sent back to.
func (u User) Listen() (net.Listener, error) {
	if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", u.Port)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

// Consent sends the user to an authorization page, and returns the query with which their browser comes back.
func (u User) Consent(ctx context.Context, listener net.Listener, address, state string) (url.Values, error) {
	returned := make(chan url.Values, 1)
	callback := &http.Server{Handler: callbackHandler(state, returned), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = callback.Serve(listener) }()
	defer callback.Close()

	u.Visit(address)
	select {
	case query := <-returned:
		return query, nil
	case pasted := <-u.Pasted:
		final, err := url.Parse(strings.Trim(pasted, " \t\r\n\"'<>"))
		if err != nil || final.Query().Get("state") != state {
			return nil, errors.New("that is not the address on which this login ended; it holds ?code=… and state=…")
		}
		return final.Query(), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// callbackHandler passes on the browser's return. Any other request leaves the login waiting.
func callbackHandler(state string, returned chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the login that mcp-agent is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "You can close this page and go back to mcp-agent.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // the listener closes as soon as the login ends
		select {
		case returned <- query:
		default:
		}
	}
}
