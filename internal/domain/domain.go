// Package domain tells which callers have one owner. Call [Registrable].
package domain

import (
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Registrable returns the name that one owner registered, since subdomains are
// as free to make as DIDs.
func Registrable(hostname string) string {
	if strings.Count(hostname, ".") < 2 {
		return hostname // whatever the list says, and that is slow to search
	}

	if name, err := publicsuffix.EffectiveTLDPlusOne(hostname); err == nil {
		return name
	}

	return hostname // itself a public suffix
}
