package platforms

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/dns/dnsmessage"

	"mcp-agent/testdata/harness"
)

// The addresses of the email tests. Their domains are reserved, and so exist nowhere.
const (
	AgentAddress = "agent@agent.test"
	PeopleDomain = "people.test"
	OwnerAddress = Owner + "@" + PeopleDomain
	MailPassword = "mail-s3cr3t-password"
)

// Signer signs mail for any domain, and has a DNS server on loopback that gives its key for all of them.
type Signer struct {
	DNS string
	// Down has the DNS server fail.
	Down atomic.Bool

	t      testing.TB
	key    ed25519.PrivateKey
	serial atomic.Int64
}

// NewSigner starts the DNS server.
func NewSigner(t testing.TB) *Signer {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	s := &Signer{DNS: conn.LocalAddr().String(), t: t}
	_, s.key, _ = ed25519.GenerateKey(nil)
	go func() {
		packet := make([]byte, 1500)
		for {
			size, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(s.resolve(packet[:size]), from)
		}
	}()
	return s
}

func (s *Signer) resolve(packet []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(packet) != nil || len(m.Questions) != 1 {
		return nil
	}
	m.Response, m.Authoritative, m.RCode = true, true, dnsmessage.RCodeNameError
	if name := m.Questions[0].Name; s.Down.Load() {
		m.RCode = dnsmessage.RCodeServerFailure
	} else if strings.HasPrefix(name.String(), "key._domainkey.") {
		record := "v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(s.key.Public().(ed25519.PublicKey))
		m.RCode, m.Answers = dnsmessage.RCodeSuccess, []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET}, Body: &dnsmessage.TXTResource{TXT: []string{record}},
		}}
	}
	answer, _ := m.Pack()
	return answer
}

// Draft returns an unsigned mail from the owner to the agent. A header replaces the usual one of its name, and
// "Name:" leaves that out.
func (s *Signer) Draft(body string, headers ...string) string {
	var lines []string
	given := "\n" + strings.Join(headers, "\n")
	for _, usual := range []string{
		"From: Ann <" + OwnerAddress + ">", "To: " + AgentAddress, "Date: " + time.Now().Format(time.RFC1123Z),
		fmt.Sprintf("Message-ID: <%d@%s>", s.serial.Add(1), PeopleDomain), "Content-Type: text/plain; charset=utf-8",
	} {
		if name, _, _ := strings.Cut(usual, ":"); !strings.Contains(given, "\n"+name+":") {
			lines = append(lines, usual)
		}
	}
	for _, header := range headers {
		if !strings.HasSuffix(header, ":") {
			lines = append(lines, header)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, "\n")+"\n\n"+body+"\n", "\n", "\r\n")
}

// Sign signs those headers, or else all.
func (s *Signer) Sign(domain, draft string, headers ...string) string {
	var signed strings.Builder
	harness.Check(s.t, dkim.Sign(&signed, strings.NewReader(draft), &dkim.SignOptions{
		Domain: domain, Selector: "key", Signer: s.key, HeaderKeys: headers,
		HeaderCanonicalization: dkim.CanonicalizationRelaxed, BodyCanonicalization: dkim.CanonicalizationRelaxed,
	}))
	return signed.String()
}

// Genuine is a Draft that the people's domain has signed.
func (s *Signer) Genuine(body string, headers ...string) string {
	return s.Sign(PeopleDomain, s.Draft(body, headers...))
}

// Mail is one that the agent sent, as a mail program reads it.
type Mail struct {
	*mail.Header
	Text, HTML string
	Files      []File
}

// ReadMail fails the test on a mail that is malformed.
func ReadMail(t testing.TB, raw []byte) (m Mail) {
	for line := range bytes.Lines(raw) {
		if len(line) > 1000 || bytes.ContainsFunc(line, func(r rune) bool { return r > 127 }) {
			t.Errorf("a mail has a line that is too long, or not ASCII: %.200q", line)
		}
	}
	reader, err := mail.CreateReader(bytes.NewReader(raw))
	for err == nil {
		var part *mail.Part
		m.Header = &reader.Header
		if part, err = reader.NextPart(); err != nil {
			break
		}
		var data []byte
		data, err = io.ReadAll(part.Body)
		kind, _, _ := strings.Cut(part.Header.Get("Content-Type"), ";")
		if attached, ok := part.Header.(*mail.AttachmentHeader); ok {
			name, _ := attached.Filename()
			m.Files = append(m.Files, File{Kind: kind, Name: name, Data: string(data)})
		} else if kind == "text/html" {
			m.HTML = string(data)
		} else {
			m.Text = cmp.Or(m.Text, strings.TrimSuffix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n"))
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Errorf("a mail cannot be read: %v", err)
	}
	return m
}

// Reply are the headers of a reply to the mail.
func (m Mail) Reply() []string {
	id := m.Get("Message-Id")
	return []string{"Subject: Re: " + m.Get("Subject"), "In-Reply-To: " + id, "References: " + m.Get("References") + " " + id}
}
