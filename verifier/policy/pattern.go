package policy

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/didwba/didwba/did"
)

// A scope is how much a pattern covers.
type scope int

// The scopes, narrowest first.
const (
	oneDID      scope = iota // did:wba:example.com:alice
	belowDID                 // did:wba:example.com:*
	oneDomain                // example.com
	belowDomain              // *.example.com
	oneMethod                // did:wba:*
	everyone                 // *
)

// methodLength is the length of "did:wba:", and also of "did:web:".
const methodLength = len("did:wba:")

// A pattern is one item of a level's callers or of the deny list, as it was written.
type pattern struct {
	text  string
	line  int
	level *level // nil on the deny list
}

func (p *pattern) isDenial() bool {
	return p.level == nil
}

// A patternKey is a pattern in the one spelling by which it is looked up.
type patternKey struct {
	scope scope
	name  string
}

// parseDIDPattern reads an item of "dids" or of [Config.Allow].
func parseDIDPattern(text string) (patternKey, error) {
	lower := strings.ToLower(text)

	switch lower {
	case "*":
		return patternKey{scope: everyone}, nil
	case "did:wba:*", "did:web:*":
		return patternKey{scope: oneMethod, name: lower[:methodLength]}, nil
	}

	name, isPrefix := strings.CutSuffix(text, ":*")
	if strings.Contains(name, "*") {
		return patternKey{}, errors.New("a * stands alone, or last and after a colon, as in did:wba:example.com:*")
	}

	if len(name) > methodLength { // People also write DID:WBA:.
		name = strings.ToLower(name[:methodLength]) + name[methodLength:]
	}

	id, err := did.Parse(name)
	if err != nil {
		return patternKey{}, err
	}

	if isPrefix {
		return patternKey{scope: belowDID, name: canonical(id)}, nil
	}

	return patternKey{scope: oneDID, name: canonical(id)}, nil
}

// parseDomainPattern reads an item of "domains".
func parseDomainPattern(text string) (patternKey, error) {
	name, isWildcard := strings.CutPrefix(text, "*.")
	if strings.ContainsAny(name, ":%/*") {
		const want = "want a domain such as example.com or *.example.com, with no scheme, port or path"
		return patternKey{}, errors.New(want)
	}

	id, err := did.Parse("did:wba:" + strings.TrimSuffix(name, "."))
	if err != nil {
		return patternKey{}, fmt.Errorf("not a domain: %w", err)
	}

	if isWildcard {
		return patternKey{scope: belowDomain, name: id.Hostname()}, nil
	}

	return patternKey{scope: oneDomain, name: id.Hostname()}, nil
}

// canonical spells a DID with its host name in lower case, "%3A" before a port, and no
// default port. Most DIDs have that spelling already, and cost no allocation.
func canonical(id did.DID) string {
	text := id.String()
	method := text[:methodLength]
	authority := before(text[methodLength:], ":")
	path := text[methodLength+len(authority):]

	hostname := before(authority, "%")
	port := authority[len(hostname):] // with its escaped colon, or empty

	canonicalHostname := strings.ToLower(hostname)
	canonicalPort := strings.TrimSuffix(strings.ToUpper(port), "%3A443")

	if canonicalHostname == hostname && canonicalPort == port {
		return text
	}

	return method + canonicalHostname + canonicalPort + path
}

// locationOf reduces a canonical DID to where its document is. The result has no method,
// and one spelling of each escape, so a did:web and a did:wba can have the same location.
func locationOf(name string) string {
	location := name[methodLength:]

	host, path, _ := strings.Cut(location, ":")
	if !strings.Contains(path, "%") {
		return location
	}

	segments := strings.Split(path, ":")
	for i, segment := range segments {
		decoded, _ := url.PathUnescape(segment) // did.Parse has checked the escapes.
		segments[i] = url.QueryEscape(decoded)
	}

	return host + ":" + strings.Join(segments, ":")
}

// stableLocation drops the key fingerprints from the end of a location. It is like
// [did.DID.Stable], but covers a did:web too.
func stableLocation(location string) string {
	for strings.Count(location, ":") >= 2 {
		lastColon := strings.LastIndexByte(location, ':')
		if !isFingerprint(location[lastColon+1:]) {
			break
		}

		location = location[:lastColon]
	}

	// A bare domain's document is at /.well-known, so the two are the same location.
	host, path, _ := strings.Cut(location, ":")
	if path == ".well-known" {
		return host
	}

	return location
}

// isFingerprint reports whether a segment has the form of an e1 or k1 key fingerprint.
func isFingerprint(segment string) bool {
	const length = len("e1_") + 43 // a SHA-256 hash in base64url

	return len(segment) == length && (strings.HasPrefix(segment, "e1_") || strings.HasPrefix(segment, "k1_"))
}
