// Package guard makes HTTP connections to hosts that a stranger chose. Start
// with [Config.Transport].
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

// ErrBlocked is wrapped by the error for an address that is not public.
var ErrBlocked = ssrf.ErrProhibitedIP

// Config says whom a transport trusts. The zero value is the system's roots
// and public addresses.
type Config struct {
	RootCAs *x509.CertPool
	// AllowPrivate lists hosts that may, on any port, have non-public addresses.
	AllowPrivate []string
	// LookupIP replaces the system's resolver, but for localhost names and IP
	// literals. Its answers are checked like any other.
	LookupIP func(ctx context.Context, host string) ([]netip.Addr, error)
	// IdleTimeout is how long a connection waits for another request. The default is 90 seconds.
	IdleTimeout time.Duration
}

// Transport returns a transport that checks each address as it is dialled, so
// that no DNS answer can change between the check and the connection. It uses
// no proxy, behind which it would see only the proxy's address.
func (c Config) Transport() *http.Transport {
	return c.transport(func(host string) bool {
		return slices.ContainsFunc(c.AllowPrivate, func(allowed string) bool { return sameHost(allowed, host) })
	})
}

// Open returns a transport with no guard and no proxy, for a host that the user chose.
func (c Config) Open() *http.Transport { return c.transport(func(string) bool { return true }) }

func (c Config) transport(mayBePrivate func(host string) bool) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return c.dial(ctx, network, address, mayBePrivate)
		},
		TLSClientConfig:        &tls.Config{RootCAs: c.RootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           100,
		IdleConnTimeout:        cmp.Or(c.IdleTimeout, 90*time.Second),
		MaxResponseHeaderBytes: 64 << 10,
	}
}

// publicOnly allows any port, because a DID may name one.
func publicOnly() *ssrf.Guardian { return ssrf.New(ssrf.WithAnyPort()) }

// sameHost compares a dialled host with one that a person typed.
func sameHost(typed, host string) bool {
	typed = strings.TrimSpace(typed)
	if name, _, err := net.SplitHostPort(typed); err == nil {
		typed = name
	}
	// An empty host dials this machine, and a stray comma must not allow that.
	return host != "" && strings.EqualFold(strings.Trim(typed, "[]"), host)
}
