package webhook

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp-agent/runtime/store"
)

var (
	// A header holds a credential if its name ends in one of these, as X-Auth-Token does and X-Author does not.
	credentialEndings = []string{
		"auth", "authorization", "authentication", "cookie", "token", "secret", "password", "passwd", "jwt", "assertion",
		"signature", "hmac", "credential", "credentials", "apikey", "session",
	}
	// A key is one only after such a word, as in X-Api-Key and not in X-Event-Key.
	credentialKeys = []string{
		"", "x", "api", "access", "auth", "secret", "private", "signing", "app", "application", "admin", "master", "client", "session",
		"license", "subscription", "functions", "webhook",
	}
)

// isCredential judges a header's name, in lower case.
func isCredential(name string) bool {
	last, before := "", ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '-' || r == '_' }) {
		if !strings.ContainsAny(word, "0123456789") { // a version or an algorithm, as in X-Hub-Signature-256
			last, before = word, last
		}
	}
	if last == "key" {
		return slices.Contains(credentialKeys, before)
	}
	return slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(last, ending) })
}

// holdsSecret looks inside the text only for secrets that are too long to be there by chance.
func holdsSecret(text string, secrets []string) bool {
	const distinctive = 8
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return text == secret || len(secret) >= distinctive && strings.Contains(text, secret)
	})
}

// eventHeaders leaves out credentials, the header with the route's proof, and any in which a proxy has repeated the URL
// with its token.
func eventHeaders(header http.Header, proof string, secrets []string) store.JSON {
	kept := make(map[string]string, len(header))
	for name, values := range header {
		name, value := strings.ToLower(name), strings.Join(values, ", ")
		hasToken := strings.HasPrefix(value, "token=") || strings.Contains(value, "?token=") || strings.Contains(value, "&token=")
		if !isCredential(name) && !strings.EqualFold(name, proof) && !hasToken && !holdsSecret(value, secrets) {
			kept[name] = value
		}
	}
	return store.Encode(kept)
}

// eventQuery leaves out the token. Unlike url.ParseQuery it drops no field for a semicolon or a stray %, as curl sends them.
func eventQuery(query string, secrets []string) store.JSON {
	if query == "" {
		return "{}"
	}
	form := url.Values{}
	for field := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(field, "=")
		if name, value = unescape(name), unescape(value); field != "" && name != "token" && !holdsSecret(name, secrets) && !holdsSecret(value, secrets) {
			form.Add(name, value)
		}
	}
	return formData(form)
}

// unescape leaves as it came what is not escaped UTF-8.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return text
}
