package email

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mcp-agent/terminals/channel"
)

// Type is the email channel.
var Type = &channel.Type{
	Name: "email",
	Keys: []channel.Key{
		{Name: "address"}, {Name: "owner"}, {Name: "imap"}, {Name: "smtp"},
		{Name: "username"}, {Name: "password", Secret: true},
		{Name: "oauth"}, {Name: "client_id"}, {Name: "client_secret", Secret: true},
		{Name: "dns"}, {Name: "auth_server"}, {Name: "secret", Secret: true},
		{Name: "hourly_mails"},
	},
	AccountKey: "address", OwnerKey: "owner",
	Check: func(keys map[string]string) error {
		_, err := settingsOf(keys)
		return err
	},
	New: func(c *channel.Channel) channel.Platform { return newAccount(c) },
}

const (
	defaultHourlyMails = 60
	shortestSecret     = 12
)

type settings struct {
	address, owner     string
	imap, smtp         server
	username, password string
	// oauth is "google", "microsoft" or a Microsoft tenant's address, or "" with a password.
	oauth, clientID, clientSecret string
	// At most one of these is set. secret or authServer proves a sender in place of DKIM, whose keys dns has.
	dns, authServer, secret string
	hourlyMails             int
}

func settingsOf(keys map[string]string) (s settings, err error) {
	s = settings{
		address: keys["address"], owner: keys["owner"],
		username: cmp.Or(keys["username"], keys["address"]), password: keys["password"],
		oauth: keys["oauth"], clientID: keys["client_id"], clientSecret: keys["client_secret"],
		dns: keys["dns"], authServer: strings.ToLower(keys["auth_server"]), secret: keys["secret"],
	}
	if _, err := netip.ParseAddr(s.dns); err == nil {
		s.dns = net.JoinHostPort(s.dns, "53")
	}
	if s.hourlyMails, err = strconv.Atoi(cmp.Or(keys["hourly_mails"], strconv.Itoa(defaultHourlyMails))); err != nil || s.hourlyMails < 1 {
		return s, errors.New("hourly_mails must be a whole number from 1 up")
	}
	var imapErr, smtpErr error
	s.imap, imapErr = parseServer("imap", keys["imap"], "993")
	s.smtp, smtpErr = parseServer("smtp", keys["smtp"], "465")
	return s, cmp.Or(s.checkAddresses(), imapErr, smtpErr, s.checkLogin(), s.checkProof())
}

func (s settings) checkAddresses() error {
	switch {
	case !isAddress(s.address):
		return errors.New("address must be that of the agent's own mailbox, as in agent@example.com")
	case !isAddress(s.owner):
		return errors.New("owner must be the one address that you write from, as in you@example.com; email has no pairing")
	case strings.EqualFold(s.address, s.owner):
		return errors.New("address and owner are the same, so the agent would answer itself; give it a mailbox of its own")
	}
	return nil
}

func (s settings) checkLogin() error {
	switch {
	case (s.password == "") == (s.oauth == ""):
		return errors.New("give either password or oauth; most providers want an app password, and not the one that you log in with")
	case s.oauth != "" && providerOf(s.oauth) == nil:
		return errors.New(`oauth must be "google", "microsoft" or a tenant's address, as in https://login.microsoftonline.com/TENANT/oauth2/v2.0`)
	case s.oauth != "" && s.clientID == "":
		return errors.New("oauth needs client_id; register an app with the provider, and copy its id")
	}
	return nil
}

func (s settings) checkProof() error {
	_, dnsErr := netip.ParseAddrPort(s.dns)
	switch {
	case s.secret != "" && s.authServer != "", s.dns != "" && s.secret+s.authServer != "":
		return errors.New("dns, auth_server and secret belong to three ways of proving a sender; keep one")
	case s.dns != "" && dnsErr != nil:
		return errors.New("dns must be an IP address, with a port if that is not 53")
	case s.authServer != "" && !strings.Contains(s.authServer, "."):
		return errors.New("auth_server must be the name that begins your provider's Authentication-Results header, as in mx.google.com")
	case s.secret != "" && (len(s.secret) < shortestSecret || strings.Trim(s.secret, "0123456789abcdefghijklmnopqrstuvwxyz") != ""):
		return fmt.Errorf("secret must be at least %d random digits and lower-case letters", shortestSecret)
	}
	return nil
}

// secretAddress is where the owner writes to, if the secret is the proof.
func (s settings) secretAddress() string { return strings.Replace(s.address, "@", "+"+s.secret+"@", 1) }

var addressPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\w.'+=-]{1,64}@[A-Za-z0-9-]{1,63}(\.[A-Za-z0-9-]{1,63})+$`)
})

// isAddress takes only ASCII, in which no two addresses look or fold alike, and nothing that needs quoting.
func isAddress(text string) bool { return addressPattern().MatchString(text) }

func domainOf(address string) string {
	return strings.ToLower(address[strings.LastIndex(address, "@")+1:])
}

// within reports whether a host is the domain, or one beneath it.
func within(host, domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(host), "."+strings.ToLower(domain))
}
