package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox/guard"
)

const (
	githubHeader = "X-Hub-Signature-256"
	// clockTolerance is how far a signed timestamp may be off, which bounds the use of a copied request.
	clockTolerance = 5 * time.Minute
)

// unproven refuses a sender, and says what is wanted.
type unproven string

func (u unproven) Error() string { return string(u) }

const errStale = unproven("the signature's timestamp is over five minutes off; sign the request anew, and check both machines' clocks")

// scheme is how one kind of sender proves itself: by showing a secret, or by an HMAC-SHA256 of the body.
type scheme struct {
	// tokens returns what a request shows as its secret. It may be nil.
	tokens func(r *http.Request, header string) []string
	// signed reads a request's signatures. It may be nil.
	signed func(h http.Header, header string) signed
	// wants names the proof, for a refusal.
	wants string
	// id is the path of the sender's id for a delivery, if that is not in one of the usual headers.
	id string
}

// signed is what a request claims.
type signed struct {
	// signatures are in hex or base64. One that fits is enough.
	signatures []string
	// prefix was signed ahead of the body. If there is one, it holds the timestamp, in Unix seconds.
	prefix, timestamp string
}

// schemes are by config.Webhook.Verify. The one with no name is the event token's.
var schemes = map[string]scheme{
	"": {
		tokens: shownTokens, signed: githubSignature,
		wants: "the event token is missing or wrong; send it as 'Authorization: Bearer TOKEN', as the password of Basic authentication, " +
			"as ?token=TOKEN, or as the secret of " + githubHeader,
	},
	config.VerifyToken: {tokens: shownTokens, wants: "this route's secret is missing or wrong"},
	config.VerifyGitLab: {
		tokens: func(r *http.Request, _ string) []string { return r.Header.Values("X-Gitlab-Token") },
		wants:  "X-Gitlab-Token is missing, or is not this route's secret",
	},
	config.VerifyGitHub:   {signed: githubSignature, wants: githubHeader + misfit},
	config.VerifyHMAC:     {signed: plainSignature, wants: "the signature" + misfit},
	config.VerifyStripe:   {signed: stripeSignature, wants: "Stripe-Signature" + misfit, id: "data.id"},
	config.VerifySlack:    {signed: slackSignature, wants: "X-Slack-Signature" + misfit, id: "data.event_id"},
	config.VerifyStandard: {signed: standardSignature, wants: "webhook-signature or svix-signature" + misfit},
}

const misfit = " is missing, or was not made for this body with this route's secret"

// shownTokens has the header that the route names or, if it names none, the usual places.
func shownTokens(r *http.Request, header string) []string {
	if header != "" && !strings.EqualFold(header, "Authorization") {
		return r.Header.Values(header)
	}
	tokens := []string{guard.Bearer(r)}
	// A browser that was once given the password adds it to any site's requests.
	if _, password, given := r.BasicAuth(); given && !strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") {
		tokens = append(tokens, password)
	}
	if header != "" {
		return append(tokens, r.Header.Get(header))
	}
	if r.URL.RawQuery != "" {
		tokens = append(tokens, r.URL.Query().Get("token"))
	}
	return tokens
}

func githubSignature(h http.Header, _ string) signed {
	return signed{signatures: labelled(strings.Fields(strings.ToLower(strings.Join(h.Values(githubHeader), " "))), "sha256=")}
}

// plainSignature takes each with any label, such as sha256=, or with none.
func plainSignature(h http.Header, header string) (s signed) {
	for _, field := range fields(h, header) {
		field = strings.TrimRight(field, "=")
		s.signatures = append(s.signatures, field[strings.LastIndex(field, "=")+1:])
	}
	return s
}

func stripeSignature(h http.Header, _ string) signed {
	all := fields(h, "Stripe-Signature")
	timestamp := cmp.Or(labelled(all, "t=")...)
	return signed{labelled(all, "v1="), timestamp + ".", timestamp}
}

func slackSignature(h http.Header, _ string) signed {
	timestamp := h.Get("X-Slack-Request-Timestamp")
	return signed{labelled(fields(h, "X-Slack-Signature"), "v0="), "v0:" + timestamp + ":", timestamp}
}

func standardSignature(h http.Header, _ string) signed {
	timestamp := standardHeader(h, "Timestamp")
	return signed{labelled(strings.Fields(standardHeader(h, "Signature")), "v1,"), standardHeader(h, "Id") + "." + timestamp + ".", timestamp}
}

// standardHeader takes either of its names.
func standardHeader(h http.Header, name string) string {
	return cmp.Or(h.Get("Webhook-"+name), h.Get("Svix-"+name))
}

// fields takes apart all the headers of a name.
func fields(h http.Header, name string) []string {
	return strings.FieldsFunc(strings.Join(h.Values(name), ","), func(r rune) bool { return r == ',' || r == ';' || r == ' ' })
}

// labelled returns the rest of each field that begins with the label.
func labelled(fields []string, label string) (values []string) {
	for _, field := range fields {
		if value, found := strings.CutPrefix(field, label); found {
			values = append(values, value)
		}
	}
	return values
}

// readProven returns the body of a request that has the route's proof.
func (s *Receiver) readProven(w http.ResponseWriter, r *http.Request, route config.Webhook) ([]byte, error) {
	scheme := schemes[route.Verify]
	if scheme.tokens != nil {
		tokens := scheme.tokens(r, route.Header)
		for _, secret := range route.Secrets {
			if slices.ContainsFunc(tokens, func(token string) bool { return guard.SameToken(token, secret) }) {
				return readBody(r.Body, r.ContentLength, limitFor(r.Header))
			}
		}
	}
	var claim signed
	if scheme.signed != nil {
		claim = scheme.signed(r.Header, route.Header)
	}
	if len(claim.signatures) == 0 {
		return nil, unproven(scheme.wants)
	}
	if claim.prefix != "" && !isRecent(claim.timestamp) {
		return nil, errStale
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime))
	macs := macsOf(route)
	_, _ = io.WriteString(macs, claim.prefix)
	pieces, err := s.unverified.read(io.TeeReader(r.Body, macs), r.ContentLength)
	if err != nil {
		return nil, err
	}
	if !macs.match(claim.signatures) {
		return nil, unproven(scheme.wants)
	}
	return slices.Concat(pieces...), nil
}

func isRecent(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= clockTolerance
}

// macs signs what is written to it with each of a route's secrets.
type macs []hash.Hash

func macsOf(route config.Webhook) (all macs) {
	for _, secret := range route.Secrets {
		key := []byte(secret)
		if route.Verify == config.VerifyStandard {
			key, _ = config.StandardWebhookKey(secret) // the config has checked it
		}
		all = append(all, hmac.New(sha256.New, key))
	}
	return all
}

func (all macs) Write(data []byte) (int, error) {
	for _, mac := range all {
		mac.Write(data)
	}
	return len(data), nil
}

func (all macs) match(signatures []string) bool {
	for _, mac := range all {
		sum := mac.Sum(nil)
		inHex, inBase64 := hex.EncodeToString(sum), base64.RawStdEncoding.EncodeToString(sum)
		for _, signature := range signatures {
			if guard.SameToken(strings.ToLower(signature), inHex) || guard.SameToken(strings.TrimRight(signature, "="), inBase64) {
				return true
			}
		}
	}
	return false
}
