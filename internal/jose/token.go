package jose

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jwt"
)

// The names of the claims that an access token has beside the registered ones.
const (
	claimKey        = "key"
	claimThumbprint = "jkt"
)

// Claims is the content of an access token.
type Claims struct {
	// Subject is the caller's DID.
	Subject string
	// Audience is the origin at which the token is valid.
	Audience string
	// Key is the id of the key that earned the token, relative to Subject.
	Key string
	// Thumbprint is the RFC 7638 thumbprint of the same key.
	Thumbprint string

	IssuedAt time.Time
	// Expires is the zero time, which is long past, if the token names no expiry.
	Expires time.Time
}

// SignToken returns the claims as a compact JWT, signed with HS256 under secret.
func SignToken(claims Claims, secret []byte) (string, error) {
	token, err := jwt.NewBuilder().
		Subject(claims.Subject).
		Audience([]string{claims.Audience}).
		IssuedAt(claims.IssuedAt).
		Expiration(claims.Expires).
		Claim(claimKey, claims.Key).
		Claim(claimThumbprint, claims.Thumbprint).
		Build()
	if err != nil {
		return "", err
	}

	signed, err := jwt.Sign(token, jwt.WithKey(jwa.HS256, secret))
	if err != nil {
		return "", err
	}

	return string(signed), nil
}

// ParseToken returns the claims of a token that [SignToken] made under secret.
// The caller must check the audience and the expiry.
func ParseToken(text string, secret []byte) (Claims, error) {
	// jwx also accepts the JSON form of a JWS, which is not a JWT.
	isCompact := strings.Count(text, ".") == 2 && strings.HasPrefix(text, "ey")
	if !isCompact {
		return Claims{}, errors.New("the token is not a compact JWT")
	}

	token, err := jwt.ParseString(text, jwt.WithKey(jwa.HS256, secret), jwt.WithValidate(false))
	if err != nil {
		return Claims{}, err
	}

	audience := token.Audience()
	if len(audience) != 1 {
		return Claims{}, errors.New("the token does not name exactly one audience")
	}

	key, err := stringClaim(token, claimKey)
	if err != nil {
		return Claims{}, err
	}

	thumbprint, err := stringClaim(token, claimThumbprint)
	if err != nil {
		return Claims{}, err
	}

	return Claims{
		Subject:    token.Subject(),
		Audience:   audience[0],
		Key:        key,
		Thumbprint: thumbprint,
		IssuedAt:   token.IssuedAt(),
		Expires:    token.Expiration(),
	}, nil
}

// LooksLikeToken reports whether text has the shape of an access token from any
// verifier. It checks no signature, so a true result must never admit a caller.
func LooksLikeToken(text string) bool {
	token, err := jwt.ParseInsecure([]byte(text))
	if err != nil {
		return false
	}

	_, hasKey := token.Get(claimKey)
	_, hasThumbprint := token.Get(claimThumbprint)

	return strings.HasPrefix(token.Subject(), "did:") && hasKey && hasThumbprint
}

func stringClaim(token jwt.Token, name string) (string, error) {
	value, _ := token.Get(name) // A missing claim is nil, which is not a string.

	text, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("the token's claim %q is missing or is not a string", name)
	}

	return text, nil
}
