package verifier

import (
	"context"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Caller is who sent a request.
type Caller struct {
	DID did.DID
	// KeyID is the DID URL of the key that signed, or that earned the token.
	KeyID string
	// Via is how the caller proved it. Only [ViaSignature] covers the request.
	Via Via
	// Level is that of the [Authorizer]'s permit.
	Level string
	// BodyChecked says that the body is the one that was signed.
	BodyChecked bool
}

// A Via is a kind of credential.
type Via string

// The kinds of credential.
const (
	ViaSignature Via = "signature"
	ViaLegacy    Via = "legacy"
	ViaToken     Via = "token"
)

// An admission is a caller with what a token for it must name.
type admission struct {
	caller Caller
	origin wire.Origin
	key    did.PublicKey
}

type admissionKey struct{}

// CallerFrom returns the caller that [Verifier.Middleware] admitted. On an open
// route there is none.
func CallerFrom(ctx context.Context) (Caller, bool) {
	if a, ok := ctx.Value(admissionKey{}).(*admission); ok {
		return a.caller, true
	}
	return Caller{}, false
}
