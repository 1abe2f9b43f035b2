package testenv

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

// DNS is a recursive DNS server for tests, as a table of lower-case names with
// no final dot. A name that it lacks is NXDOMAIN. It is a DNS-over-HTTPS handler,
// and [DNS.Listen] serves it on loopback.
type DNS map[string]DNSName

// A DNSName is what is known of a name. The zero value exists, with no data.
type DNSName struct {
	Addrs []string // IPv4 and IPv6
	CNAME string
	Fail  bool // SERVFAIL
}

// Listen serves d over "udp" or "tcp" until the test ends, and returns host:port.
func (d DNS) Listen(t testing.TB, network string) string {
	started := make(chan struct{})
	server := &dns.Server{
		Addr: "127.0.0.1:0", Net: network,
		NotifyStartedFunc: func() { close(started) },
		Handler:           dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) { _ = w.WriteMsg(d.answer(query)) }),
	}
	go func() { Check(server.ListenAndServe()) }()
	<-started
	t.Cleanup(func() { Check(server.Shutdown()) })
	if server.Listener != nil {
		return server.Listener.Addr().String()
	}
	return server.PacketConn.LocalAddr().String()
}

// ServeHTTP answers the POST form of RFC 8484, on any path.
func (d DNS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const mediaType = "application/dns-message"
	var query dns.Msg
	body, err := io.ReadAll(io.LimitReader(r.Body, dns.MaxMsgSize))
	if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != mediaType ||
		query.Unpack(body) != nil || len(query.Question) != 1 {
		http.Error(w, "not a DNS query", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(Must(d.answer(&query).Pack()))
}

func (d DNS) answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	name, asked := query.Question[0].Name, query.Question[0].Qtype
	header := func(kind uint16) dns.RR_Header {
		return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: 60}
	}
	for range len(d) + 1 { // ends a loop of aliases
		known, ok := d[strings.TrimSuffix(strings.ToLower(name), ".")]
		switch {
		case !ok:
			reply.Rcode = dns.RcodeNameError
		case known.Fail:
			reply.Rcode = dns.RcodeServerFailure
		case known.CNAME != "":
			reply.Answer = append(reply.Answer, &dns.CNAME{Hdr: header(dns.TypeCNAME), Target: dns.Fqdn(known.CNAME)})
			name = dns.Fqdn(known.CNAME)
			continue
		}
		for _, text := range known.Addrs {
			switch addr := netip.MustParseAddr(text); {
			case asked == dns.TypeA && addr.Is4():
				reply.Answer = append(reply.Answer, &dns.A{Hdr: header(asked), A: net.IP(addr.AsSlice())})
			case asked == dns.TypeAAAA && addr.Is6():
				reply.Answer = append(reply.Answer, &dns.AAAA{Hdr: header(asked), AAAA: net.IP(addr.AsSlice())})
			}
		}
		break
	}
	return reply
}
