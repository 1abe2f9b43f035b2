package did

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	k1ecdsa "github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"
)

// A PrivateKey signs. Its secret lives in closures, where no formatting verb,
// logger or encoder can reach it.
type PrivateKey struct {
	public PublicKey
	secret func() []byte
	sign   func(message []byte) ([]byte, error)
}

// GenerateKey makes a random key. Prefer [Ed25519]: secp256k1 signing is not
// constant-time.
func GenerateKey(curve Curve) (*PrivateKey, error) {
	for {
		secret := make([]byte, scalarSize)
		rand.Read(secret)
		if key, err := NewPrivateKey(curve, secret); !errors.Is(err, errScalarRange) {
			return key, err
		}
	}
}

var errScalarRange = errors.New("private key is outside the curve's range")

// NewPrivateKey takes a 32-byte Ed25519 seed or ECDSA scalar.
func NewPrivateKey(curve Curve, secret []byte) (*PrivateKey, error) {
	if len(secret) != scalarSize {
		return nil, fmt.Errorf("a private key has 32 bytes, not %d", len(secret))
	}
	secret = bytes.Clone(secret)
	k := &PrivateKey{secret: func() []byte { return bytes.Clone(secret) }}
	var point []byte
	var err error
	switch curve {
	case Ed25519:
		key := ed25519.NewKeyFromSeed(secret)
		point = key.Public().(ed25519.PublicKey)
		k.sign = func(message []byte) ([]byte, error) { return ed25519.Sign(key, message), nil }
	case Secp256k1:
		var scalar secp256k1.ModNScalar
		if overflow := scalar.SetByteSlice(secret); overflow || scalar.IsZero() {
			return nil, errScalarRange
		}
		key := secp256k1.NewPrivateKey(&scalar)
		point = key.PubKey().SerializeUncompressed()
		k.sign = func(message []byte) ([]byte, error) { return signK1(key, message), nil }
	case P256:
		key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), secret)
		if err != nil {
			return nil, errScalarRange
		}
		if point, err = key.PublicKey.Bytes(); err != nil {
			return nil, err
		}
		k.sign = func(message []byte) ([]byte, error) { return signP256(key, message) }
	}
	if k.public, err = newPublicKey(curve, point); err != nil {
		return nil, err
	}
	return k, nil
}

// Public returns the key that verifies k's signatures.
func (k *PrivateKey) Public() PublicKey { return k.public }

// Secret returns what [NewPrivateKey] takes, for a key store to keep.
func (k *PrivateKey) Secret() []byte { return k.secret() }

// Sign returns 64 bytes: an Ed25519 signature, or R‖S with a low S.
func (k *PrivateKey) Sign(message []byte) ([]byte, error) { return k.sign(message) }

func signK1(key *secp256k1.PrivateKey, message []byte) []byte {
	hash := sha256.Sum256(message)
	signature := k1ecdsa.Sign(key, hash[:])
	r, s := signature.R(), signature.S()
	out := make([]byte, signatureSize)
	r.PutBytesUnchecked(out[:scalarSize])
	s.PutBytesUnchecked(out[scalarSize:])
	return out
}

func signP256(key *ecdsa.PrivateKey, message []byte) ([]byte, error) {
	hash := sha256.Sum256(message)
	r, s, err := ecdsa.Sign(rand.Reader, key, hash[:])
	if err != nil {
		return nil, err
	}
	if order := key.Params().N; new(big.Int).Lsh(s, 1).Cmp(order) > 0 {
		s.Sub(order, s)
	}
	out := make([]byte, signatureSize)
	r.FillBytes(out[:scalarSize])
	s.FillBytes(out[scalarSize:])
	return out, nil
}
