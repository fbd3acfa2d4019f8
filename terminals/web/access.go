package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/sandbox/guard"
)

const (
	// contentPolicy lets nothing run or load but the pages' own files, and forbids making HTML out of text.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	cookieLife = 400 * 24 * time.Hour // the longest that browsers allow
)

// guard refuses the requests of other sites, and those that reach this one under a foreign name.
func (s *Server) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !s.knowsHost(r.Host):
			http.Error(w, "This Host is neither base_url's nor this machine's. To use this address, set it as the terminal's base_url.", http.StatusForbidden)
		case !s.knowsOrigin(r):
			http.Error(w, "This Origin is not the pages' own. Behind a proxy, set the terminal's base_url to the public address.", http.StatusForbidden)
		default:
			next(w, r)
		}
	}
}

// private is guard for what needs the token.
func (s *Server) private(next http.HandlerFunc) http.HandlerFunc {
	return s.guard(func(w http.ResponseWriter, r *http.Request) {
		if !s.signedIn(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "The token is missing or wrong. Open the link that the agent printed at its start, or send 'Authorization: Bearer TOKEN'.", http.StatusUnauthorized)
			return
		}
		next(w, r)
	})
}

func (s *Server) public() *url.URL {
	address, _ := url.Parse(s.address) // the config has checked it
	return address
}

// knowsHost ignores the port, which a tunnel changes.
func (s *Server) knowsHost(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	if name == "localhost" || strings.EqualFold(name, s.public().Hostname()) || strings.EqualFold(name, s.Terminal.Host) {
		return true
	}
	ip := net.ParseIP(name)
	if ip == nil {
		machine, err := os.Hostname()
		return err == nil && strings.TrimSuffix(name, ".local") == strings.TrimSuffix(strings.ToLower(machine), ".local")
	}
	if ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs() // without them, no other address is known
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

// knowsOrigin minds the port: browsers send the cookie along from a page on any other port of the same host.
func (s *Server) knowsOrigin(r *http.Request) bool {
	if r.Header.Get("Origin") == "" {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Host == "" {
		return false
	}
	public := s.public()
	usualPort := map[string]string{"http": ":80", "https": ":443"}[public.Scheme]
	_, ownPort, _ := net.SplitHostPort(s.listener.Addr().String())
	return strings.EqualFold(origin.Host, r.Host) || origin.Port() == ownPort && s.knowsHost(origin.Host) ||
		origin.Scheme == public.Scheme && strings.EqualFold(origin.Host, strings.TrimSuffix(public.Host, usualPort))
}

// derive makes a value that only the token's holder can know, and that does not give the token away.
func (s *Server) derive(purpose string) string {
	mac := hmac.New(sha256.New, []byte(s.token))
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

// cookieName differs between agents, since those on one host share their cookies.
func (s *Server) cookieName() string { return "mcp-agent-" + s.derive("cookie name")[:8] }

// signedIn takes the token, or the cookie together with ?key=. Browsers send a cookie to every port of a host, but keep
// the storage where a page has its key apart for each. Either half is useless alone, so the key may show in a log.
func (s *Server) signedIn(r *http.Request) bool {
	if guard.SameToken(guard.Bearer(r), s.token) {
		return true
	}
	cookie, err := r.Cookie(s.cookieName())
	return err == nil && guard.SameToken(cookie.Value, s.derive("cookie")) && guard.SameToken(r.URL.Query().Get("key"), s.derive("key"))
}

// servePage trades a token in the URL for a cookie and a key. The cookie's path and the redirect are left
// relative, so they are right under whatever path a proxy shows the pages.
func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	switch {
	case guard.SameToken(strings.TrimSpace(r.URL.Query().Get("token")), s.token):
		public := s.public()
		secure := r.Header.Get("X-Forwarded-Proto") == "https" || public.Scheme == "https" && strings.EqualFold(r.Host, public.Host)
		http.SetCookie(w, &http.Cookie{
			Name: s.cookieName(), Value: s.derive("cookie"), MaxAge: int(cookieLife.Seconds()),
			HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: secure,
		})
		w.Header().Set("Location", "./?key="+s.derive("key"))
		w.WriteHeader(http.StatusSeeOther)
	case s.signedIn(r):
		serveHTML(w, http.StatusOK, "index.html")
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		serveHTML(w, http.StatusUnauthorized, "signin.html")
	}
}
