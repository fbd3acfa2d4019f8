package tools

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// ParseAddress reads a web address as it is to be judged and sent: without its fragment, and with its host in lower
// case. One with no scheme, as people type it, is taken for https.
func ParseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if scheme, _, ok := strings.Cut(text, "://"); !ok || strings.ContainsAny(scheme, "/?") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || strings.Trim(address.Hostname(), ".") == "" {
		return nil, errors.New("url must be an http:// or https:// address")
	}
	address.Host, address.RawQuery = strings.ToLower(address.Host), EscapeQuery(address.RawQuery)
	address.Fragment, address.RawFragment = "", ""
	return address, nil
}

// EscapeQuery encodes what a browser would: servers refuse a raw space or character beyond ASCII.
func EscapeQuery(query string) string {
	var escaped []byte
	for _, b := range []byte(query) {
		if b == ' ' || b >= utf8.RuneSelf {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

// Origin is an address's scheme, host and port.
func Origin(address *url.URL) string { return address.Scheme + "://" + strings.ToLower(address.Host) }

// Addresses returns the words of a text that may hold a web address.
func Addresses(text string) string {
	var words []string
	for word := range strings.FieldsSeq(text) {
		if strings.Contains(word, "://") || strings.Contains(strings.Trim(word, "."), ".") {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

const (
	// An address stands whole if none of its characters comes before it, and only punctuation before the next word.
	addressStart = `(?:^|[^\w./@%=?&-])`
	addressEnd   = `[.,;:!?*]*(?:$|[\s"'<>)\]#` + "`" + `]|[^\x00-\x7f])`
)

var escapedLetters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:%[89A-F][0-9A-F])+`) })

// holdsAddress reports whether an address from ParseAddress stands whole in a text; if relative, its path will do.
// It allows only for spellings that make the same request, since any choice that is left to the model can carry data.
func holdsAddress(text string, address *url.URL, relative bool) bool {
	target := address.RequestURI()
	plain, _, _ := strings.Cut(target[1:], "%")
	if !strings.Contains(text, plain) || strings.ContainsAny(address.Host, "%") {
		return false
	}
	path := escapedLetters().ReplaceAllStringFunc(regexp.QuoteMeta(target), func(escaped string) string {
		if letters, _ := url.PathUnescape(escaped); utf8.ValidString(letters) {
			return "(?:" + escaped + "|" + letters + ")"
		}
		return escaped
	})
	user := ""
	if address.User != nil {
		user = regexp.QuoteMeta(address.User.String()) + "@"
	}
	whole := "(?i:" + address.Scheme + "://)?" + user + "(?i:" + regexp.QuoteMeta(address.Host) + ")/?" + path[1:]
	if relative && user == "" {
		whole += "|" + path
	}
	pattern, err := regexp.Compile(addressStart + "(?:" + whole + ")" + addressEnd)
	return err == nil && pattern.MatchString(text)
}
