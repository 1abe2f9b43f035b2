// Package domain tells which host names have one owner, so that limits can be shared out by owner.
// Call [Registrable].
package domain

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Registrable returns the name that one owner registered, such as example.co.uk for a.b.example.co.uk.
// Limits are counted under that name, because its owner can make any number of subdomains for free.
func Registrable(hostname string) string {
	// A name of one or two labels is its own answer, which saves a slow search of the suffix list.
	if strings.Count(hostname, ".") < 2 {
		return hostname
	}

	registered, err := publicsuffix.EffectiveTLDPlusOne(hostname)
	if err != nil {
		return hostname // the name is itself a public suffix
	}

	return registered
}
