package platforms

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"mcp-agent/testdata/harness"
)

// Email is a mail provider: IMAP, SMTP and OAuth, all over TLS. It has the quirks that real Dovecot lacks.
type Email struct {
	fake
	*Signer
	// Trust is the variable that has a process accept its certificate.
	Trust string

	// NeedsID is NetEase's rule. Without it, ID is not offered, and ends the connection.
	NeedsID, NoIdle bool
	// OAuth has Keys name that in place of a password, which is then refused.
	OAuth bool
	// Refusals answer the next mails' recipients. With LoseAnswer, the next mail is taken but not confirmed.
	Refusals   []*smtp.SMTPError
	LoseAnswer bool
	Mails      []Mail
	Logins     int

	imap, smtp, tenant string
	validity, lastUID  int
	inbox              []storedMail
	said               map[string]string
	sessions           map[net.Conn]bool
	// watched is set once a client has waited for mail.
	watched                 bool
	accessToken, grant      string
	challenge, redirectedTo string
}

type storedMail struct {
	uid     int
	arrived time.Time
	raw     string
}

// LargestMail is what the SMTP server takes.
const LargestMail = 1_000_000

// NewEmail starts the provider.
func NewEmail(t testing.TB) *Email {
	e := &Email{Signer: NewSigner(t), validity: 1, said: map[string]string{}, sessions: map[net.Conn]bool{}}
	e.start(t)
	e.mux.HandleFunc("GET /authorize", e.authorize)
	e.mux.HandleFunc("POST /token", e.token)
	tenant := httptest.NewTLSServer(&e.fake)
	t.Cleanup(tenant.Close)
	e.tenant, e.Trust = tenant.URL, trust(t, tenant)
	listen := func() net.Listener {
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: tenant.TLS.Certificates})
		harness.Check(t, err)
		t.Cleanup(func() { _ = listener.Close(); e.Drop() })
		return listener
	}
	imapListener, smtpListener := listen(), listen()
	e.imap, e.smtp = imapListener.Addr().String(), smtpListener.Addr().String()
	go e.serveIMAP(imapListener)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &smtpSession{Email: e, conn: c}, nil }))
	server.MaxMessageBytes, server.ErrorLog = LargestMail, log.New(io.Discard, "", 0)
	go func() { _ = server.Serve(smtpListener) }()
	return e
}

func trust(t testing.TB, server *httptest.Server) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	harness.Check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return "SSL_CERT_FILE=" + path
}

func (*Email) Type() string { return "email" }

func (e *Email) Keys() map[string]string {
	keys := map[string]string{"address": AgentAddress, "owner": OwnerAddress, "imap": e.imap, "smtp": e.smtp, "dns": e.DNS, "password": MailPassword}
	if e.OAuth {
		keys["password"], keys["oauth"], keys["client_id"] = "", e.tenant, "app"
	}
	return keys
}

// Deliver puts a mail in the inbox, once the agent has begun to watch that.
func (e *Email) Deliver(raw string) {
	e.Until("the agent to watch the inbox", func() bool { return e.watched })
	e.Place(raw, time.Now())
}

// Place puts a mail in the inbox at once.
func (e *Email) Place(raw string, arrived time.Time) {
	e.Set(func() {
		e.lastUID++
		e.inbox = append(e.inbox, storedMail{e.lastUID, arrived, raw})
	})
}

// Say sends a genuine mail, in the one thread that its sender has.
func (e *Email) Say(in Incoming) string {
	from := cmp.Or(in.From, Owner) + "@" + PeopleDomain
	raw := e.Genuine(in.Text, "From: "+from, "References: <"+from+">")
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(raw)))
	e.Set(func() { e.said[id] = raw })
	e.Deliver(raw)
	return id
}

func (e *Email) Repeat(id string) { e.Deliver(get(&e.fake, func() string { return e.said[id] })) }

func (e *Email) Drop() { e.Set(e.hangUpAll) }

func (e *Email) hangUpAll() {
	for conn := range e.sessions {
		_ = conn.(*tls.Conn).NetConn().Close()
	}
	clear(e.sessions)
}

// Renumber changes UIDVALIDITY, and gives every mail a lower UID than the last had, if it can.
func (e *Email) Renumber() {
	e.Set(func() {
		e.validity++
		e.inbox = slices.Delete(e.inbox, 0, min(1, len(e.inbox)))
		for i := range e.inbox {
			e.inbox[i].uid = i + 1
		}
		e.lastUID = len(e.inbox)
		e.hangUpAll()
	})
}

func (e *Email) Throttle() {
	e.Set(func() {
		e.Refusals = append(e.Refusals, &smtp.SMTPError{Code: 451, EnhancedCode: smtp.EnhancedCode{4, 7, 28}, Message: "Rate limited"})
	})
}

// AwaitMail returns the first mail from the agent that has the text.
func (e *Email) AwaitMail(text string) (found Mail) {
	e.fake.t.Helper()
	e.Until(fmt.Sprintf("a mail with %q", text), func() bool {
		return slices.ContainsFunc(e.Mails, func(m Mail) bool { found = m; return strings.Contains(m.Text, text) })
	})
	return found
}

// accepts checks a password, or the response of XOAUTH2. It needs the lock.
func (e *Email) accepts(credential string) bool {
	e.Logins++
	if e.OAuth {
		return e.accessToken != "" && credential == "user="+AgentAddress+"\x01auth=Bearer "+e.accessToken+"\x01\x01"
	}
	return credential == AgentAddress+" "+MailPassword
}

// authorize consents at once, and answers with the address that a browser would be sent to.
func (e *Email) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Get("client_id") != "app" || query.Get("code_challenge_method") != "S256" || !strings.Contains(query.Get("scope"), "offline_access") {
		e.refuse(w, "the login asks for %v", query)
		return
	}
	e.challenge, e.redirectedTo = query.Get("code_challenge"), query.Get("redirect_uri")
	fmt.Fprint(w, e.redirectedTo+"?code=granted&state="+query.Get("state"))
}

// token takes each refresh token once.
func (e *Email) token(w http.ResponseWriter, r *http.Request) {
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	granted := r.FormValue("code") == "granted" && base64.RawURLEncoding.EncodeToString(proof[:]) == e.challenge && r.FormValue("redirect_uri") == e.redirectedTo
	if r.FormValue("client_id") != "app" || !granted && (e.grant == "" || r.FormValue("refresh_token") != e.grant) {
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "no such grant as " + r.FormValue("refresh_token")})
		return
	}
	e.accessToken, e.grant = e.newSecret("access"), e.newSecret("refresh")
	answer(w, http.StatusOK, object{"access_token": e.accessToken, "refresh_token": e.grant, "token_type": "Bearer", "expires_in": 3600})
}

// Revoke ends the OAuth grant.
func (e *Email) Revoke() { e.Set(func() { e.accessToken, e.grant = "", "" }) }

type smtpSession struct {
	*Email
	conn     *smtp.Conn
	loggedIn bool
	to       []string
}

func (*smtpSession) AuthMechanisms() []string { return []string{sasl.Plain, "XOAUTH2"} }

func (s *smtpSession) Auth(mechanism string) (sasl.Server, error) {
	if mechanism == sasl.Plain {
		return sasl.NewPlainServer(func(_, username, password string) error { return s.logIn(username + " " + password) }), nil
	}
	return s, nil
}

// Next is the server's side of XOAUTH2.
func (s *smtpSession) Next(response []byte) ([]byte, bool, error) {
	return nil, true, s.logIn(string(response))
}

func (s *smtpSession) logIn(credential string) error {
	if s.loggedIn = get(&s.fake, func() bool { return s.accepts(credential) }); !s.loggedIn {
		return smtp.ErrAuthFailed
	}
	return nil
}

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.loggedIn || from != AgentAddress {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) (err error) {
	s.Set(func() {
		if s.to = append(s.to, to); len(s.Refusals) > 0 {
			err, s.Refusals = s.Refusals[0], s.Refusals[1:]
		}
	})
	return err
}

func (s *smtpSession) Data(content io.Reader) error {
	raw, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	m := ReadMail(s.fake.t, raw)
	s.Set(func() {
		s.Mails = append(s.Mails, m)
		for _, to := range s.to {
			s.sent = append(s.sent, Sent{ID: m.Get("Message-Id"), To: strings.TrimSuffix(to, "@"+PeopleDomain), Text: m.Text})
		}
		if s.LoseAnswer {
			s.LoseAnswer = false
			_ = s.conn.Conn().Close()
		}
	})
	return nil
}

func (s *smtpSession) Reset()      { s.to = nil }
func (*smtpSession) Logout() error { return nil }
