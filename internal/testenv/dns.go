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

// Listen serves the table over "udp" or "tcp" until the test ends, and returns host:port.
func (d DNS) Listen(t testing.TB, network string) string {
	started := make(chan struct{})

	server := &dns.Server{
		Addr:              "127.0.0.1:0",
		Net:               network,
		NotifyStartedFunc: func() { close(started) },
		Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			_ = w.WriteMsg(d.answer(query)) // the client may have left
		}),
	}

	go func() { Check(server.ListenAndServe()) }()

	<-started
	t.Cleanup(func() { Check(server.Shutdown()) })

	if server.Listener != nil {
		return server.Listener.Addr().String()
	}

	return server.PacketConn.LocalAddr().String()
}

const dnsMediaType = "application/dns-message"

// ServeHTTP answers the POST form of RFC 8484, on any path.
func (d DNS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query, ok := readDNSQuery(r)
	if !ok {
		http.Error(w, "not a DNS query", http.StatusBadRequest)

		return
	}

	w.Header().Set("Content-Type", dnsMediaType)
	_, _ = w.Write(Must(d.answer(query).Pack()))
}

func readDNSQuery(r *http.Request) (*dns.Msg, bool) {
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != dnsMediaType {
		return nil, false
	}

	body, err := io.ReadAll(io.LimitReader(r.Body, dns.MaxMsgSize))
	if err != nil {
		return nil, false
	}

	query := new(dns.Msg)
	if err := query.Unpack(body); err != nil {
		return nil, false
	}

	return query, len(query.Question) == 1
}

func (d DNS) answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true

	question := query.Question[0]
	name := question.Name

	// Each round follows one alias. The bound ends a loop of aliases.
	for range len(d) + 1 {
		entry, ok := d[strings.TrimSuffix(strings.ToLower(name), ".")]

		switch {
		case !ok:
			reply.Rcode = dns.RcodeNameError
		case entry.Fail:
			reply.Rcode = dns.RcodeServerFailure
		case entry.CNAME != "":
			alias := &dns.CNAME{Hdr: recordHeader(name, dns.TypeCNAME), Target: dns.Fqdn(entry.CNAME)}
			reply.Answer = append(reply.Answer, alias)
			name = alias.Target

			continue
		}

		reply.Answer = append(reply.Answer, entry.records(name, question.Qtype)...)

		break
	}

	return reply
}

// records returns the addresses of the type that was asked for.
func (n DNSName) records(name string, recordType uint16) []dns.RR {
	header := recordHeader(name, recordType)

	var records []dns.RR

	for _, text := range n.Addrs {
		address := netip.MustParseAddr(text)

		switch {
		case recordType == dns.TypeA && address.Is4():
			records = append(records, &dns.A{Hdr: header, A: net.IP(address.AsSlice())})
		case recordType == dns.TypeAAAA && address.Is6():
			records = append(records, &dns.AAAA{Hdr: header, AAAA: net.IP(address.AsSlice())})
		}
	}

	return records
}

func recordHeader(name string, recordType uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: recordType, Class: dns.ClassINET, Ttl: 60}
}
