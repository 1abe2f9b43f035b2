package issuer

import (
	"errors"
	"strings"
	"time"

	"github.com/lestrrat-go/jwx/v3/jwa"
	"github.com/lestrrat-go/jwx/v3/jwt"
	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

const (
	claimKey        = "key"
	claimThumbprint = "jkt"

	tokenCacheBytes = 16 << 20
)

// A Token is what an access token says. It is not changed once read.
type Token struct {
	DID   did.DID
	KeyID string
	// Thumbprint pins the key itself, since an id can be given to another.
	Thumbprint string
	Origin     wire.Origin
	Expires    time.Time
}

// ErrToken quotes no cause, which could quote the token.
var ErrToken = errors.New("the token is not one of this server's")

func newTokenCache() *otter.Cache[string, *Token] {
	return otter.Must(&otter.Options[string, *Token]{
		MaximumWeight: tokenCacheBytes,
		Weigher:       func(text string, _ *Token) uint32 { return uint32(256 + 2*len(text)) }, //nolint:gosec // a header's size
	})
}

// Token returns t as a JWT.
func (i *Issuer) Token(t Token, now time.Time) (string, error) {
	claims, err := jwt.NewBuilder().Subject(t.DID.String()).Audience([]string{t.Origin.String()}).
		IssuedAt(now).Expiration(t.Expires).
		Claim(claimKey, strings.TrimPrefix(t.KeyID, t.DID.String())).Claim(claimThumbprint, t.Thumbprint).Build()
	if err != nil {
		return "", err
	}
	text, err := jwt.Sign(claims, jwt.WithKey(jwa.HS256(), i.tokenKeys[0]))
	return string(text), err
}

// ReadToken returns what a token of ours says. The caller judges its origin and
// its time. Parsing costs half a signature check, so results are cached.
func (i *Issuer) ReadToken(text string) (*Token, error) {
	if t, ok := i.checked.GetIfPresent(text); ok {
		return t, nil
	}
	// jwx would also take JSON, which is not a JWT.
	if len(text) > wire.MaxHeaderSize || strings.Count(text, ".") != 2 || !strings.HasPrefix(text, "ey") {
		return nil, ErrToken
	}
	for _, key := range i.tokenKeys {
		claims, err := jwt.ParseString(text, jwt.WithKey(jwa.HS256(), key), jwt.WithValidate(false))
		if err != nil {
			continue
		}
		t, err := readClaims(claims)
		if err != nil {
			break
		}
		i.checked.Set(strings.Clone(text), t) // text may be part of a larger buffer
		return t, nil
	}
	return nil, ErrToken
}

func readClaims(claims jwt.Token) (*Token, error) {
	t := &Token{}
	subject, _ := claims.Subject()
	audience, _ := claims.Audience()
	t.Expires, _ = claims.Expiration() // none is long past
	var fragment string
	var errDID, errOrigin error
	t.DID, errDID = did.Parse(subject)
	t.Origin, errOrigin = wire.ParseOrigin(strings.Join(audience, " "))
	err := errors.Join(errDID, errOrigin, claims.Get(claimKey, &fragment), claims.Get(claimThumbprint, &t.Thumbprint))
	t.KeyID = subject + fragment
	return t, err
}
