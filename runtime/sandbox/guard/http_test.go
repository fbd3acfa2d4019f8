package guard

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAddressRule(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "203.0.113.7 198.18.0.1 172.32.0.1 2001:db8::1 64:ff9b::cb00:7107",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 fe80::1%eth0 fd00::1 ff02::1 64:ff9b::a00:1 2002:7f00:1::",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want public=%v", address, want)
			}
		}
	}
	for name, want := range map[string]bool{"a.example": true, "2130706433": false, "0x7f.1": false, "nas": false, "a.localhost": false} {
		if isPublicName(name) != want {
			t.Errorf("%s: want public=%v", name, want)
		}
	}
}

func TestHostGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, url string
		want      bool
	}{
		{"a.example", "https://A.example./x", true}, {"a.example", "https://a.example.other.test", false},
		{"a.example", "https://a.example@other.test", false}, {"*.a.example", "http://x.y.a.example", true},
		{"*.a.example", "http://xa.example", false}, {"a.example:443", "https://a.example", true},
		{"a.example:443", "http://a.example", false}, {"::1", "http://[::1]:8/", true}, {"[::1]:8", "http://[::1]:9/", false},
		{"192.168.*", "http://192.168.0.1", true}, {"192.168.*", "http://192.168.a.example", false},
		{"https://a.example/", "https://a.example/x", true}, {"*", "http://a.example", true},
	} {
		u, _ := url.Parse(c.url)
		if (Hosts{c.glob}).Match(u) != c.want {
			t.Errorf("%s on %s: want %v", c.glob, c.url, c.want)
		}
	}
}

func get(t *testing.T, network Network, address string) error {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	must(t, err)
	response, err := network.Client().Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close())
}

func TestDialling(t *testing.T) {
	var reached atomic.Int32
	inner := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer inner.Close()
	outer := httptest.NewServer(http.RedirectHandler(inner.URL, http.StatusFound))
	defer outer.Close()
	onlyOuter := Hosts{outer.Listener.Addr().String()}
	for i, c := range []struct {
		network Network
		url     string
		want    error
	}{
		{Network{Hosts: Hosts{"127.0.0.1"}}, outer.URL, nil},
		{Network{Private: true}, inner.URL, nil},
		{Network{}, inner.URL, ErrHost},
		{Network{Public: true}, inner.URL, ErrPrivate},
		{Network{Public: true}, strings.Replace(inner.URL, "127.0.0.1", "localhost", 1), ErrPrivate},
		{Network{Hosts: Hosts{"*"}}, inner.URL, ErrPrivate},
		{Network{Hosts: onlyOuter}, outer.URL, ErrHost},
		{Network{Hosts: onlyOuter, Public: true}, outer.URL, ErrPrivate},
	} {
		if err := get(t, c.network, c.url); !errors.Is(err, c.want) {
			t.Errorf("case %d: got %v, want %v", i, err, c.want)
		}
	}
	if reached.Load() != 2 {
		t.Errorf("the inner server got %d requests, want 2", reached.Load())
	}
}

func TestBodyLimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, MaxBody+len(r.URL.RawQuery)))
	}))
	defer server.Close()
	must(t, get(t, Network{Private: true}, server.URL))
	if err := get(t, Network{Private: true}, server.URL+"?x"); !errors.Is(err, ErrTooLarge) {
		t.Errorf("one byte over: %v", err)
	}
}
