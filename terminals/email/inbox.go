package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

const (
	// idleTime is how soon a dead link, or a mail that was not announced, is noticed.
	idleTime = 3 * time.Minute
	// pollTime is for servers without IDLE.
	pollTime = 15 * time.Second
)

// inbox is a read-only IMAP connection, for one goroutine.
type inbox struct {
	*link
	client   *imapclient.Client
	validity uint32
	// announced has a value if the server has told of mail since the last wait.
	announced chan struct{}
}

// entry is what the server knows of a mail.
type entry struct {
	uid     imap.UID
	size    int64
	arrived time.Time
}

func (a *account) openInbox(ctx context.Context) (*inbox, error) {
	token, err := a.accessToken(ctx)
	if err != nil {
		return nil, err
	}
	link, err := a.imap.dial(ctx)
	if err != nil {
		return nil, err
	}
	in := &inbox{link: link, announced: make(chan struct{}, 1)}
	if err := a.examine(in, token); err != nil {
		link.close()
		return nil, err
	}
	return in, nil
}

// examine logs in and opens the inbox.
func (a *account) examine(in *inbox, token string) (err error) {
	options := &imapclient.Options{TLSConfig: a.imap.tls(), UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: in.announce}}
	if !a.imap.startTLS {
		in.client = imapclient.New(in.Conn, options)
	} else if in.client, err = imapclient.NewStartTLS(in.Conn, options); err != nil {
		return a.imap.unreachable(a.excerpt(err))
	}
	if err := in.client.WaitGreeting(); err != nil {
		return a.imap.unreachable(a.excerpt(err))
	}
	if token != "" {
		err = in.client.Authenticate(xoauth2{a.username, token})
	} else {
		err = in.client.Login(a.username, a.password).Wait()
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok && !slices.Contains(passingTroubles, refusal.Code) {
		return a.refusedLogin(a.imap.host, err, token)
	} else if err != nil {
		return a.imap.unreachable(a.excerpt(err, token))
	}
	// NetEase opens no mailbox without ID, and servers that do not offer it may hang up on it.
	if in.client.Caps().Has(imap.CapID) {
		_, _ = in.client.ID(&imap.IDData{Name: "mcp-agent", Version: a.channel.Version}).Wait() // the next command shows what matters
	}
	mailbox, err := in.client.Select("INBOX", &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return fmt.Errorf("%s did not open the inbox (%s); check that IMAP is switched on for the mailbox", a.imap.host, a.excerpt(err))
	}
	in.validity = mailbox.UIDValidity
	return nil
}

// passingTroubles refuse a login that is not wrong.
var passingTroubles = []imap.ResponseCode{imap.ResponseCodeUnavailable, imap.ResponseCodeLimit, imap.ResponseCodeInUse, imap.ResponseCodeServerBug}

func (in *inbox) announce(data *imapclient.UnilateralDataMailbox) {
	if data.NumMessages == nil {
		return
	}
	select {
	case in.announced <- struct{}{}:
	default:
	}
}

// list returns the mails after a UID, in order.
func (in *inbox) list(after imap.UID) ([]entry, error) {
	entries, err := in.fetchEntries(imap.UIDSet{{Start: after + 1, Stop: 0}})
	// N:* also has the newest mail if that is below N.
	return slices.DeleteFunc(entries, func(e entry) bool { return e.uid <= after }), err
}

// newest returns the last mail, or a zero entry if there is none.
func (in *inbox) newest() (last entry, err error) {
	entries, err := in.fetchEntries(imap.SeqSetNum(in.count()))
	if len(entries) > 0 {
		last = entries[len(entries)-1]
	}
	return last, err
}

// count is the number of mails, as last announced. It is 0 once the connection has ended.
func (in *inbox) count() uint32 {
	if mailbox := in.client.Mailbox(); mailbox != nil {
		return mailbox.NumMessages
	}
	return 0
}

func (in *inbox) fetchEntries(mails imap.NumSet) (entries []entry, err error) {
	in.allow(commandTimeout)
	if in.count() == 0 { // some servers refuse a fetch from an empty inbox
		return nil, in.client.Noop().Wait()
	}
	fetch := in.client.Fetch(mails, &imap.FetchOptions{UID: true, RFC822Size: true, InternalDate: true})
	for message := fetch.Next(); message != nil; message = fetch.Next() {
		in.allow(commandTimeout)
		// A server may add what another client has changed, which has no date.
		if data, err := message.Collect(); err == nil && !data.InternalDate.IsZero() {
			entries = append(entries, entry{data.UID, data.RFC822Size, data.InternalDate})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.uid, b.uid) })
	return entries, fetch.Close()
}

// read returns a mail's header or all of it, and leaves it unread. It returns nothing if the mail is gone.
func (in *inbox) read(e entry, part imap.PartSpecifier) ([]byte, error) {
	if in.allow(commandTimeout); part == imap.PartSpecifierNone {
		in.allowFor(e.size)
	}
	section := &imap.FetchItemBodySection{Specifier: part, Peek: true}
	messages, err := in.client.Fetch(imap.UIDSetNum(e.uid), &imap.FetchOptions{UID: true, BodySection: []*imap.FetchItemBodySection{section}}).Collect()
	if _, refused := errors.AsType[*imap.Error](err); refused {
		return nil, undecided{err}
	}
	for _, message := range messages {
		if data := message.FindBodySection(section); data != nil {
			return data, err
		}
	}
	return nil, err
}

// wait returns when there may be new mail.
func (in *inbox) wait() error {
	in.allow(idleTime + commandTimeout)
	if !in.client.Caps().Has(imap.CapIdle) {
		in.sleep(pollTime)
		return in.client.Noop().Wait()
	}
	idle, err := in.client.Idle()
	if err != nil {
		return err
	}
	in.sleep(idleTime)
	if err := idle.Close(); err != nil {
		return err
	}
	return idle.Wait()
}

func (in *inbox) sleep(longest time.Duration) {
	select {
	case <-in.announced:
	case <-in.client.Closed():
	case <-time.After(longest):
	}
}
