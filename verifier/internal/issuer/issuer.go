// Package issuer makes and checks what a server hands to its callers: access
// tokens and challenge nonces. Neither needs stored state, so replicas that share
// a secret accept each other's. Call [New] first.
package issuer

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/maypok86/otter/v2"
)

// minSecretSize is the minimum length of a secret, in bytes.
const minSecretSize = 32

// An Issuer holds the keys derived from one list of secrets. It is safe for concurrent use.
type Issuer struct {
	// Each list has one key for each secret. The first key issues, and all are accepted.
	tokenKeys [][]byte
	nonceKeys [][]byte

	// checked caches the tokens whose signatures have been verified, by their text.
	checked *otter.Cache[string, *Token]
}

// New returns an issuer that issues under the first secret and accepts all of them.
// A nonce is accepted only by an issuer with the same nonceScope.
func New(secrets [][]byte, nonceScope string) (*Issuer, error) {
	if len(secrets) == 0 {
		return nil, errors.New("there is no secret")
	}

	issuer := &Issuer{checked: newTokenCache()}

	for i, secret := range secrets {
		if len(secret) < minSecretSize {
			return nil, fmt.Errorf("secret %d is shorter than %d bytes", i+1, minSecretSize)
		}

		tokenKey, err := deriveKey(secret, "didwba token 1")
		if err != nil {
			return nil, err
		}

		nonceKey, err := deriveKey(secret, "didwba nonce 1 "+nonceScope)
		if err != nil {
			return nil, err
		}

		issuer.tokenKeys = append(issuer.tokenKeys, tokenKey)
		issuer.nonceKeys = append(issuer.nonceKeys, nonceKey)
	}

	return issuer, nil
}

func deriveKey(secret []byte, purpose string) ([]byte, error) {
	return hkdf.Key(sha256.New, secret, nil, purpose, sha256.Size)
}
