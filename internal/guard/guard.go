// Package guard makes HTTP connections to hosts that a stranger chose, and keeps those connections away
// from loopback, private and other non-public addresses.
//
// [Config.Transport] guards every request. [Config.TransportExempting] exempts the one origin that the user typed.
package guard

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

const defaultIdleTimeout = 90 * time.Second

// ErrBlocked is wrapped by the error for an address that is not public.
var ErrBlocked = ssrf.ErrProhibitedIP

// Config says whom a transport trusts. The zero value trusts the system's roots, and reaches public
// addresses only.
type Config struct {
	// RootCAs replaces the system's roots.
	RootCAs *x509.CertPool
	// AllowPrivate lists hosts that may, on any port, have non-public addresses.
	AllowPrivate []string
	// LookupIP replaces the system's resolver, except for localhost names and IP literals. Its answers
	// are checked like any other.
	LookupIP func(ctx context.Context, host string) ([]netip.Addr, error)
	// IdleTimeout is how long a connection waits for another request. The default is 90 seconds.
	IdleTimeout time.Duration
}

// Transport returns a transport that checks each address as it is dialled, so that no DNS answer can
// change between the check and the connection. It uses no proxy, because it would then see only the
// proxy's address.
func (c Config) Transport() *http.Transport {
	return c.transport(c.allowsPrivate)
}

// Unguarded returns a transport with no guard and no proxy, for a host that the user chose.
func (c Config) Unguarded() *http.Transport {
	anyHost := func(string) bool { return true }

	return c.transport(anyHost)
}

func (c Config) transport(mayBePrivate func(host string) bool) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return c.dial(ctx, network, address, mayBePrivate)
		},
		TLSClientConfig:        &tls.Config{RootCAs: c.RootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           100,
		IdleConnTimeout:        cmp.Or(c.IdleTimeout, defaultIdleTimeout),
		MaxResponseHeaderBytes: 64 << 10,
	}
}

func (c Config) allowsPrivate(host string) bool {
	return slices.ContainsFunc(c.AllowPrivate, func(allowed string) bool {
		return sameHost(allowed, host)
	})
}

// sameHost compares a host that a person typed, perhaps with a port, with the one that is being dialled.
func sameHost(typed, dialled string) bool {
	// An empty host dials this machine, and a stray comma in the list must not allow that.
	if dialled == "" {
		return false
	}

	typed = strings.TrimSpace(typed)

	withoutPort, _, err := net.SplitHostPort(typed)
	if err == nil {
		typed = withoutPort
	}

	return strings.EqualFold(strings.Trim(typed, "[]"), dialled)
}
