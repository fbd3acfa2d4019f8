package guard

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

// Bearer returns the token of a request's Authorization header, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// SameToken compares in constant time. Nothing matches an empty token.
func SameToken(given, token string) bool {
	return token != "" && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}

// HasToken reports whether a request carries the token as its Bearer, or as ?token=.
func HasToken(r *http.Request, token string) bool {
	return SameToken(Bearer(r), token) || r.URL.RawQuery != "" && SameToken(r.URL.Query().Get("token"), token)
}
