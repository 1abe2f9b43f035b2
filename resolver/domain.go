package resolver

import (
	"strings"

	"github.com/didwba/didwba/internal/domain"
)

// domainOf returns the name that one owner registered for a host, which may have a port.
// Shares go by that name, since ports and subdomains are as free to make as DIDs.
func domainOf(host string) string {
	hostname, _, _ := strings.Cut(host, ":")
	if strings.HasSuffix(hostname, ".localhost") {
		return "localhost"
	}

	return domain.Registrable(hostname)
}
