package testenv

import (
	"testing"

	"github.com/miekg/dns"
)

func TestDNSListens(t *testing.T) {
	names := DNS{"a.test": {Addrs: []string{"127.0.0.1", "::1"}}, "b.test": {CNAME: "a.test"}, "empty.test": {}, "broken.test": {Fail: true}}
	for _, network := range []string{"udp", "tcp"} {
		address, client := names.Listen(t, network), dns.Client{Net: network}
		for name, want := range map[string]struct{ rcode, records int }{
			"A.test.": {dns.RcodeSuccess, 1}, "b.test.": {dns.RcodeSuccess, 2}, "empty.test.": {dns.RcodeSuccess, 0},
			"absent.test.": {dns.RcodeNameError, 0}, "broken.test.": {dns.RcodeServerFailure, 0},
		} {
			reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), address)
			if err != nil || reply.Rcode != want.rcode || len(reply.Answer) != want.records {
				t.Errorf("%s over %s: %v, %v", name, network, reply, err)
			}
		}
	}
}
