package doctor

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/miekg/dns"

	"github.com/didwba/didwba/resolver"
)

const (
	dnsTimeout = 3 * time.Second
	// dnsBufferSize is the largest answer over UDP that is not fragmented on common networks.
	dnsBufferSize = 1232
)

// lookupAt returns the usual lookup, hosts file included, with another DNS server.
func lookupAt(server netip.AddrPort) func(context.Context, string) ([]netip.Addr, error) {
	lookup := &net.Resolver{
		PreferGo: true,
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.String())
		},
	}

	return func(ctx context.Context, host string) ([]netip.Addr, error) {
		return lookup.LookupNetIP(ctx, "ip", host)
	}
}

// checkDNS judges by the resolver's own lookup, so that the two cannot disagree.
func (c *checkup) checkDNS(ctx context.Context, fetched *fetchResult) verdict {
	name := fetched.id.Hostname()

	if lookupErr, ok := errors.AsType[*net.DNSError](fetched.err); ok {
		return c.explainDNS(ctx, name, lookupErr)
	}

	if fetched.failedWith(resolver.ErrBlocked) {
		return failed("%s: %s", name, withoutURL(fetched.err)).
			withFix("if you trust that host, add --allow-private %s", name)
	}

	if fetched.private {
		return warned("the address of %s is not public, so verifiers refuse it", name).
			withFix("use a public host, or have each verifier run with --allow-private %s", name)
	}

	return passed("%s has a public address", name)
}

// explainDNS asks a DNS server directly, to tell apart the causes that Go's lookup calls
// "no such host" or "server misbehaving".
func (c *checkup) explainDNS(ctx context.Context, name string, lookupErr *net.DNSError) verdict {
	server, ok := c.dnsServer()
	if !ok {
		return failed("%s: %s", name, lookupErr.Err).
			withFix("check the name's A and AAAA records; --dns-server ADDR tells more")
	}

	client := &dns.Client{Timeout: dnsTimeout}

	for _, recordType := range []uint16{dns.TypeA, dns.TypeAAAA} {
		query := new(dns.Msg)
		query.SetQuestion(dns.Fqdn(name), recordType)
		query.SetEdns0(dnsBufferSize, false)

		reply, _, err := client.ExchangeContext(ctx, query, server)
		if err != nil {
			return failed("the DNS server %s does not answer: %v", server, err).
				withFix("check this machine's network and DNS settings, or try another --dns-server")
		}

		if reply.Rcode != dns.RcodeSuccess {
			return explainDNSFailure(reply, name, server)
		}

		if hasRecord(reply, recordType) {
			return failed("the lookup of %s failed (%s), though %s has an address for it", name, lookupErr.Err, server).
				withFix("try again, then check this machine's resolver settings")
		}
	}

	return failed("%s exists, but has no address", name).withFix("add an A or AAAA record")
}

// dnsServer returns the address of the configured DNS server, or else of the system's first.
func (c *checkup) dnsServer() (address string, ok bool) {
	if c.DNSServer.IsValid() {
		return c.DNSServer.String(), true
	}

	system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil || len(system.Servers) == 0 {
		return "", false
	}

	return net.JoinHostPort(system.Servers[0], system.Port), true
}

// explainDNSFailure is for a reply with an error code.
func explainDNSFailure(reply *dns.Msg, name, server string) verdict {
	if reply.Rcode != dns.RcodeNameError {
		return failed("the DNS server %s fails for %s (%s)", server, name, dns.RcodeToString[reply.Rcode]).
			withFix("check the domain's name servers and DNSSEC, or try another --dns-server")
	}

	var lastAlias string

	for _, record := range reply.Answer {
		if alias, ok := record.(*dns.CNAME); ok {
			lastAlias = alias.Target
		}
	}

	if lastAlias != "" {
		return failed("%s is an alias of %s, which does not exist (NXDOMAIN)", name, lastAlias).
			withFix("correct its CNAME record")
	}

	return failed("there is no such name as %s (NXDOMAIN from %s)", name, server).
		withFix("check the spelling and the domain's registration, and add an A or AAAA record")
}

// hasRecord reports whether a reply has a record of one type. A truncated reply had too many to fit.
func hasRecord(reply *dns.Msg, recordType uint16) bool {
	for _, record := range reply.Answer {
		if record.Header().Rrtype == recordType {
			return true
		}
	}

	return reply.Truncated
}
