package did

import (
	"errors"
	"fmt"
	"strings"
)

const (
	wbaPrefix = "did:wba:"
	webPrefix = "did:web:"

	// These start the last segment of a DID that ends in a key fingerprint.
	e1Prefix = "e1_"
	k1Prefix = "k1_"

	// wellKnown is the folder that holds the document of a DID with no path.
	wellKnown = ".well-known"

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
	// K1 ends in the fingerprint of a secp256k1 key, which is the only key that may sign.
	K1 Profile = "k1"
	// Plain is a did:wba with no fingerprint. Whoever controls its URL controls the DID.
	Plain Profile = "plain"
	// Web is a did:web, which never has a fingerprint.
	Web Profile = "web"
)

// curve returns the curve of the profile's binding key.
func (p Profile) curve() Curve {
	if p == K1 {
		return Secp256k1
	}

	return Ed25519
}

// A DID is a valid did:wba or did:web identifier, or the zero value. Two DIDs are equal only if they are
// spelled alike, because that is how a document's id is compared.
type DID struct {
	text string
}

// Parse validates a DID. It refuses whatever could steer a fetch away from the named host and path: IP
// addresses, dot segments and escaped separators.
func Parse(text string) (DID, error) {
	if len(text) > maxDIDLength {
		return DID{}, fmt.Errorf("%w: longer than %d characters", ErrSyntax, maxDIDLength)
	}

	id := DID{text: text}
	if err := id.checkSyntax(); err != nil {
		return DID{}, fmt.Errorf("%w %q: %w", ErrSyntax, text, err)
	}

	return id, nil
}

// FromURL returns the plain did:wba for a location as people type it: HOST[:PORT][/PATH], with or
// without "https://" and a final slash or did.json. The host is put in lower case. The path is
// case-sensitive, and stays as it is.
func FromURL(location string) (DID, error) {
	location = strings.TrimSpace(location)

	if scheme, rest, ok := strings.Cut(location, "://"); ok {
		if !strings.EqualFold(scheme, "https") {
			return DID{}, fmt.Errorf("%w: documents are served over https, not %q", ErrSyntax, scheme)
		}
		location = rest
	}

	location = strings.TrimRight(location, "/")
	location = strings.TrimSuffix(location, "/did.json")
	host, path, hasPath := strings.Cut(location, "/")

	host = strings.ToLower(host)
	host = strings.ReplaceAll(host, "%3a", ":")
	host = strings.TrimSuffix(host, ":443")

	switch {
	case strings.HasPrefix(host, "did:"):
		return DID{}, fmt.Errorf("%w: want a location such as example.com/agents/alice, not a DID", ErrSyntax)
	case strings.Contains(host, "@"):
		return DID{}, fmt.Errorf("%w: a location has no user name or password", ErrSyntax)
	case strings.ContainsAny(location, "?#"):
		return DID{}, fmt.Errorf("%w: a location has no query or fragment", ErrSyntax)
	case strings.HasPrefix(host, "["):
		return DID{}, fmt.Errorf("%w: %w", ErrSyntax, errIPHost)
	case strings.Contains(path, ":"):
		return DID{}, fmt.Errorf("%w: %w", ErrSyntax, errSegment)
	}

	text := wbaPrefix + strings.ReplaceAll(host, ":", "%3A")
	if hasPath && path != wellKnown {
		text += ":" + strings.ReplaceAll(path, "/", ":")
	}

	return Parse(text)
}

// String returns the DID as it was written, or "" for the zero value.
func (d DID) String() string {
	return d.text
}

// IsZero reports whether d is the zero value, which names nobody.
func (d DID) IsZero() bool {
	return d.text == ""
}

// Hostname returns the DNS name in lower case, without a port.
func (d DID) Hostname() string {
	name, _, _ := d.hostPort()

	return strings.ToLower(name)
}

// Host returns [DID.Hostname] with the port, unless the port is 443. All spellings of one host give the
// same result.
func (d DID) Host() string {
	_, port, hasPort := d.hostPort()
	if !hasPort || port == "443" {
		return d.Hostname()
	}

	return d.Hostname() + ":" + port
}

// Segments returns the path as written, with any fingerprint last. A bare domain has no segments.
func (d DID) Segments() []string {
	_, path, hasPath := d.split()
	if !hasPath {
		return nil
	}

	return strings.Split(path, ":")
}

// Profile returns how d is tied to its keys.
func (d DID) Profile() Profile {
	last := d.lastSegment()

	switch {
	case strings.HasPrefix(d.text, webPrefix):
		return Web
	case strings.HasPrefix(last, e1Prefix):
		return E1
	case strings.HasPrefix(last, k1Prefix):
		return K1
	default:
		return Plain
	}
}

// Stable returns d without its fingerprint. That is the part which a successor keeps.
func (d DID) Stable() DID {
	if !d.hasFingerprint() {
		return d
	}

	lastColon := strings.LastIndexByte(d.text, ':')

	return DID{text: d.text[:lastColon]}
}

// URL returns where the document is served.
func (d DID) URL() string {
	folder := wellKnown

	segments := d.Segments()
	if segments != nil {
		folder = strings.Join(segments, "/")
	}

	return "https://" + d.Host() + "/" + folder + "/did.json"
}

// MarshalText implements [encoding.TextMarshaler].
func (d DID) MarshalText() ([]byte, error) {
	return []byte(d.text), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [Parse].
func (d *DID) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))

	return err
}

// split cuts what follows the method into the host with its port, and the path.
func (d DID) split() (authority, path string, hasPath bool) {
	if d.IsZero() {
		return "", "", false
	}

	afterMethod := d.text[len(wbaPrefix):] // webPrefix has the same length

	return strings.Cut(afterMethod, ":")
}

// hostPort cuts the authority at its escaped colon.
func (d DID) hostPort() (name, port string, hasPort bool) {
	authority, _, _ := d.split()
	if name, port, ok := strings.Cut(authority, "%3A"); ok {
		return name, port, true
	}

	return strings.Cut(authority, "%3a")
}

// lastSegment returns the last segment of the path, or "" for a bare domain.
func (d DID) lastSegment() string {
	_, path, _ := d.split()
	lastColon := strings.LastIndexByte(path, ':')

	return path[lastColon+1:]
}

func (d DID) hasFingerprint() bool {
	profile := d.Profile()

	return profile == E1 || profile == K1
}

// fingerprint returns the key thumbprint that an e1 or k1 DID ends in, or "".
func (d DID) fingerprint() string {
	if !d.hasFingerprint() {
		return ""
	}

	return d.lastSegment()[len(e1Prefix):] // k1Prefix has the same length
}

// absolute resolves a reference such as "#key-1" against d. Any other reference is returned as it is.
func (d DID) absolute(reference string) string {
	if strings.HasPrefix(reference, "#") {
		return d.text + reference
	}

	return reference
}
