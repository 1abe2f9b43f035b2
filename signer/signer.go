// Package signer signs HTTP requests as a did:wba identity.
//
// Get a [Signer] from the daemon with agentd.Dial, which keeps keys out of your
// process, or from a key in hand with [New]. [NewClient] turns either into an
// [http.Client] that signs.
package signer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Signer makes the authentication headers for one request. It is told what
// the request is and builds the signed text itself, so it never signs bytes of
// someone else's choosing. It must be safe for concurrent use.
type Signer interface {
	Sign(context.Context, Request) (Signed, error)
}

// A Request is what a [Signer] is told about an HTTP request.
type Request struct {
	Method string `json:"method"`
	// URL is absolute. Its path and query are signed byte for byte; its host is
	// signed in lower case with no default port, and must be sent so.
	URL string `json:"url"`
	// BodyDigest is the body's SHA-256, or nil if there is no body.
	BodyDigest []byte `json:"body_sha256,omitempty"`
	// Legacy asks for the old "Authorization: DIDWba" header. It is good for any
	// one request to the URL's host, whatever the port, method, path and body.
	Legacy bool `json:"legacy,omitempty"`
	// Nonce is the nonce of a server's challenge. If empty, a random one is used.
	Nonce string `json:"nonce,omitempty"`
}

// Signed is what a [Signer] returns.
type Signed struct {
	// Header is to be set on the request. It is good for one use.
	Header http.Header
	// NoToken asks that no token from the response be kept, because the signer
	// means to judge every request.
	NoToken bool

	// keyInProcess marks a key that nothing can lock or rotate, so that a token
	// which it earns needs no further word from the signer.
	keyInProcess bool
}

// ErrInvalidRequest is wrapped by the error for a [Request] that cannot be signed.
var ErrInvalidRequest = errors.New("cannot sign the request")

const (
	lifetime     = 300 // seconds
	maxURLLength = 32 << 10
	maxNonceSize = 512
)

// Digest returns the [Request.BodyDigest] of a body.
func Digest(body []byte) []byte {
	if len(body) == 0 {
		return nil
	}
	return new(sha256.Sum256(body))[:]
}

// New returns a signer that holds its key in this process.
func New(c did.Credential) (Signer, error) {
	id, fragment, _ := strings.Cut(c.ID, "#")
	if _, err := did.Parse(id); err != nil {
		return nil, err
	}
	if fragment == "" || !wire.Printable(fragment) {
		return nil, fmt.Errorf("key id %q does not end in an ASCII #fragment", c.ID)
	}
	if c.Key == nil || c.Key.Public().Curve() == "" {
		return nil, errors.New("the credential has no key")
	}
	return local(c), nil
}

type local did.Credential

func (l local) Sign(_ context.Context, r Request) (Signed, error) {
	target, err := r.target()
	if err != nil {
		return Signed{}, err
	}

	if r.Nonce == "" {
		var random [16]byte
		rand.Read(random[:])
		r.Nonce = hex.EncodeToString(random[:])
	}

	makeHeader := l.signatureHeader
	if r.Legacy {
		makeHeader = l.legacyHeader
	}

	header, err := makeHeader(r, target)
	if err != nil {
		return Signed{}, err
	}

	return Signed{Header: header, keyInProcess: true}, nil
}

func (l local) legacyHeader(r Request, target wire.Target) (http.Header, error) {
	value, err := wire.SignLegacy(l.Key, l.ID, r.Nonce, target.Origin.Hostname(), time.Now())

	return http.Header{wire.HeaderAuthorization: {value}}, err
}

func (l local) signatureHeader(r Request, target wire.Target) (http.Header, error) {
	header := make(http.Header, 3)
	host := target.Origin.Host

	components := append(make([]string, 0, 4), wire.Method, wire.TargetURI)
	if !strings.HasPrefix(host, "[") { // the SDKs disagree on how to spell IPv6 here
		components = append(components, wire.Authority)
	}
	if len(r.BodyDigest) > 0 {
		components = append(components, wire.ContentDigest)
		header.Set(wire.HeaderContentDigest, wire.FormatDigest(r.BodyDigest))
	}

	now := time.Now().Unix()
	params := wire.FormatParams(components, now, now+lifetime, r.Nonce, l.ID)
	message := wire.Message{
		Method: r.Method, Scheme: target.Origin.Scheme, Host: host, Authority: host, URI: target.URI, Header: header,
	}

	base, err := message.AppendBase(make([]byte, 0, 1024), components, params)
	if err != nil {
		return nil, err
	}

	signature, err := l.Key.Sign(base)
	if err != nil {
		return nil, err
	}
	wire.SetSignature(header, params, signature)

	return header, nil
}

// Check returns the error that a signer would, if r cannot be signed.
func (r Request) Check() error {
	_, err := r.target()
	return err
}

func (r Request) target() (wire.Target, error) {
	target, err := r.parse()
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrInvalidRequest, err)
	}
	return target, err
}

// parse keeps line breaks out of every field, since they would let a client
// write lines of the signed text.
func (r Request) parse() (wire.Target, error) {
	notToken := func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) }
	switch {
	case r.Method == "" || len(r.Method) > 32 || strings.ContainsFunc(r.Method, notToken):
		return wire.Target{}, fmt.Errorf("%.40q is not an HTTP method", r.Method)
	case len(r.BodyDigest) != 0 && len(r.BodyDigest) != sha256.Size:
		return wire.Target{}, errors.New("the body's digest must be 32 bytes of SHA-256")
	case !validNonce(r.Nonce):
		return wire.Target{}, fmt.Errorf("a nonce is at most %d printable ASCII characters", maxNonceSize)
	case len(r.URL) > maxURLLength:
		return wire.Target{}, fmt.Errorf("the URL is longer than %d KiB", maxURLLength>>10)
	}
	return wire.ParseTarget(r.URL)
}

func validNonce(nonce string) bool { return len(nonce) <= maxNonceSize && wire.Printable(nonce) }
