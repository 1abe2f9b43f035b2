// Package issuer makes and checks what a server hands to its callers: access
// tokens and challenge nonces. Neither needs state, so replicas that share a
// secret accept each other's. Call [New].
package issuer

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/maypok86/otter/v2"
)

// MinSecretSize is the least length of a secret, in bytes.
const MinSecretSize = 32

// An Issuer holds the keys of one list of secrets. It is safe for concurrent use.
type Issuer struct {
	tokenKeys, nonceKeys [][]byte // the first makes, and all check
	checked              *otter.Cache[string, *Token]
}

// New returns an issuer that issues under the first secret and accepts all.
// Nonces are accepted only by issuers with the same nonceScope.
func New(secrets [][]byte, nonceScope string) (*Issuer, error) {
	if len(secrets) == 0 {
		return nil, errors.New("there is no secret")
	}
	i := &Issuer{checked: newTokenCache()}
	for n, secret := range secrets {
		if len(secret) < MinSecretSize {
			return nil, fmt.Errorf("secret %d is shorter than %d bytes", n+1, MinSecretSize)
		}
		tokenKey, errToken := hkdf.Key(sha256.New, secret, nil, "didwba token 1", sha256.Size)
		nonceKey, errNonce := hkdf.Key(sha256.New, secret, nil, "didwba nonce 1 "+nonceScope, sha256.Size)
		if err := errors.Join(errToken, errNonce); err != nil {
			return nil, err
		}
		i.tokenKeys, i.nonceKeys = append(i.tokenKeys, tokenKey), append(i.nonceKeys, nonceKey)
	}
	return i, nil
}
