package resolver

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

// domainOf returns the name that one owner registered for a host, which may have a port.
// Shares go by that name, since ports and subdomains are as free to make as DIDs.
func domainOf(host string) string {
	hostname, _, _ := strings.Cut(host, ":")
	if strings.HasSuffix(hostname, ".localhost") {
		return "localhost"
	}

	domain, err := publicsuffix.EffectiveTLDPlusOne(hostname)
	if err != nil {
		return hostname // itself a public suffix
	}

	return domain
}
