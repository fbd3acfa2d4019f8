// Package email is the channel for a mailbox of the agent's own: IMAP in, and SMTP out. It hears only senders whom it
// can prove, and answers no machine.
package email

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"mcp-agent/terminals/channel"
)

// account is the Platform.
type account struct {
	settings
	channel *channel.Channel
	token   channel.Token
	// counting guards the stored counts of the hour's mails.
	counting sync.Mutex
	// held belongs to the goroutine that listens.
	held hold
}

func newAccount(c *channel.Channel) *account {
	useCharsets()
	a := &account{channel: c}
	a.settings, _ = settingsOf(c.Settings().Keys) // Type.Check refuses those that it cannot read
	a.token.Fetch = a.refresh
	return a
}

// Probe logs in to both servers, and reads and sends nothing.
func (a *account) Probe(ctx context.Context) (string, error) {
	inbox, err := a.openInbox(ctx)
	if err != nil {
		return "", err
	}
	defer inbox.close()
	sender, err := a.openSMTP(ctx)
	if err != nil {
		return "", err
	}
	defer sender.close()
	proof, err := a.probeProof(ctx)
	return fmt.Sprintf("logged in to %s and %s; %s is proved by %s", a.imap.host, a.smtp.host, a.owner, proof), err
}

var errWhole = errors.New("a mail comes and goes whole, with its files")

func (*account) Send(context.Context, channel.Outgoing) (string, error)  { return "", errWhole }
func (*account) Download(context.Context, channel.Media) ([]byte, error) { return nil, errWhole }
func (*account) TextLimit() int                                          { return channel.Unlimited }

// excerpt makes a server's words fit for an error.
func (a *account) excerpt(err error, more ...string) string {
	return channel.Excerpt(err.Error(), append(more, a.password, a.clientSecret, a.secret)...)
}

// refusedLogin is not tried again soon, since providers lock an account whose logins keep failing.
func (a *account) refusedLogin(host string, err error, token string) error {
	remedy := "check username and password; most providers want IMAP switched on and an app password, and Outlook takes only oauth"
	if a.oauth != "" {
		a.token.Drop(token)
		remedy = "check that IMAP and SMTP are allowed for the mailbox, and run `mcp-agent email login` as " + a.username
	}
	return channel.Failf(channel.Temporary, "%s refused the login (%s); %s", host, a.excerpt(err, token), remedy).After(channel.FinalWait)
}
