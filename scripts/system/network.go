package system

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// router sends each request, a redirect's too, by the grants or else as a fetch server.
type router struct{ *Host }

// fetchCall is what the gate is shown: all that a script has chosen, and that could carry data.
type fetchCall struct {
	URL     string      `json:"url"`
	Headers http.Header `json:"headers,omitempty"`
	Body    string      `json:"body,omitempty"`
}

func describeRequest(request *http.Request) fetchCall {
	call := fetchCall{URL: request.URL.String(), Headers: request.Header.Clone()}
	maps.DeleteFunc(call.Headers, func(name string, values []string) bool {
		return len(values) == 1 && values[0] != "" && values[0] == usualHeaders[name]
	})
	if request.ContentLength != 0 {
		call.Body = fmt.Sprintf("%d bytes", request.ContentLength)
	}
	return call
}

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	var response *http.Response
	var err error
	switch {
	case r.Hosts.Match(request.URL):
		response, err = guard.Network{Hosts: r.Hosts}.RoundTrip(request)
		tools.CallerOf(request.Context()).Taint.MarkPrivate() // it may be a private host
	case len(r.FetchServers) == 0:
		err = guard.Refuse(request, fmt.Errorf("%s is %w", request.URL.Host, guard.ErrHost))
	case request.Method != http.MethodGet && request.Method != http.MethodHead:
		// The gate takes the fetch server's calls for read-only ones.
		err = guard.Refuse(request, fmt.Errorf("%s is %w for %s, only for GET", request.URL.Host, guard.ErrHost, request.Method))
	default:
		response, err = r.asServer(request)
	}
	if errors.Is(err, guard.ErrHost) || errors.Is(err, guard.ErrPrivate) {
		remedy := "to allow it, the owner adds --allow-host=" + guard.HostName(request.URL) + " to the nodejs server"
		if r.Remedy != nil {
			remedy = r.Remedy("hosts", guard.HostName(request.URL))
		}
		err = fmt.Errorf("%w; %s", err, remedy)
	}
	return response, err
}

func (r router) asServer(request *http.Request) (*http.Response, error) {
	named := slices.IndexFunc(r.FetchServers, func(s FetchServer) bool { return s.Network.Hosts.Match(request.URL) })
	server := r.FetchServers[max(named, 0)]
	request = request.Clone(request.Context())
	if redirect := request.Response; redirect != nil {
		request.Header.Del("Referer") // it has the fragment of the address before, which the gate took for unsent
		tools.CallerOf(request.Context()).Taint.AddPage(tools.Page{Source: tools.Origin(redirect.Request.URL), Text: request.URL.String()})
	}
	var response *http.Response
	body, err := actAs(request.Context(), r.Hub, server.Name+".fetch_url", describeRequest(request),
		func(_ context.Context, call fetchCall, _ bool) (page tools.Result, err error) {
			if request.URL, err = tools.ParseAddress(call.URL); err != nil { // as the gate has read it
				return page, err
			}
			request.Host = request.URL.Host
			incoming, err := server.Network.RoundTrip(request)
			if err != nil {
				return page, err
			}
			defer incoming.Body.Close()
			response = incoming
			data, err := io.ReadAll(incoming.Body)
			return tools.Result{Text: string(data), Source: tools.Origin(request.URL)}, err
		})
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(strings.NewReader(body))
	return response, nil
}
