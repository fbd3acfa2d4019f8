package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/proxy"

	"mcp-agent/terminals/channel"
)

// commandTimeout is for an exchange that carries no mail.
const commandTimeout = 30 * time.Second

// server is an IMAP or SMTP server. Either way of connecting ends in verified TLS before any login.
type server struct {
	host, port string
	startTLS   bool
}

// parseServer reads HOST, HOST:PORT, or one of those after PROTOCOL:// for STARTTLS or PROTOCOLs:// for TLS at once.
func parseServer(protocol, text, defaultPort string) (server, error) {
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil || len(address.Path) > 1 ||
		!slices.Contains([]string{"", protocol, protocol + "s"}, address.Scheme) {
		return server{}, fmt.Errorf("%[1]s must name your provider's server, as in %[1]s.example.com or %[1]s.example.com:%s", protocol, defaultPort)
	}
	if address.Scheme == protocol {
		defaultPort = map[string]string{"imap": "143", "smtp": "587"}[protocol]
	}
	s := server{host: address.Hostname(), port: cmp.Or(address.Port(), defaultPort), startTLS: address.Scheme == protocol}
	switch s.port { // on these, only one way can work
	case "25", "143", "587":
		s.startTLS = true
	case "465", "993":
		s.startTLS = false
	}
	return s, nil
}

func (s server) tls() *tls.Config { return &tls.Config{ServerName: s.host} }

func (s server) unreachable(reason string) error {
	return fmt.Errorf("cannot talk to %s: %s; check the network, the host and the port", net.JoinHostPort(s.host, s.port), reason)
}

// link is a connection that is cut when its context ends or its time is up. The libraries set deadlines of their own,
// but wait for ever for some answers.
type link struct {
	net.Conn
	watchdog *time.Timer
	close    func()
}

// dial goes through the SOCKS proxy in ALL_PROXY, if there is one.
func (s server) dial(ctx context.Context) (*link, error) {
	dialing, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	conn, err := proxy.Dial(dialing, "tcp", net.JoinHostPort(s.host, s.port))
	if err != nil {
		return nil, s.unreachable(err.Error())
	}
	cut := func() { _ = conn.Close() }
	l, stop := &link{Conn: conn, watchdog: time.AfterFunc(commandTimeout, cut)}, context.AfterFunc(ctx, cut)
	l.close = func() {
		l.watchdog.Stop()
		stop()
		cut()
	}
	if !s.startTLS {
		secure := tls.Client(conn, s.tls())
		if err := secure.HandshakeContext(dialing); err != nil {
			l.close()
			return nil, s.unreachable(err.Error())
		}
		l.Conn = secure
	}
	return l, nil
}

// allow gives what follows so much time.
func (l *link) allow(limit time.Duration) { l.watchdog.Reset(limit) }

// allowFor gives the time for a mail of that size, on a slow line.
func (l *link) allowFor(size int64) {
	const bytesASecond = 20 << 10
	l.allow(channel.MediaTimeout + time.Duration(size/bytesASecond)*time.Second)
}

// xoauth2 is the SASL mechanism in which Google and Microsoft take an access token.
type xoauth2 struct{ username, token string }

func (x xoauth2) Start() (string, []byte, error) {
	return "XOAUTH2", []byte("user=" + x.username + "\x01auth=Bearer " + x.token + "\x01\x01"), nil
}

// Next acknowledges the challenge that explains a refusal. The refusal itself follows.
func (xoauth2) Next([]byte) ([]byte, error) { return []byte{}, nil }
