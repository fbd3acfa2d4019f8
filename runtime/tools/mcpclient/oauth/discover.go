package oauth

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// protectedResource is a server's OAuth metadata (RFC 9728).
type protectedResource struct {
	URL      string   `json:"-"` // "" for a server that has none
	Resource string   `json:"resource"`
	Scopes   []string `json:"scopes_supported"`
}

// discover looks where the challenge points, then under the server's path, then at its root. A server of revision
// 2025-03-26 has no such metadata: its origin is its own authorization server.
func (a *Account) discover(ctx context.Context, advertised string) (protectedResource, error) {
	origin := a.address.Scheme + "://" + a.address.Host
	root := origin + "/.well-known/oauth-protected-resource"
	for _, candidate := range []string{advertised, root + strings.TrimSuffix(a.address.EscapedPath(), "/"), root} {
		if !a.mayFetch(candidate) {
			continue
		}
		found, err := fetchResource(ctx, candidate)
		if err != nil {
			return found, err
		}
		if found.Resource == "" {
			continue
		}
		if !a.isPartOf(found.Resource) {
			return found, fmt.Errorf("the server's metadata is for %q, and a token for that must not go to %s", found.Resource, origin)
		}
		return found, nil
	}
	return protectedResource{Resource: origin}, nil
}

// mayFetch keeps a server from pointing us at plain-HTTP addresses other than its own, such as those of this network.
func (a *Account) mayFetch(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "https" || parsed.Scheme == a.address.Scheme && parsed.Host == a.address.Host)
}

func (a *Account) isPartOf(resource string) bool {
	parsed, err := url.Parse(resource)
	return err == nil && parsed.Scheme == a.address.Scheme && strings.EqualFold(parsed.Host, a.address.Host) &&
		strings.HasPrefix(a.address.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

// fetchResource returns the zero value for an address that has no metadata.
func fetchResource(ctx context.Context, address string) (protectedResource, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return protectedResource{}, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return protectedResource{}, err
	}
	defer response.Body.Close()
	found := protectedResource{URL: address}
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&found) != nil {
		found = protectedResource{}
	}
	return found, nil
}
