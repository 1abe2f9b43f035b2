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

const dnsPatience = 3 * time.Second

// lookupAt returns the usual lookup, hosts file included, with another server.
func lookupAt(server netip.AddrPort) func(context.Context, string) ([]netip.Addr, error) {
	r := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.String())
	}}
	return func(ctx context.Context, host string) ([]netip.Addr, error) { return r.LookupNetIP(ctx, "ip", host) }
}

// dns goes by the resolver's own attempt, so that the two cannot disagree.
func (c *checkup) dns(ctx context.Context, v *visit) verdict {
	name := v.id.Hostname()
	if lookup, ok := errors.AsType[*net.DNSError](v.err); ok {
		return c.explainDNS(ctx, name, lookup)
	}
	switch {
	case v.is(resolver.ErrBlocked):
		return failed("%s: %s", name, cause(v.err)).fixf("if you trust that host, add --allow-private %s", name)
	case v.private:
		return warned("the address of %s is not public, so verifiers refuse it", name).fixf("use a public host, or have each verifier run with --allow-private %s", name)
	}
	return passed("%s has a public address", name)
}

// explainDNS tells apart what a lookup calls "no such host" or "server misbehaving".
func (c *checkup) explainDNS(ctx context.Context, name string, lookup *net.DNSError) verdict {
	server := c.DNSServer.String()
	if !c.DNSServer.IsValid() {
		system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
		if err != nil || len(system.Servers) == 0 {
			return failed("%s: %s", name, lookup.Err).fixf("check the name's A and AAAA records; --dns-server ADDR tells more")
		}
		server = net.JoinHostPort(system.Servers[0], system.Port)
	}
	for _, kind := range []uint16{dns.TypeA, dns.TypeAAAA} {
		query := new(dns.Msg).SetQuestion(dns.Fqdn(name), kind).SetEdns0(1232, false)
		reply, _, err := (&dns.Client{Timeout: dnsPatience}).ExchangeContext(ctx, query, server)
		if err != nil {
			return failed("the DNS server %s does not answer: %v", server, err).fixf("check this machine's network and DNS settings, or try another --dns-server")
		}
		var alias string
		found := reply.Truncated
		for _, record := range reply.Answer {
			if cname, ok := record.(*dns.CNAME); ok {
				alias = cname.Target
			}
			found = found || record.Header().Rrtype == kind
		}
		switch {
		case reply.Rcode == dns.RcodeNameError && alias != "":
			return failed("%s is an alias of %s, which does not exist (NXDOMAIN)", name, alias).fixf("correct its CNAME record")
		case reply.Rcode == dns.RcodeNameError:
			return failed("there is no such name as %s (NXDOMAIN from %s)", name, server).fixf("check the spelling and the domain's registration, and add an A or AAAA record")
		case reply.Rcode != dns.RcodeSuccess:
			return failed("the DNS server %s fails for %s (%s)", server, name, dns.RcodeToString[reply.Rcode]).fixf("check the domain's name servers and DNSSEC, or try another --dns-server")
		case found:
			return failed("the lookup of %s failed (%s), though %s has an address for it", name, lookup.Err, server).fixf("try again, then check this machine's resolver settings")
		}
	}
	return failed("%s exists, but has no address", name).fixf("add an A or AAAA record")
}
