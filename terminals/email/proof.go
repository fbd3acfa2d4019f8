package email

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-msgauth/authres"
	"github.com/emersion/go-msgauth/dkim"
)

// prove ignores a screened mail unless its sender has really written it.
func (a *account) prove(ctx context.Context, m received) error {
	switch {
	case a.secret != "" && m.sender != a.owner: // a guest who knew the secret could write as the owner
		return ignored("the secret proves only the owner")
	case a.secret != "": // which screen has found
		return nil
	case a.authServer != "":
		return a.proveByDMARC(m)
	}
	return a.proveByDKIM(ctx, m)
}

func (a *account) proveByDKIM(ctx context.Context, m received) error {
	const mostSignatures = 8
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	domain := domainOf(m.sender)
	lookup := func(name string) ([]string, error) {
		if _, signer, _ := strings.Cut(name, "._domainkey."); !within(domain, signer) {
			return nil, errors.New("it is another domain's")
		}
		return a.lookupTXT(ctx, name)
	}
	// An error leaves no signatures, or only the first few.
	signatures, _ := dkim.VerifyWithOptions(bytes.NewReader(m.raw), &dkim.VerifyOptions{LookupTXT: lookup, MaxVerifications: mostSignatures})
	var failure error = ignored("it has no DKIM signature of " + domain + "; if that domain signs nothing, set auth_server or secret")
	var unknown error
	for _, signature := range signatures {
		switch {
		case !within(domain, signature.Domain):
		case dkim.IsTempFail(signature.Err) && m.sender == a.owner: // a guest's broken DNS must not keep the owner waiting
			unknown = undecided{fmt.Errorf("%w; check the DNS, or set dns", signature.Err)}
		case signature.Err != nil:
			failure = ignored(signature.Err.Error())
		case !a.covers(signature, m):
			failure = ignored("its DKIM signature leaves out the recipient, Date or Subject")
		default:
			return nil
		}
	}
	if unknown != nil {
		return unknown
	}
	return failure
}

// covers reports whether a signature shows that the mail was written to the agent, lately, and with this subject.
func (a *account) covers(signature *dkim.Verification, m received) bool {
	signed := func(name string) bool {
		return slices.ContainsFunc(signature.HeaderKeys, func(key string) bool { return strings.EqualFold(key, name) })
	}
	return slices.ContainsFunc(a.addressedIn(m.header), signed) && signed("Date") && (signed("Subject") || !m.header.Has("Subject"))
}

func (a *account) lookupTXT(ctx context.Context, name string) ([]string, error) {
	if a.dns == "" {
		return net.DefaultResolver.LookupTXT(ctx, name+".")
	}
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, a.dns)
	}}
	records, err := resolver.LookupTXT(ctx, name+".")
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Server = a.dns // and not the system's, which was not asked
	}
	return records, err
}

// proveByDMARC takes the word of the mailbox's provider. That may write several headers, and the sender may have added
// one in its name, so no position counts: every verdict in that name must be a pass.
func (a *account) proveByDMARC(m received) error {
	passed := false
	for _, value := range m.header.Values("Authentication-Results") {
		server, results, err := authres.Parse(withoutComments(value))
		if !within(server, a.authServer) {
			continue
		}
		if err != nil {
			return ignored("an Authentication-Results header of " + a.authServer + " cannot be read")
		}
		for _, result := range results {
			if verdict, ok := result.(*authres.DMARCResult); ok {
				if passed = verdict.Value == authres.ResultPass && strings.EqualFold(verdict.From, domainOf(m.sender)); !passed {
					return ignored(fmt.Sprintf("%s says dmarc=%s for %s", server, verdict.Value, verdict.From))
				}
			}
		}
	}
	if !passed {
		return ignored("it has no DMARC verdict of " + a.authServer)
	}
	return nil
}

var commentPattern = sync.OnceValue(func() *regexp.Regexp {
	const text = `\\.|[^()\\]`
	return regexp.MustCompile(`"(?:\\.|[^"\\])*"|\((?:` + text + `|\((?:` + text + `)*\))*\)`)
})

// withoutComments drops comments and quoted strings. They hold the sender's own text, which authres would read as verdicts.
func withoutComments(value string) string { return commentPattern().ReplaceAllString(value, "") }

// probeProof names the proof, and checks that the DNS answers if it needs that.
func (a *account) probeProof(ctx context.Context) (string, error) {
	switch {
	case a.secret != "":
		return "the secret in the address", nil
	case a.authServer != "":
		return "the DMARC verdict of " + a.authServer, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	_, err := a.lookupTXT(ctx, "_dmarc."+domainOf(a.owner))
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
		return "", fmt.Errorf("the DNS gives no answer for %s (%s), so no mail can be proved; set dns to a server that works", domainOf(a.owner), failure.Err)
	}
	return "DKIM", nil
}
