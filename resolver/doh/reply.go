package doh

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/miekg/dns"
)

const (
	// A dialer shares its time among the addresses, and a stranger's name could have thousands.
	maxAddressesPerFamily = 8
	maxAliases            = 16
)

// checkReply returns nil if reply is a whole and successful answer to the question.
func checkReply(reply *dns.Msg, question dns.Question) error {
	if reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		code := cmp.Or(dns.RcodeToString[reply.Rcode], "with an unknown error")
		return fmt.Errorf("the server answered %s", code)
	}

	if !answers(reply, question) {
		return errors.New("the server did not answer the question")
	}
	if reply.Truncated {
		return errors.New("the server's answer is truncated")
	}

	if reply.Rcode == dns.RcodeNameError {
		return errNoSuchName
	}

	return nil
}

// answers reports whether reply is a response that repeats the question.
func answers(reply *dns.Msg, question dns.Question) bool {
	if !reply.Response || len(reply.Question) != 1 {
		return false
	}

	repeated := reply.Question[0]

	return repeated.Qtype == question.Qtype && strings.EqualFold(repeated.Name, question.Name)
}

// addressesOf returns the addresses of one family that name has. It follows aliases, which a recursive
// server puts in the same answer, and ignores the records of other names.
func addressesOf(records []dns.RR, name string, family uint16) ([]netip.Addr, error) {
	name, err := followAliases(records, name)
	if err != nil {
		return nil, err
	}

	var addresses []netip.Addr
	for _, record := range records {
		header := record.Header()
		if header.Rrtype != family || !strings.EqualFold(header.Name, name) {
			continue
		}

		address, ok := addressIn(record)
		if ok && len(addresses) < maxAddressesPerFamily {
			addresses = append(addresses, address.Unmap())
		}
	}

	return addresses, nil
}

func addressIn(record dns.RR) (netip.Addr, bool) {
	switch record := record.(type) {
	case *dns.A:
		return netip.AddrFromSlice(record.A)
	case *dns.AAAA:
		return netip.AddrFromSlice(record.AAAA)
	default:
		return netip.Addr{}, false
	}
}

// followAliases returns the name at the end of the CNAME records that start at name.
func followAliases(records []dns.RR, name string) (string, error) {
	for range maxAliases + 1 {
		var target string
		for _, record := range records {
			alias, ok := record.(*dns.CNAME)
			if ok && strings.EqualFold(alias.Hdr.Name, name) {
				target = alias.Target
			}
		}

		if target == "" {
			return name, nil
		}
		name = target
	}

	return "", fmt.Errorf("the server's answer has a loop, or more than %d aliases", maxAliases)
}
