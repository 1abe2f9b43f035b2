package did

import (
	"errors"
	"fmt"
	"strings"
)

const (
	wbaPrefix = "did:wba:"
	webPrefix = "did:web:"

	maxDIDLength      = 1024
	fingerprintLength = 43 // SHA-256 in unpadded base64url
)

// ErrSyntax is wrapped by every error of [Parse] and [FromURL].
var ErrSyntax = errors.New("invalid DID")

// A Profile says how a DID is tied to its keys.
type Profile string

const (
	// E1 ends in the fingerprint of an Ed25519 key, which must prove the document.
	E1 Profile = "e1"
	// K1 ends in the fingerprint of a secp256k1 key, the only one that may sign.
	K1 Profile = "k1"
	// Plain is a did:wba with no fingerprint: whoever controls the URL controls it.
	Plain Profile = "plain"
	// Web is a did:web, which never has a fingerprint.
	Web Profile = "web"
)

// A DID is a valid did:wba or did:web identifier, or the zero value. Two are
// equal when they are spelled alike, which is how documents name themselves.
type DID struct{ s string }

// Parse validates s. It refuses whatever could steer a fetch away from the
// named host and path: IP addresses, dot segments and escaped separators.
func Parse(s string) (DID, error) {
	if len(s) > maxDIDLength {
		return DID{}, fmt.Errorf("%w: longer than %d characters", ErrSyntax, maxDIDLength)
	}
	d := DID{s}
	if err := d.check(); err != nil {
		return DID{}, fmt.Errorf("%w %q: %w", ErrSyntax, s, err)
	}
	return d, nil
}

// FromURL returns the plain did:wba for a location as people type it:
// HOST[:PORT][/PATH], with or without "https://" and a final slash or did.json.
// The host is lower-cased; the path, being case-sensitive, is not.
func FromURL(location string) (DID, error) {
	rest := strings.TrimSpace(location)
	if scheme, after, ok := strings.Cut(rest, "://"); ok {
		if !strings.EqualFold(scheme, "https") {
			return DID{}, fmt.Errorf("%w: documents are served over https, not %q", ErrSyntax, scheme)
		}
		rest = after
	}
	rest = strings.TrimRight(rest, "/")
	host, path, hasPath := strings.Cut(strings.TrimSuffix(rest, "/did.json"), "/")
	host = strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(host), "%3a", ":"), ":443")
	switch {
	case strings.HasPrefix(host, "did:"):
		return DID{}, fmt.Errorf("%w: want a location such as example.com/agents/alice, not a DID", ErrSyntax)
	case strings.Contains(host, "@"):
		return DID{}, fmt.Errorf("%w: a location has no user name or password", ErrSyntax)
	case strings.ContainsAny(rest, "?#"):
		return DID{}, fmt.Errorf("%w: a location has no query or fragment", ErrSyntax)
	case strings.HasPrefix(host, "["):
		return DID{}, fmt.Errorf("%w: %w", ErrSyntax, errIPHost)
	case strings.Contains(path, ":"):
		return DID{}, fmt.Errorf("%w: %w", ErrSyntax, errSegment)
	}
	s := wbaPrefix + strings.ReplaceAll(host, ":", "%3A")
	if hasPath && path != ".well-known" { // where a bare domain's document is
		s += ":" + strings.ReplaceAll(path, "/", ":")
	}
	return Parse(s)
}

func (d DID) String() string { return d.s }

// IsZero reports whether d is the zero value, which names nobody.
func (d DID) IsZero() bool { return d.s == "" }

// Hostname returns the DNS name in lower case, without a port.
func (d DID) Hostname() string {
	name, _, _ := d.hostPort()
	return strings.ToLower(name)
}

// Host returns [DID.Hostname], with the port unless that is 443. Spellings of
// one host give one result.
func (d DID) Host() string {
	if _, port, ok := d.hostPort(); ok && port != "443" {
		return d.Hostname() + ":" + port
	}
	return d.Hostname()
}

// Segments returns the path as written, with any fingerprint last. A bare
// domain has none.
func (d DID) Segments() []string {
	if _, path, ok := d.split(); ok {
		return strings.Split(path, ":")
	}
	return nil
}

// Profile returns how d is tied to its keys.
func (d DID) Profile() Profile {
	last := d.lastSegment()
	switch {
	case strings.HasPrefix(d.s, webPrefix):
		return Web
	case strings.HasPrefix(last, "e1_"):
		return E1
	case strings.HasPrefix(last, "k1_"):
		return K1
	}
	return Plain
}

// Stable returns d without its fingerprint: the part that a successor keeps.
func (d DID) Stable() DID {
	if d.fingerprint() == "" {
		return d
	}
	return DID{d.s[:strings.LastIndexByte(d.s, ':')]}
}

// URL returns where the document is served.
func (d DID) URL() string {
	path := ".well-known"
	if segments := d.Segments(); segments != nil {
		path = strings.Join(segments, "/")
	}
	return "https://" + d.Host() + "/" + path + "/did.json"
}

// MarshalText implements [encoding.TextMarshaler].
func (d DID) MarshalText() ([]byte, error) { return []byte(d.s), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [Parse].
func (d *DID) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}

func (d DID) split() (authority, path string, hasPath bool) {
	if d.IsZero() {
		return "", "", false
	}
	return strings.Cut(d.s[len(wbaPrefix):], ":") // both prefixes have one length
}

func (d DID) hostPort() (name, port string, hasPort bool) {
	authority, _, _ := d.split()
	if name, port, ok := strings.Cut(authority, "%3A"); ok {
		return name, port, true
	}
	return strings.Cut(authority, "%3a")
}

func (d DID) lastSegment() string {
	_, path, _ := d.split()
	return path[strings.LastIndexByte(path, ':')+1:]
}

// fingerprint returns the thumbprint that an e1 or k1 DID ends in, or "".
func (d DID) fingerprint() string {
	if p := d.Profile(); p != E1 && p != K1 {
		return ""
	}
	return d.lastSegment()[len("e1_"):]
}
