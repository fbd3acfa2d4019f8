// Package wsproxy lets a WebSocket use every kind of proxy that net/http does. The dialer itself knows only http://
// and socks5://.
package wsproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"

	"github.com/gorilla/websocket"
)

// Widen returns a dialer for one connection, whose Proxy may also name socks5h:// or https://.
func Widen(dialer websocket.Dialer) *websocket.Dialer {
	find, dial := dialer.Proxy, dialer.NetDialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	var tlsHost string
	dialer.Proxy = func(request *http.Request) (*url.URL, error) {
		found, err := find(request)
		if found == nil {
			return nil, err
		}
		proxy := *found
		switch proxy.Scheme {
		case "socks5", "socks5h": // the dialer leaves names to the proxy under either
			proxy.Scheme, proxy.Host = "socks5", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "1080"))
		case "https":
			proxy.Scheme, proxy.Host, tlsHost = "http", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")), proxy.Hostname()
		}
		return &proxy, nil
	}
	dialer.NetDialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil || tlsHost == "" {
			return conn, err
		}
		settings := cmp.Or(dialer.TLSClientConfig, new(tls.Config)).Clone()
		settings.ServerName = tlsHost
		return tls.Client(conn, settings), nil
	}
	return &dialer
}
