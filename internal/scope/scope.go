// Package scope matches URLs against a grant's prefixes. Call [Parse], then [Prefix.Covers].
//
// Servers decode and clean paths in many ways. A URL counts as covered only if none of the known ways
// would take it outside the prefix.
package scope

import (
	"errors"
	"strings"

	"github.com/didwba/didwba/internal/wire"
)

// A Prefix is an origin and the start of a path.
type Prefix struct {
	origin wire.Origin
	path   string
}

// Parse reads a prefix as a person types it.
func Parse(text string) (Prefix, error) {
	text = strings.TrimSpace(text)

	target, err := wire.ParseTarget(text)
	if err != nil {
		return Prefix{}, err
	}

	switch {
	case strings.ContainsAny(text, "?#"):
		return Prefix{}, errors.New("a prefix has no query or fragment")
	case strings.Contains(text, "*"):
		return Prefix{}, errors.New("a prefix has no wildcard: it covers every path below it, on exactly one origin")
	case !isSafePath(target.URI):
		return Prefix{}, errors.New("a prefix has no dot segment or escaped separator")
	}

	return Prefix{origin: target.Origin, path: target.URI}, nil
}

// String returns the prefix as a URL.
func (p Prefix) String() string {
	return p.origin.String() + p.path
}

// Covers reports whether target is at or below p, however a server reads its path.
func (p Prefix) Covers(target wire.Target) bool {
	if target.Origin != p.origin {
		return false
	}

	path, _, _ := strings.Cut(target.URI, "?")
	rest, hasPrefix := strings.CutPrefix(path, p.path)
	if !hasPrefix {
		return false
	}

	// No path can lead out of a whole origin.
	if p.path == "/" {
		return true
	}

	// The prefix /a covers /a/b, but not /ab.
	endsAtSegment := rest == "" || rest[0] == '/' || strings.HasSuffix(p.path, "/")

	return endsAtSegment && isSafePath(rest)
}
