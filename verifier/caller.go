package verifier

import (
	"context"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// A Caller is the sender of a request.
type Caller struct {
	DID did.DID
	// KeyID is the DID URL of the key that signed the request, or that earned the token.
	KeyID string
	// Via is the kind of credential that the caller presented.
	Via Via
	// Level is the level in the [Authorizer]'s permit.
	Level string
	// BodyChecked reports whether the body is known to be the one that was signed.
	BodyChecked bool
}

// A Via is a kind of credential.
type Via string

const (
	// ViaSignature is an RFC 9421 signature. No other credential covers the request.
	ViaSignature Via = "signature"
	// ViaLegacy is the "Authorization: DIDWba" header. See [Config.AllowLegacy].
	ViaLegacy Via = "legacy"
	// ViaToken is a bearer token. See [Config.TokenLifetime].
	ViaToken Via = "token"
)

// CallerFrom returns the caller that [Verifier.Middleware] admitted. A request to an
// open route has none.
func CallerFrom(ctx context.Context) (Caller, bool) {
	admitted, ok := admissionFrom(ctx)
	if !ok {
		return Caller{}, false
	}

	return admitted.caller, true
}

// An admission is the context of an admitted request. Beside the caller, it holds the
// origin and the key, which [Verifier.IssueToken] and [Verifier.Recheck] need. It is
// a context of its own, because [context.WithValue] would cost each request one more
// allocation.
type admission struct {
	context.Context

	caller Caller
	origin wire.Origin
	key    did.PublicKey
}

type admissionKey struct{}

func newAdmission(parent context.Context, claimed *claim, bodyChecked bool) *admission {
	admitted := &admission{
		Context: parent,
		caller:  claimed.caller,
		origin:  claimed.origin,
		key:     claimed.key,
	}
	admitted.caller.BodyChecked = bodyChecked

	return admitted
}

// Value implements [context.Context].
func (a *admission) Value(key any) any {
	if _, ok := key.(admissionKey); ok {
		return a
	}

	return a.Context.Value(key)
}

func admissionFrom(ctx context.Context) (*admission, bool) {
	admitted, ok := ctx.Value(admissionKey{}).(*admission)

	return admitted, ok
}
