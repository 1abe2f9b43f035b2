// Package signer signs HTTP requests as a did:wba identity.
//
// Get a [Signer] from the daemon with agentd.Dial, which keeps the keys out of your process, or from a
// key that you hold with [New]. [NewClient] turns either into an [http.Client] that signs. For more
// control, use a [Transport].
package signer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/wire"
)

// The limits on a [Request].
const (
	maxMethodLength = 32
	maxURLLength    = 32 << 10
	maxNonceLength  = 512
)

// ErrInvalidRequest is wrapped by the error for a [Request] that cannot be signed.
var ErrInvalidRequest = errors.New("cannot sign the request")

// A Signer makes the authentication headers for one request. It is told what the request is and builds
// the signed text itself, so it never signs bytes that someone else chose. It must be safe for
// concurrent use.
type Signer interface {
	Sign(context.Context, Request) (Signed, error)
}

// A Request is what a [Signer] is told about an HTTP request.
type Request struct {
	Method string `json:"method"`
	// URL is absolute. Its path and query are signed byte for byte. Its host is signed in lower case with
	// no default port, and must be sent that way.
	URL string `json:"url"`
	// BodyDigest is the body's SHA-256, or nil if there is no body. See [Digest].
	BodyDigest []byte `json:"body_sha256,omitempty"`
	// Legacy asks for the old "Authorization: DIDWba" header. That header is good for any one request to
	// the URL's host, whatever the port, method, path and body.
	Legacy bool `json:"legacy,omitempty"`
	// Nonce is the nonce of a server's challenge. If it is empty, a random one is used.
	Nonce string `json:"nonce,omitempty"`
}

// Signed is what a [Signer] returns.
type Signed struct {
	// Header holds the headers to set on the request. They are good for one use.
	Header http.Header
	// NoToken asks that no access token from the response be kept, because the signer wants to approve
	// every request.
	NoToken bool

	// keyInProcess marks a key that nothing can lock or rotate. A token that such a key earns can be used
	// without asking the signer again.
	keyInProcess bool
}

// Digest returns the [Request.BodyDigest] of a body.
func Digest(body []byte) []byte {
	if len(body) == 0 {
		return nil
	}

	sum := sha256.Sum256(body)

	return sum[:]
}

// Check returns the error that a signer would return if r cannot be signed, and otherwise nil.
func (r Request) Check() error {
	_, err := r.target()

	return err
}

// target checks the request, and returns its URL as it is signed.
func (r Request) target() (wire.Target, error) {
	if err := r.checkFields(); err != nil {
		return wire.Target{}, fmt.Errorf("%w: %w", ErrInvalidRequest, err)
	}

	target, err := wire.ParseTarget(r.URL)
	if err != nil {
		return wire.Target{}, fmt.Errorf("%w: %w", ErrInvalidRequest, err)
	}

	return target, nil
}

// checkFields bounds each field. Together with [wire.ParseTarget] it keeps out line breaks, which would
// let a client add its own lines to the signed text.
func (r Request) checkFields() error {
	switch {
	case !validMethod(r.Method):
		return fmt.Errorf("%.40q is not an HTTP method", r.Method)
	case len(r.BodyDigest) != 0 && len(r.BodyDigest) != sha256.Size:
		return errors.New("the body's digest must be 32 bytes of SHA-256")
	case !validNonce(r.Nonce):
		return fmt.Errorf("a nonce is at most %d printable ASCII characters", maxNonceLength)
	case len(r.URL) > maxURLLength:
		return fmt.Errorf("the URL is longer than %d KiB", maxURLLength>>10)
	default:
		return nil
	}
}

// validMethod reports whether method is a short token, as RFC 9110 defines that.
func validMethod(method string) bool {
	if method == "" || len(method) > maxMethodLength {
		return false
	}

	return !strings.ContainsFunc(method, func(char rune) bool {
		return char <= ' ' || char > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, char)
	})
}

func validNonce(nonce string) bool {
	return len(nonce) <= maxNonceLength && wire.Printable(nonce)
}
