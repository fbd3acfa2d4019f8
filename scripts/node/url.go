package node

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

var errInvalidURL = errors.New("invalid URL")

var withoutBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")

// What each part of a URL percent-encodes, besides controls and all beyond ASCII.
const (
	fragmentSet = " \"<>`"
	querySet    = " \"#<>"
	pathSet     = querySet + "?`{}"
	userSet     = pathSet + "/:;=@[\\]^|"
)

// address is a URL by the WHATWG standard, which net/url does not follow. search and hash keep their first character.
type address struct {
	scheme, slashes, user, password, host, port, path, search, hash string
}

// parseURL returns the parts in the order of address. An empty base is none.
func parseURL(input, base string) ([]string, error) {
	var a address
	if base != "" {
		if err := a.resolve(base); err != nil {
			return nil, err
		}
	}
	err := a.resolve(input)
	return []string{a.scheme, a.slashes, a.user, a.password, a.host, a.port, a.path, a.search, a.hash}, err
}

func defaultPort(scheme string) (port string, special bool) {
	switch scheme {
	case "http:", "ws:":
		return "80", true
	case "https:", "wss:":
		return "443", true
	case "ftp:":
		return "21", true
	}
	return "", scheme == "file:"
}

// resolve changes the address as following a link to input would.
func (a *address) resolve(input string) error {
	input = strings.TrimFunc(input, func(char rune) bool { return char <= ' ' })
	input = withoutBreaks.Replace(input)
	input, hash := cutAt(input, "#")
	input, search := cutAt(input, "?")
	scheme, rest := cutScheme(input)
	if _, special := defaultPort(scheme); scheme != "" && (scheme != a.scheme || !special) {
		*a = address{scheme: scheme}
	} else if a.slashes == "" && !strings.HasPrefix(a.path, "/") && (a.scheme == "" || rest+search != "" || hash == "") {
		return errInvalidURL // there is no base, or it is like mailto:
	}
	queryEscapes := querySet
	if _, special := defaultPort(a.scheme); special {
		rest, queryEscapes = strings.ReplaceAll(rest, `\`, "/"), querySet+"'"
	}
	if a.hash = percentEncode(hash, fragmentSet); search != "" || rest != "" {
		a.search = percentEncode(search, queryEscapes)
	}
	return a.setLocation(rest)
}

func (a *address) setLocation(rest string) error {
	_, special := defaultPort(a.scheme)
	switch web := special && a.scheme != "file:"; {
	case strings.HasPrefix(rest, "//"), web && a.host == "":
		if rest = strings.TrimPrefix(rest, "//"); web {
			rest = strings.TrimLeft(rest, "/")
		}
		var authority string
		authority, rest = cutAt(rest, "/")
		if err := a.setAuthority(authority, special); err != nil {
			return err
		}
	case strings.HasPrefix(rest, "/"):
	case !special && a.slashes == "" && a.path == "":
		a.path = percentEncode(rest, "")
		return nil
	case rest == "":
		rest = a.path
	default:
		rest = "/" + strings.TrimPrefix(a.path[:strings.LastIndex(a.path, "/")+1], "/") + rest
	}
	if special {
		a.slashes, rest = "//", "/"+strings.TrimPrefix(rest, "/")
	}
	a.path = withoutDots(percentEncode(rest, pathSet))
	return nil
}

func (a *address) setAuthority(authority string, special bool) (err error) {
	at := strings.LastIndex(authority, "@")
	user, password, _ := strings.Cut(authority[:max(at, 0)], ":")
	a.slashes, a.user, a.password = "//", percentEncode(user, userSet), percentEncode(password, userSet)
	a.host, a.port = authority[at+1:], ""
	if colon := strings.LastIndex(a.host, ":"); colon > strings.LastIndex(a.host, "]") {
		a.host, a.port = a.host[:colon], a.host[colon+1:]
	}
	if a.port != "" {
		number, err := strconv.ParseUint(a.port, 10, 16)
		if err != nil {
			return errInvalidURL
		}
		if usual, _ := defaultPort(a.scheme); strconv.Itoa(int(number)) == usual {
			a.port = ""
		} else {
			a.port = strconv.Itoa(int(number))
		}
	}
	if a.scheme == "file:" && (a.host == "" || a.host == "localhost") {
		a.host = ""
		return nil
	}
	a.host, err = parseHost(a.host, special)
	return err
}

func parseHost(host string, special bool) (string, error) {
	const forbidden = "\x00 #/:<>?@[\\]^|"
	if inner, ok := strings.CutPrefix(host, "["); ok {
		ip, err := netip.ParseAddr(strings.TrimSuffix(inner, "]"))
		if err != nil || !ip.Is6() || !strings.HasSuffix(inner, "]") {
			return "", errInvalidURL
		}
		return "[" + ip.String() + "]", nil
	}
	if !special && !strings.ContainsAny(host, forbidden) {
		return percentEncode(host, ""), nil
	}
	host, err := url.PathUnescape(host)
	if err == nil {
		host, err = domains().ToASCII(host)
	}
	if err != nil || host == "" || strings.ContainsAny(host, forbidden+"%") {
		return "", errInvalidURL
	}
	return asIPv4(host)
}

func domains() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
}

// asIPv4 writes a host that ends in a number, such as 0x7f.1, as four decimals. Others stay as they are.
func asIPv4(host string) (string, error) {
	labels := strings.Split(strings.TrimSuffix(host, "."), ".")
	last := len(labels) - 1
	if _, err := strconv.ParseUint(labels[last], 0, 64); err != nil && (labels[last] == "" || strings.Trim(labels[last], "0123456789") != "") {
		return host, nil
	}
	var ip uint64
	for i, label := range labels {
		bits, shift := 8, 8*(3-i)
		if i == last {
			bits, shift = 8*(4-i), 0
		}
		number, err := strconv.ParseUint(label, 0, bits)
		if err != nil || last > 3 {
			return "", errInvalidURL
		}
		ip |= number << shift
	}
	return netip.AddrFrom4([4]byte{byte(ip >> 24), byte(ip >> 16), byte(ip >> 8), byte(ip)}).String(), nil
}

func cutScheme(input string) (scheme, rest string) {
	name, rest, found := strings.Cut(input, ":")
	name = strings.ToLower(name)
	if !found || name == "" || name[0] < 'a' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+-.") != "" {
		return "", input
	}
	return name + ":", rest
}

// cutAt leaves the mark on the second part.
func cutAt(text, mark string) (before, from string) {
	if i := strings.Index(text, mark); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func withoutDots(path string) string {
	segments := strings.Split(path, "/")
	kept := []string{""}
	for i, segment := range segments[1:] {
		dots := strings.ReplaceAll(strings.ToLower(segment), "%2e", ".")
		if dots != "." && dots != ".." {
			kept = append(kept, segment)
			continue
		}
		if dots == ".." && len(kept) > 1 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-2 {
			kept = append(kept, "")
		}
	}
	return strings.Join(kept, "/")
}

func percentEncode(text, set string) string {
	var out []byte
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(set, b) >= 0 {
			out = fmt.Appendf(out, "%%%02X", b)
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}

// percentDecode leaves a stray percent sign as it is.
func percentDecode(text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				b, i = byte(code), i+2
			}
		}
		out = append(out, b)
	}
	return decode(out, "utf8").(string)
}
