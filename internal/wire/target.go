package wire

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// An Origin is a scheme and a host in their one normal spelling: lower case,
// with no default port.
type Origin struct{ Scheme, Host string }

// NewOrigin normalises a scheme and a host with an optional port.
func NewOrigin(scheme, host string) Origin {
	scheme = strings.ToLower(scheme)
	defaultPort := ":443"
	if scheme == "http" {
		defaultPort = ":80"
	}
	return Origin{scheme, strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(host), ":"), defaultPort)}
}

// OriginOf returns the origin of an absolute URL.
func OriginOf(u *url.URL) Origin { return NewOrigin(u.Scheme, u.Host) }

// ParseOrigin reads an origin that a server answers for.
func ParseOrigin(s string) (Origin, error) {
	t, err := ParseTarget(strings.TrimSpace(s))
	switch {
	case err != nil:
		return Origin{}, err
	case t.URI != "/":
		return Origin{}, fmt.Errorf("an origin has no path or query: use %s", t.Origin)
	case !t.Origin.Secure():
		return Origin{}, fmt.Errorf("%s: plain http is allowed for loopback hosts only", t.Origin)
	}
	return t.Origin, nil
}

// MatchOrigin finds the origin that a Host header names. The scheme comes from
// the list, since a proxy may have ended TLS.
func MatchOrigin(origins []Origin, host string, overTLS bool) (found Origin, ok bool) {
	for _, origin := range origins {
		if NewOrigin(origin.Scheme, host) == origin && (!ok || overTLS == (origin.Scheme == "https")) {
			found, ok = origin, true
		}
	}
	return found, ok
}

func (o Origin) String() string { return o.Scheme + "://" + o.Host }

// Hostname returns the host without a port or brackets.
func (o Origin) Hostname() string { return (&url.URL{Host: o.Host}).Hostname() }

// Secure reports whether traffic to o is hidden from the network.
func (o Origin) Secure() bool { return o.Scheme == "https" || IsLoopback(o.Hostname()) }

// IsLoopback reports whether a lower-case name or an address means this machine.
func IsLoopback(hostname string) bool {
	if hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") {
		return true
	}
	addr, err := netip.ParseAddr(hostname)
	return err == nil && addr.IsLoopback()
}

// A Target is a URL split as HTTP sends it.
type Target struct {
	Origin Origin
	// Host is the authority as it was written.
	Host string
	// URI is the path and query byte for byte, never cleaned or escaped.
	URI string
}

// ParseTarget splits an absolute http or https URL and drops its fragment.
// Its errors do not quote the URL, whose query may hold a secret.
func ParseTarget(rawURL string) (Target, error) {
	rawURL, _, _ = strings.Cut(rawURL, "#")
	scheme, rest, _ := strings.Cut(rawURL, "://")
	if !strings.EqualFold(scheme, "https") && !strings.EqualFold(scheme, "http") {
		return Target{}, errors.New("the URL must start with https:// or http://")
	}
	if strings.ContainsFunc(rest, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return Target{}, errors.New("the URL holds a space or a control character: percent-encode it")
	}
	host, uri := rest, ""
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		host, uri = rest[:i], rest[i:]
	}
	if !strings.HasPrefix(uri, "/") {
		uri = "/" + uri
	}

	if err := checkHost(host); err != nil {
		return Target{}, err
	}

	return Target{NewOrigin(scheme, host), host, uri}, nil
}

// checkHost takes a URL's authority.
func checkHost(host string) error {
	switch {
	case strings.Contains(host, "@"):
		return errors.New("the URL must not hold a user name or password")
	case strings.ContainsFunc(host, func(r rune) bool { return r > '~' }):
		return errors.New("the URL's host is not ASCII: write it in its xn-- form")
	case strings.Contains(host, "*"):
		return errors.New("a URL's host takes no wildcard: name each host")
	}

	// Package url admits these. They come from a list, or a variable that was not expanded.
	if i := strings.IndexAny(host, `,;$&+=!'"()<>~`); i >= 0 {
		return fmt.Errorf("the URL has no valid host: no host name holds %q", host[i])
	}

	parsed, err := url.Parse("https://" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" || !validPort(parsed.Port()) {
		return errors.New("the URL has no valid host and port")
	}

	return nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

// RequestTarget returns a request's path and query as they arrived. r.URL has
// been decoded, and may have been rewritten by a router.
func RequestTarget(r *http.Request) string {
	if strings.HasPrefix(r.RequestURI, "/") {
		return r.RequestURI
	}
	if absolute, err := ParseTarget(r.RequestURI); err == nil {
		return absolute.URI
	}
	return r.URL.RequestURI() // a request that no server has read
}

// String returns the URL as it is signed.
func (t Target) String() string { return t.Origin.String() + t.URI }
