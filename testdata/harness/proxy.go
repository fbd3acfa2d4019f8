package harness

import (
	"bufio"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Proxy tunnels every connection to one of the test's servers, whatever host is asked for.
type Proxy struct {
	URL string
	// Certificate is that of an https proxy.
	Certificate *x509.Certificate

	target string
	mu     sync.Mutex
	asked  []string
}

// NewProxy starts an http, https, socks5 or socks5h proxy.
func NewProxy(t testing.TB, scheme, target string) *Proxy {
	p := &Proxy{target: target}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			p.tunnel(conn, r.Host, "HTTP/1.1 200 OK\r\n\r\n")
		}
	}))
	t.Cleanup(server.Close)
	switch p.URL = scheme + "://" + server.Listener.Addr().String(); {
	case strings.HasPrefix(scheme, "socks"):
		go func() {
			for conn, err := server.Listener.Accept(); err == nil; conn, err = server.Listener.Accept() {
				go p.socks(conn)
			}
		}()
	case scheme == "https":
		server.StartTLS()
		p.Certificate = server.Certificate()
	default:
		server.Start()
	}
	return p
}

// Asked returns the addresses that clients wanted.
func (p *Proxy) Asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}

// socks takes only host names.
func (p *Proxy) socks(conn net.Conn) {
	reader := bufio.NewReader(conn)
	next := func(count int) []byte {
		data := make([]byte, count)
		_, _ = io.ReadFull(reader, data)
		return data
	}
	next(int(next(2)[1]))
	_, _ = conn.Write([]byte{5, 0})
	const byName = 3
	if next(4)[3] != byName {
		_ = conn.Close()
		return
	}
	host := next(int(next(1)[0]))
	p.tunnel(conn, fmt.Sprintf("%s:%d", host, binary.BigEndian.Uint16(next(2))), "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
}

func (p *Proxy) tunnel(client net.Conn, asked, success string) {
	defer client.Close()
	p.mu.Lock()
	p.asked = append(p.asked, asked)
	p.mu.Unlock()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, success)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
