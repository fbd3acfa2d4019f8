package wsproxy

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"github.com/gorilla/websocket"

	"mcp-agent/testdata/harness"
)

func TestEveryKindOfProxy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = socket.Close()
		}
	}))
	defer server.Close()
	for _, scheme := range []string{"socks5", "socks5h", "http", "https"} {
		proxy := harness.NewProxy(t, scheme, server.Listener.Addr().String())
		address, _ := url.Parse(proxy.URL)
		roots := x509.NewCertPool()
		if proxy.Certificate != nil {
			roots.AddCert(proxy.Certificate)
		}
		dialer := Widen(websocket.Dialer{Proxy: http.ProxyURL(address), TLSClientConfig: &tls.Config{RootCAs: roots}})
		socket, response, err := dialer.DialContext(t.Context(), "ws://chat.test/", nil)
		if err != nil || !slices.Equal(proxy.Asked(), []string{"chat.test:80"}) {
			t.Fatalf("the %s proxy was asked for %q: %v", scheme, proxy.Asked(), err)
		}
		_, _ = response.Body.Close(), socket.Close()
	}
}
