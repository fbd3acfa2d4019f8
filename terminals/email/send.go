package email

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"mcp-agent/terminals/channel"
)

// SendWhole sends a message as one mail.
func (a *account) SendWhole(ctx context.Context, m channel.Whole) error {
	to, thread := m.To.ID, m.To.Thread
	if m.To.Group || !isAddress(to) || strings.EqualFold(to, a.address) || thread != "" && !ownID().MatchString(a.messageID(m.Key, thread)) {
		return channel.Failf(channel.Refused, "%q is not someone else's email address", m.To.ID)
	}
	mail, err := a.compose(ctx, m)
	if err != nil {
		return err
	}
	if err := a.count(ctx, to, 1); err != nil {
		return err
	}
	sender, err := a.openSMTP(ctx)
	if err == nil {
		defer sender.close()
		err = a.submit(sender, to, mail)
	}
	if err != nil {
		_ = a.count(context.WithoutCancel(ctx), to, -1) // at worst the hour has room for one less
	}
	return err
}

// hour counts the mails since a time.
type hour struct {
	Since time.Time
	Mails int
}

// count keeps to hourly_mails, which slows a loop with a machine that does not say that it is one.
// The owner's mails are counted apart, so that others cannot use them up.
func (a *account) count(ctx context.Context, to string, mails int) error {
	a.counting.Lock()
	defer a.counting.Unlock()
	key := "hour/others"
	if to == a.owner {
		key = "hour/owner"
	}
	var h hour
	if err := a.channel.State(ctx, key, &h); err != nil {
		return err
	}
	if age := time.Since(h.Since); age < 0 || age >= time.Hour {
		h = hour{Since: time.Now()}
	}
	if h.Mails += mails; h.Mails > a.hourlyMails {
		slog.Warn("mail is held by hourly_mails", "channel", a.channel.Name, "until", h.Since.Add(time.Hour))
		return channel.Failf(channel.Throttled, "this hour's %d mails are sent; hourly_mails sets that limit", a.hourlyMails).After(time.Until(h.Since.Add(time.Hour)))
	}
	return a.channel.SetState(ctx, key, h)
}

// submission is an SMTP connection that has logged in.
type submission struct {
	*link
	client *smtp.Client
}

func (a *account) openSMTP(ctx context.Context) (*submission, error) {
	token, err := a.accessToken(ctx)
	if err != nil {
		return nil, err
	}
	link, err := a.smtp.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &submission{link: link}
	if err := a.authenticate(s, token); err != nil {
		link.close()
		return nil, err
	}
	return s, nil
}

func (a *account) authenticate(s *submission, token string) (err error) {
	if a.smtp.startTLS {
		s.client, err = smtp.NewClientStartTLS(s.Conn, a.smtp.tls())
	} else {
		s.client = smtp.NewClient(s.Conn)
	}
	if err == nil {
		err = s.client.Hello(domainOf(a.address))
	}
	if err != nil {
		return a.smtp.unreachable(a.excerpt(err))
	}
	mechanism := sasl.NewPlainClient("", a.username, a.password)
	if token != "" {
		mechanism = xoauth2{a.username, token}
	} else if !s.client.SupportsAuth(sasl.Plain) {
		mechanism = sasl.NewLoginClient(a.username, a.password)
	}
	err = s.client.Auth(mechanism)
	if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok && !refusal.Temporary() {
		return a.refusedLogin(a.smtp.host, err, token)
	} else if err != nil {
		return a.smtp.unreachable(a.excerpt(err, token))
	}
	return nil
}

func (a *account) submit(s *submission, to string, mail []byte) error {
	if limit, _ := s.client.MaxMessageSize(); limit > 0 && len(mail) > limit {
		return channel.Failf(channel.Refused, "the mail has %.1f MB and %s takes %.1f; encoding makes files a third larger",
			float64(len(mail))/1e6, a.smtp.host, float64(limit)/1e6)
	}
	s.allowFor(int64(len(mail)))
	if err := s.client.Mail(a.address, nil); err != nil { // which is about the account, and so is no reason to give this mail up
		return channel.Failf(channel.Temporary, "%s takes no mail from %s: %s", a.smtp.host, a.address, a.excerpt(err))
	}
	if err := s.client.Rcpt(to, nil); err != nil {
		return a.explain(err)
	}
	data, err := s.client.Data()
	if err == nil {
		_, err = data.Write(mail)
	}
	if err == nil {
		err = data.Close()
	}
	if err != nil {
		return a.explain(err)
	}
	s.allow(time.Second)
	_ = s.client.Quit() // the mail is taken
	return nil
}

// explain says what becomes of a mail that the server did not take.
func (a *account) explain(err error) error {
	refusal, ok := errors.AsType[*smtp.SMTPError](err)
	switch {
	case !ok:
		return a.smtp.unreachable(a.excerpt(err))
	case refusal.EnhancedCode == smtp.EnhancedCode{5, 4, 5}: // Gmail's daily limit
		return channel.Failf(channel.Throttled, "%s takes no more mail for now: %s", a.smtp.host, a.excerpt(err)).After(time.Hour)
	case refusal.Temporary():
		return channel.Failf(channel.Temporary, "%s takes no mail just now: %s", a.smtp.host, a.excerpt(err))
	}
	return channel.Failf(channel.Refused, "%s refused the mail: %s", a.smtp.host, a.excerpt(err))
}
