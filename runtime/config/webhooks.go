package config

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
)

// The values of Webhook.Verify.
const (
	VerifyGitHub   = "github"
	VerifyGitLab   = "gitlab"
	VerifyStripe   = "stripe"
	VerifySlack    = "slack"
	VerifyStandard = "standard"
	VerifyHMAC     = "hmac-sha256"
	VerifyToken    = "token"
)

var verifyChoices = []string{VerifyGitHub, VerifyGitLab, VerifyStripe, VerifySlack, VerifyStandard, VerifyHMAC, VerifyToken}

// Webhook is one [webhooks.NAME] section: a route that takes its sender's own proof.
type Webhook struct {
	Name   string
	Verify string `toml:"verify"`
	// Secrets has at least one, and none that is empty.
	Secrets []string `toml:"secret"`
	// Header holds the proof, for VerifyHMAC and perhaps VerifyToken.
	Header string `toml:"header"`
	// ID is a path into the event whose value tells repeats, or "" for the sender's usual one.
	ID string `toml:"id"`
}

// WebhookOf returns the route that alone may bring events of a type over HTTP: webhook.NAME, and all below that.
func (c *Config) WebhookOf(eventType string) (_ Webhook, found bool) {
	rest, isWebhook := strings.CutPrefix(eventType, "webhook.")
	name, _, _ := strings.Cut(rest, ".")
	route, found := c.Webhooks[name]
	return route, isWebhook && found
}

// StandardWebhookKey decodes a secret of Standard Webhooks.
func StandardWebhookKey(secret string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
}

func (c *Config) readWebhooks(d *decoder, raw any) {
	if raw == nil {
		return
	}
	c.Webhooks = map[string]Webhook{}
	tables := d.table(raw, keyPath{"webhooks"})
	for _, name := range sortedKeys(tables) {
		route, at := Webhook{Name: name}, keyPath{"webhooks", name}
		if _, isTable := tables[name].(map[string]any); !isTable {
			d.fail(at, "%s is not a route: head each with [webhooks.NAME], and put its keys under that", at)
		}
		table := d.table(tables[name], at)
		if _, isList := table["secret"].([]any); !isList && table["secret"] != nil {
			table["secret"] = []any{table["secret"]}
		}
		d.fill(&route, table, at)
		for i, secret := range route.Secrets {
			route.Secrets[i] = strings.TrimSpace(secret) // as pasted, or read from a file
		}
		route.Secrets = slices.DeleteFunc(route.Secrets, func(secret string) bool { return secret == "" })
		d.checkWebhook(route, at)
		c.Webhooks[name] = route
	}
}

func (d *decoder) checkWebhook(route Webhook, at keyPath) {
	plain := func(name string) bool {
		return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
	}
	d.check(plain(route.Name), at, "needs a name of letters, digits, - and _")
	d.check(route.Verify != "", at.key("verify"), "is missing: it is one of %s", strings.Join(verifyChoices, ", "))
	d.checkChoice(route.Verify, at.key("verify"), verifyChoices)
	d.check(len(route.Secrets) > 0, at.key("secret"), "is missing or empty: give the one that the sender has")
	for _, secret := range route.Secrets {
		key, err := StandardWebhookKey(secret)
		d.check(route.Verify != VerifyStandard || err == nil && len(key) > 0, at.key("secret"), "must be whsec_ and base64, as the sender shows it")
	}
	if route.Header == "" {
		d.check(route.Verify != VerifyHMAC, at.key("header"), `is missing: name the header that has the signature, such as "Linear-Signature"`)
	} else {
		d.check(route.Verify == VerifyHMAC || route.Verify == VerifyToken, at.key("header"), "is only for %s and %s: remove it", VerifyHMAC, VerifyToken)
		d.check(plain(route.Header), at.key("header"), "is not a valid header name")
	}
	root, rest, _ := strings.Cut(route.ID, ".")
	d.check(route.ID == "" || rest != "" && slices.Contains([]string{"data", "headers", "query"}, root), at.key("id"),
		`must be a path into data, headers or query, such as "data.id"`)
}
