package wire

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// An Origin is a scheme and a host in their one normal spelling: lower case, with no default port.
type Origin struct {
	Scheme string
	Host   string
}

// NewOrigin normalises a scheme and a host with an optional port.
func NewOrigin(scheme, host string) Origin {
	scheme = strings.ToLower(scheme)

	defaultPort := ":443"
	if scheme == "http" {
		defaultPort = ":80"
	}

	host = strings.ToLower(host)
	host = strings.TrimSuffix(host, ":") // an empty port means the default too
	host = strings.TrimSuffix(host, defaultPort)

	return Origin{Scheme: scheme, Host: host}
}

// OriginOf returns the origin of an absolute URL.
func OriginOf(address *url.URL) Origin {
	return NewOrigin(address.Scheme, address.Host)
}

// ParseOrigin reads an origin that a server answers for. It must be [Origin.Secure].
func ParseOrigin(text string) (Origin, error) {
	target, err := ParseTarget(strings.TrimSpace(text))
	if err != nil {
		return Origin{}, err
	}

	if target.URI != "/" {
		return Origin{}, fmt.Errorf("an origin has no path or query: use %s", target.Origin)
	}
	if !target.Origin.Secure() {
		return Origin{}, fmt.Errorf("%s: plain http is allowed for loopback hosts only", target.Origin)
	}

	return target.Origin, nil
}

// MatchOrigin finds the origin that a Host header names. The scheme comes from the list, since a proxy
// may have ended TLS. overTLS only decides between an http and an https origin that both match.
func MatchOrigin(origins []Origin, host string, overTLS bool) (match Origin, found bool) {
	for _, origin := range origins {
		if NewOrigin(origin.Scheme, host) != origin {
			continue
		}

		fitsConnection := overTLS == (origin.Scheme == "https")
		if !found || fitsConnection {
			match = origin
			found = true
		}
	}

	return match, found
}

// String returns the origin as a URL with no path.
func (o Origin) String() string {
	return o.Scheme + "://" + o.Host
}

// Hostname returns the host without a port or brackets.
func (o Origin) Hostname() string {
	address := url.URL{Host: o.Host}

	return address.Hostname()
}

// Secure reports whether traffic to o is hidden from the network.
func (o Origin) Secure() bool {
	return o.Scheme == "https" || IsLoopback(o.Hostname())
}

// IsLoopback reports whether a lower-case name or an address means this machine.
func IsLoopback(hostname string) bool {
	if hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") {
		return true
	}

	address, err := netip.ParseAddr(hostname)

	return err == nil && address.IsLoopback()
}
