package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// MaxBody is the most that a response may hold, once decompressed.
const MaxBody = 32 << 20

var (
	// ErrHost is for a host that Network does not grant.
	ErrHost = errors.New("not an allowed host")
	// ErrPrivate is for a host that Network does not name, and whose address is not on the internet.
	ErrPrivate = errors.New("a loopback, private or link-local address")

	errBody = fmt.Errorf("the response is %w: the limit is %d MiB", ErrTooLarge, MaxBody>>20)
)

// Network says where requests may go. Its zero value allows nothing.
type Network struct {
	// Hosts may be reached at any address, except that a bare "*" covers public addresses only.
	Hosts Hosts
	// Public admits every other host that has a public address.
	Public bool
	// Private admits every host, at any address.
	Private bool
}

// Client returns a client that applies the rules to every request and redirect, and fails a body past MaxBody.
// Clients are cheap and share their connections. There is no overall timeout: give the request a context.
func (n Network) Client() *http.Client { return &http.Client{Transport: n} }

// RoundTrip makes Network an http.RoundTripper. Its error matches ErrNotSent if the request failed before it had a connection.
func (n Network) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := n.route(request)
	if err != nil {
		return nil, Refuse(request, err)
	}
	// Writing goes on beside a RoundTrip that has failed, so only the lack of a connection proves that nothing was written.
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil && !connected.Load() {
		return nil, hopNotSent(request, err)
	}
	if err != nil {
		return nil, err
	}
	if response.ContentLength > MaxBody && request.Method != http.MethodHead {
		_ = response.Body.Close()
		return nil, errBody
	}
	response.Body = cappedBody{Counted(request.Context(), http.MaxBytesReader(nil, response.Body, MaxBody)), response.Body}
	return response, nil
}

func (n Network) route(request *http.Request) (http.RoundTripper, error) {
	u := request.URL
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("only http:// and https:// addresses can be fetched")
	case n.Private || n.Hosts.vouchFor(u):
		return anyAddress(), nil
	case !n.Public && !n.Hosts.Match(u):
		return nil, fmt.Errorf("%s is %w", u.Host, ErrHost)
	}
	if proxy, err := http.ProxyFromEnvironment(request); err != nil || proxy == nil {
		return publicOnly(), err
	}
	return anyAddress(), checkBeforeProxy(request.Context(), u)
}

// The two kinds of connection have a pool each, so that one made under a grant never serves a request without it.
var (
	anyAddress = sync.OnceValue(func() *http.Transport { return newTransport(http.ProxyFromEnvironment, nil) })
	publicOnly = sync.OnceValue(func() *http.Transport { return newTransport(nil, checkDial) })
)

func newTransport(proxy func(*http.Request) (*url.URL, error), control func(string, string, syscall.RawConn) error) *http.Transport {
	return &http.Transport{
		Proxy:             proxy,
		DialContext:       (&net.Dialer{Timeout: 30 * time.Second, Control: control}).DialContext,
		ForceAttemptHTTP2: true, // a custom dialer turns it off
		// Requests share one HTTP/2 connection, so a dead one must be noticed.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        90 * time.Second,
		TLSHandshakeTimeout:    15 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// checkDial sees the address that is about to be connected, so a name cannot change its answer after the check.
func checkDial(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if !isPublic(target.Addr()) {
		return fmt.Errorf("%s is %w", target.Addr(), ErrPrivate)
	}
	return nil
}

// checkBeforeProxy does what can be done when a proxy will do the dialling.
func checkBeforeProxy(ctx context.Context, u *url.URL) error {
	host := HostName(u)
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !isPublic(a) }) || err != nil && !isPublicName(host) {
		return fmt.Errorf("%s is %w", host, ErrPrivate)
	}
	return nil
}

// isPublicName judges a name that only the proxy can resolve. It may read 2130706433 or 0x7f.1 as an address.
func isPublicName(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	top := host[dot+1:]
	return dot > 0 && top != "" && top[0] >= 'a' && top[0] <= 'z' &&
		!slices.Contains([]string{"localhost", "local", "internal", "lan"}, top)
}

type cappedBody struct {
	io.Reader
	io.Closer
}

func (b cappedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = errBody
	}
	return n, err
}
