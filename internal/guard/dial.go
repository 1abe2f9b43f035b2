package guard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"
)

const connectTimeout = 10 * time.Second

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
	_, notLiteral := netip.ParseAddr(host)
	switch {
	case strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost"):
		// RFC 6761 reserves these names for loopback; Go would send them to DNS.
		address = net.JoinHostPort("localhost", port)
	case c.LookupIP != nil && notLiteral != nil:
		addrs, err := c.LookupIP(ctx, host)
		if err != nil {
			return nil, err
		}
		return dialEach(ctx, host, addrs, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
			return dialer.DialContext(ctx, network, net.JoinHostPort(addr.String(), port))
		})
	}
	return dialer.DialContext(ctx, network, address)
}

// dialEach tries addrs in turn, each for an equal share of the time that ctx has
// left, so that a silent one does not cost the others their try.
func dialEach(ctx context.Context, host string, addrs []netip.Addr, dial func(context.Context, netip.Addr) (net.Conn, error)) (net.Conn, error) {
	deadline, _ := ctx.Deadline()
	var failure error
	for i, addr := range addrs {
		if !addr.IsValid() {
			continue // its text would be looked up as a name
		}
		try, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addrs)-i))
		conn, err := dial(try, addr)
		cancel()
		if err == nil {
			return conn, nil
		}
		// A host is blocked only if all its addresses are; otherwise it is down.
		if failure == nil || errors.Is(failure, ErrBlocked) {
			failure = err
		}
	}
	if failure == nil {
		failure = &net.DNSError{Err: "the name has no address", Name: host, IsNotFound: true}
	}
	return nil, failure
}
