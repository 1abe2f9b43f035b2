package guard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

const connectTimeout = 10 * time.Second

// dial connects to address. Unless its host may be private, the dialer refuses each non-public IP
// address just before it would connect.
func (c Config) dial(ctx context.Context, network, address string, mayBePrivate func(string) bool) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	var dialer net.Dialer
	if !mayBePrivate(host) {
		dialer.Control = publicOnly().Safe
	}

	// RFC 6761 reserves these names for loopback, but Go would send them to DNS.
	if isLocalhostName(host) {
		return dialer.DialContext(ctx, network, net.JoinHostPort("localhost", port))
	}

	if c.LookupIP == nil || isIPLiteral(host) {
		return dialer.DialContext(ctx, network, address)
	}

	ips, err := c.LookupIP(ctx, host)
	if err != nil {
		return nil, err
	}

	return dialEach(ctx, host, ips, func(ctx context.Context, ip netip.Addr) (net.Conn, error) {
		return dialer.DialContext(ctx, network, net.JoinHostPort(ip.String(), port))
	})
}

// publicOnly returns the check for public addresses. It allows any port, because a DID may name one.
func publicOnly() *ssrf.Guardian {
	return ssrf.New(ssrf.WithAnyPort())
}

func isLocalhostName(host string) bool {
	name := strings.ToLower(strings.TrimSuffix(host, "."))

	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

func isIPLiteral(host string) bool {
	_, err := netip.ParseAddr(host)

	return err == nil
}

// A dialFunc connects to one IP address.
type dialFunc func(context.Context, netip.Addr) (net.Conn, error)

// dialEach tries the addresses of a host in turn. Each gets an equal share of the time that ctx has
// left, so that one address which never answers cannot use up the whole timeout.
func dialEach(ctx context.Context, host string, ips []netip.Addr, dial dialFunc) (net.Conn, error) {
	deadline, _ := ctx.Deadline()

	var failure error
	for i, ip := range ips {
		// The dialer would look the text of an invalid address up as a name.
		if !ip.IsValid() {
			continue
		}

		share := time.Until(deadline) / time.Duration(len(ips)-i)
		attemptCtx, cancel := context.WithTimeout(ctx, share)
		conn, err := dial(attemptCtx, ip)
		cancel()

		if err == nil {
			return conn, nil
		}

		// A host counts as blocked only if all its addresses are. Otherwise it is down.
		if failure == nil || errors.Is(failure, ErrBlocked) {
			failure = err
		}
	}

	if failure == nil {
		return nil, &net.DNSError{Err: "the name has no address", Name: host, IsNotFound: true}
	}

	return nil, failure
}
