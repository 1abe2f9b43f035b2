package issuer

import (
	"errors"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/jose"
	"github.com/didwba/didwba/internal/wire"
)

const tokenCacheBytes = 16 << 20

// A Token is the content of an access token. Tokens from [Issuer.VerifyToken] are
// shared between requests, and must not be changed.
type Token struct {
	DID   did.DID
	KeyID string
	// Thumbprint identifies the key itself, since a document can give KeyID to another key.
	Thumbprint string
	Origin     wire.Origin
	Expires    time.Time
}

// ErrToken is the error for every token that cannot be read. It wraps no cause,
// because a cause could quote the token.
var ErrToken = errors.New("the token is not one of this server's")

func newTokenCache() *otter.Cache[string, *Token] {
	return otter.Must(&otter.Options[string, *Token]{
		MaximumWeight: tokenCacheBytes,
		Weigher: func(text string, _ *Token) uint32 {
			// An entry holds the text, the claims decoded from it, and a fixed overhead.
			return uint32(256 + 2*len(text)) //nolint:gosec // The text is no longer than a header.
		},
	})
}

// SignToken returns token as a signed JWT.
func (i *Issuer) SignToken(token Token, now time.Time) (string, error) {
	claims := jose.Claims{
		Subject:    token.DID.String(),
		Audience:   token.Origin.String(),
		Key:        strings.TrimPrefix(token.KeyID, token.DID.String()),
		Thumbprint: token.Thumbprint,
		IssuedAt:   now,
		Expires:    token.Expires,
	}

	return jose.SignToken(claims, i.tokenKeys[0])
}

// VerifyToken returns the content of a token that was made under one of the issuer's
// secrets. The caller must check the origin and the expiry. Parsing costs half as
// much as a signature check, so results are cached.
func (i *Issuer) VerifyToken(text string) (*Token, error) {
	if token, ok := i.checked.GetIfPresent(text); ok {
		return token, nil
	}

	if len(text) > wire.MaxHeaderSize {
		return nil, ErrToken
	}

	for _, key := range i.tokenKeys {
		claims, err := jose.ParseToken(text, key)
		if err != nil {
			continue
		}

		token, err := tokenFromClaims(claims)
		if err != nil {
			return nil, ErrToken
		}

		// The text may be part of a larger buffer, which the cache must not keep alive.
		i.checked.Set(strings.Clone(text), token)

		return token, nil
	}

	return nil, ErrToken
}

func tokenFromClaims(claims jose.Claims) (*Token, error) {
	id, err := did.Parse(claims.Subject)
	if err != nil {
		return nil, err
	}

	origin, err := wire.ParseOrigin(claims.Audience)
	if err != nil {
		return nil, err
	}

	return &Token{
		DID:        id,
		KeyID:      claims.Subject + claims.Key,
		Thumbprint: claims.Thumbprint,
		Origin:     origin,
		Expires:    claims.Expires,
	}, nil
}
