package agentd

import (
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd/internal/scope"
	"github.com/didwba/didwba/internal/wire"
)

// A Scope is a set of URL prefixes that match as those of [Terms.Allow] do. It is for a
// program that limits its own use of the owner's socket. The zero Scope covers nothing.
type Scope struct{ prefixes []scope.Prefix }

// ParseScope reads prefixes such as "https://api.example.com/weather".
func ParseScope(prefixes ...string) (Scope, error) {
	var parsed Scope

	for i, text := range prefixes {
		prefix, err := scope.Parse(text)
		if err != nil {
			return Scope{}, fmt.Errorf("prefix %d: %w", i+1, err)
		}

		parsed.prefixes = append(parsed.prefixes, prefix)
	}

	return parsed, nil
}

// Covers reports whether a URL is at or below a prefix, however a server reads its path.
func (s Scope) Covers(url string) bool {
	target, err := wire.ParseTarget(url)
	if err != nil {
		return false
	}

	return slices.ContainsFunc(s.prefixes, func(prefix scope.Prefix) bool { return prefix.Covers(target) })
}
