package system

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
)

// router sends each request, a redirect's too, by the grants or else as a fetch server.
type router struct{ *Host }

type fetchCall struct {
	URL string `json:"url"`
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	var response *http.Response
	var err error
	switch {
	case r.Hosts.Match(request.URL):
		response, err = guard.Network{Hosts: r.Hosts}.RoundTrip(request)
	case len(r.FetchServers) == 0:
		err = guard.Refuse(request, fmt.Errorf("%s is %w", request.URL.Host, guard.ErrHost))
	case request.Method != http.MethodGet && request.Method != http.MethodHead:
		// The gate takes the fetch server's calls for read-only ones.
		err = guard.Refuse(request, fmt.Errorf("%s is %w for %s, only for GET", request.URL.Host, guard.ErrHost, request.Method))
	default:
		response, err = r.asServer(request)
	}
	if errors.Is(err, guard.ErrHost) || errors.Is(err, guard.ErrPrivate) {
		err = fmt.Errorf("%w; to allow it, the owner adds --allow-host=%s to the nodejs server", err, guard.HostName(request.URL))
	}
	return response, err
}

func (r router) asServer(request *http.Request) (*http.Response, error) {
	named := slices.IndexFunc(r.FetchServers, func(s FetchServer) bool { return s.Network.Hosts.Match(request.URL) })
	server := r.FetchServers[max(named, 0)]
	var response *http.Response
	body, err := actAs(request.Context(), r.Hub, server.Name+".fetch_url", fetchCall{request.URL.String()},
		func(call fetchCall, changed bool) (text string, err error) {
			if changed {
				request = request.Clone(request.Context())
				if request.URL, err = url.Parse(call.URL); err != nil {
					return "", err
				}
				request.Host = request.URL.Host
			}
			incoming, err := server.Network.RoundTrip(request)
			if err != nil {
				return "", err
			}
			defer incoming.Body.Close()
			response = incoming
			data, err := io.ReadAll(incoming.Body)
			return string(data), err
		})
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(strings.NewReader(body))
	return response, nil
}
