package guard

import (
	"cmp"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Hosts are globs for host names or addresses, each with an optional port: api.example.com, *.example.com,
// localhost:8080, 192.168.1.*.
type Hosts []string

// Match reports whether one of the globs names the URL's host.
func (h Hosts) Match(u *url.URL) bool {
	return slices.ContainsFunc(h, func(glob string) bool { return matchHost(glob, u) })
}

// vouchFor is Match without the bare "*", which means the internet and not the local network.
func (h Hosts) vouchFor(u *url.URL) bool {
	return slices.ContainsFunc(h, func(glob string) bool {
		host, _ := splitGlob(glob)
		return host != "*" && matchHost(glob, u)
	})
}

func matchHost(glob string, u *url.URL) bool {
	hostGlob, portGlob := splitGlob(glob)
	port := u.Port()
	if port == "" && u.Scheme == "https" {
		port = "443"
	}
	if portGlob != "" && portGlob != "*" && portGlob != cmp.Or(port, "80") {
		return false
	}
	host := HostName(u)
	if _, err := netip.ParseAddr(host); err != nil && hostGlob != "*" && strings.Trim(hostGlob, "0123456789.*") == "" {
		return false // 192.168.* is about addresses, not 192.168.example.com
	}
	matched, _ := path.Match(hostGlob, host)
	return matched
}

func splitGlob(glob string) (host, port string) {
	glob = strings.ToLower(strings.TrimSpace(glob))
	if _, rest, ok := strings.Cut(glob, "://"); ok {
		glob = strings.TrimSuffix(rest, "/")
	}
	if address, rest, ok := strings.Cut(glob, "]"); ok {
		return strings.TrimPrefix(address, "["), strings.TrimPrefix(rest, ":")
	}
	if strings.Count(glob, ":") > 1 {
		return glob, ""
	}
	host, port, _ = strings.Cut(glob, ":")
	return strings.TrimSuffix(host, "."), port
}

// HostName is a URL's host in the one spelling that grants and approvals use.
func HostName(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

// isPublic reports whether an address is on the internet, rather than on this machine or a network beside it.
func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	raw := address.As16()
	switch {
	case in("64:ff9b::/96"): // NAT64 and 6to4 carry an IPv4 address
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case in("2002::/16"):
		return isPublic(netip.AddrFrom4([4]byte(raw[2:6])))
	}
	// 100.64.0.0/10 is carrier-grade NAT, which VPNs and some clouds' metadata services use.
	local := []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "fec0::/10"}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(local, in)
}
