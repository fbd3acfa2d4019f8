package email

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-message/mail"
)

// A mail's Date must lie this near to its arrival, or an old mail could be sent in again. Together they stay under the
// 72 hours for which the store knows a repeat.
const (
	mostBehind = 48 * time.Hour
	mostAhead  = 16 * time.Hour
)

// singleHeaders may stand only once. A signature covers the last of a name, and a reader may take the first.
var singleHeaders = []string{"From", "To", "Cc", "Subject", "Date", "Message-Id", "Content-Type", "Content-Transfer-Encoding"}

// screen sets the sender, and ignores a mail that is not to be heard even if it is genuine.
func (a *account) screen(m *received) error {
	from, err := m.header.AddressList("From")
	if err != nil || len(from) != 1 || !isAddress(from[0].Address) {
		return ignored("its From is not one plain address")
	}
	if m.sender = strings.ToLower(from[0].Address); strings.EqualFold(m.sender, a.owner) {
		m.sender = a.owner
	}
	for _, name := range singleHeaders {
		if len(m.header.Values(name)) > 1 {
			return ignored("it has more than one " + name)
		}
	}
	messageID, _ := m.header.MessageID()
	_, ours := ownThread(messageID)
	date, err := m.header.Date()
	switch {
	case strings.EqualFold(m.sender, a.address) || ours:
		return ignored("an agent sent it")
	case automatic(m.header) != "":
		return ignored("a machine sent it: " + automatic(m.header))
	case m.sender != a.owner && !a.channel.Settings().AllowAnyone:
		return ignored("it is not from the owner")
	case len(a.addressedIn(m.header)) == 0 && a.secret != "":
		return ignored("neither To nor Cc has the address with the secret")
	case len(a.addressedIn(m.header)) == 0:
		return ignored("neither To nor Cc has " + a.address)
	case err != nil || m.arrived.Sub(date) > mostBehind || date.Sub(m.arrived) > mostAhead:
		return ignored("its Date is missing, or far from when it arrived")
	case m.size > largestMail:
		return ignored(fmt.Sprintf("it is over the limit of %d MiB", largestMail>>20))
	}
	return nil
}

// addressedIn returns those of To and Cc that name the agent. A mail that names it in neither was written to someone else.
func (a *account) addressedIn(header mail.Header) (names []string) {
	ours := a.address
	if a.secret != "" {
		ours = a.secretAddress()
	}
	for _, name := range []string{"To", "Cc"} {
		list, _ := header.AddressList(name) // one that cannot be read names nobody
		if slices.ContainsFunc(list, func(to *mail.Address) bool { return isAddress(to.Address) && strings.EqualFold(to.Address, ours) }) {
			names = append(names, name)
		}
	}
	return names
}

// automatic returns the header that shows a mail to be a machine's, or "". See RFC 3834.
func automatic(header mail.Header) string {
	word := func(name string) string {
		value, _, _ := strings.Cut(strings.ReplaceAll(header.Get(name), "(", ";"), ";")
		return strings.ToLower(strings.TrimSpace(value))
	}
	switch {
	case word("Auto-Submitted") != "" && word("Auto-Submitted") != "no":
		return "Auto-Submitted"
	case word("Return-Path") == "<>":
		return "an empty Return-Path"
	case word("Content-Type") == "multipart/report":
		return "multipart/report"
	case slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, word("Precedence")):
		return "Precedence"
	}
	for _, name := range []string{"List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond", "X-Qq-Auto-Reply", "X-Failed-Recipients"} {
		if header.Has(name) {
			return name
		}
	}
	from, _ := header.AddressList("From")
	for _, sender := range from {
		local, _, _ := strings.Cut(strings.NewReplacer("-", "", "_", "", ".", "").Replace(strings.ToLower(sender.Address)), "@")
		if slices.Contains([]string{"mailerdaemon", "noreply", "donotreply"}, local) {
			return "From"
		}
	}
	return ""
}
