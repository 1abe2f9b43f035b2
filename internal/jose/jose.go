// Package jose signs and checks JSON Web Tokens and JSON Web Signatures. It is
// the only package that imports the jwx library, and its API names no type of
// jwx, so that a move to another version of jwx changes nothing else.
//
// [SignToken] and [ParseToken] write and read a verifier's access tokens.
// [VerifySignature] checks a JWS signature with a key from the standard library.
package jose

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/lestrrat-go/jwx/v2/jwa"
	"github.com/lestrrat-go/jwx/v2/jws"
)

// VerifySignature checks that key made signature over signingInput. The algorithm
// is the value of a JWS "alg" header, and must be an asymmetric one. The key is
// what [crypto/x509.ParsePKIXPublicKey] returns.
func VerifySignature(algorithm string, key crypto.PublicKey, signingInput, signature []byte) error {
	named, err := asymmetricAlgorithm(algorithm)
	if err != nil {
		return err
	}

	// jwx v2 hands the key to ed25519.Verify unchecked, which panics on a wrong size.
	if isMalformedEd25519(key) {
		return errors.New("the Ed25519 key has the wrong size")
	}

	verifier, err := jws.NewVerifier(named)
	if err != nil {
		return err
	}

	return verifier.Verify(signingInput, signature, key)
}

// asymmetricAlgorithm returns jwx's name for a public-key signature algorithm.
func asymmetricAlgorithm(name string) (jwa.SignatureAlgorithm, error) {
	switch name {
	case "EdDSA", "Ed25519": // jwx v2 knows only the first of the two names.
		return jwa.EdDSA, nil
	case "ES256", "ES256K", "ES384", "ES512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512":
		return jwa.SignatureAlgorithm(name), nil
	default:
		return "", fmt.Errorf("%.20q is not a public-key signature algorithm", name)
	}
}

func isMalformedEd25519(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case ed25519.PublicKey:
		return len(key) != ed25519.PublicKeySize
	case *ed25519.PublicKey:
		return key == nil || len(*key) != ed25519.PublicKeySize
	default:
		return false
	}
}
