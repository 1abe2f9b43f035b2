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

var errScalarRange = errors.New("private key is outside the curve's range")

// A PrivateKey signs messages. Its secret is held in closures, where no formatting verb, logger or
// encoder can reach it.
type PrivateKey struct {
	public PublicKey
	secret func() []byte
	sign   signFunc
}

type signFunc func(message []byte) ([]byte, error)

// GenerateKey makes a random key. Prefer [Ed25519]: signing with secp256k1 is not constant-time.
func GenerateKey(curve Curve) (*PrivateKey, error) {
	for {
		secret := make([]byte, scalarSize)
		rand.Read(secret)

		// Very rarely, 32 random bytes are not a valid ECDSA scalar.
		key, err := NewPrivateKey(curve, secret)
		if !errors.Is(err, errScalarRange) {
			return key, err
		}
	}
}

// NewPrivateKey returns the key for a 32-byte Ed25519 seed or ECDSA scalar.
func NewPrivateKey(curve Curve, secret []byte) (*PrivateKey, error) {
	if len(secret) != scalarSize {
		return nil, fmt.Errorf("a private key has 32 bytes, not %d", len(secret))
	}
	secret = bytes.Clone(secret)

	point, sign, err := deriveKey(curve, secret)
	if err != nil {
		return nil, err
	}

	public, err := newPublicKey(curve, point)
	if err != nil {
		return nil, err
	}

	return &PrivateKey{
		public: public,
		secret: func() []byte { return bytes.Clone(secret) },
		sign:   sign,
	}, nil
}

// Public returns the key that verifies k's signatures.
func (k *PrivateKey) Public() PublicKey {
	return k.public
}

// Secret returns a copy of what [NewPrivateKey] takes, for a key store to keep.
func (k *PrivateKey) Secret() []byte {
	return k.secret()
}

// Sign returns 64 bytes: an Ed25519 signature, or an ECDSA signature as R ‖ S with a low S.
func (k *PrivateKey) Sign(message []byte) ([]byte, error) {
	return k.sign(message)
}

// deriveKey returns the public point of a secret, and a function that signs with the secret.
func deriveKey(curve Curve, secret []byte) (point []byte, sign signFunc, err error) {
	switch curve {
	case Ed25519:
		return deriveEd25519(secret)
	case Secp256k1:
		return deriveK1(secret)
	case P256:
		return deriveP256(secret)
	default:
		return nil, nil, unsupportedCurve(curve)
	}
}

func deriveEd25519(seed []byte) ([]byte, signFunc, error) {
	key := ed25519.NewKeyFromSeed(seed)
	sign := func(message []byte) ([]byte, error) { return ed25519.Sign(key, message), nil }

	return key.Public().(ed25519.PublicKey), sign, nil
}

func deriveK1(secret []byte) ([]byte, signFunc, error) {
	var scalar secp256k1.ModNScalar
	overflow := scalar.SetByteSlice(secret)
	if overflow || scalar.IsZero() {
		return nil, nil, errScalarRange
	}

	key := secp256k1.NewPrivateKey(&scalar)
	sign := func(message []byte) ([]byte, error) { return signK1(key, message), nil }

	return key.PubKey().SerializeUncompressed(), sign, nil
}

func deriveP256(secret []byte) ([]byte, signFunc, error) {
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), secret)
	if err != nil {
		return nil, nil, errScalarRange
	}

	point, err := key.PublicKey.Bytes()
	if err != nil {
		return nil, nil, err
	}

	sign := func(message []byte) ([]byte, error) { return signP256(key, message) }

	return point, sign, nil
}

// signK1 returns a signature as R ‖ S. The secp256k1 library always makes S low.
func signK1(key *secp256k1.PrivateKey, message []byte) []byte {
	hash := sha256.Sum256(message)
	signature := k1ecdsa.Sign(key, hash[:])
	r := signature.R()
	s := signature.S()

	joined := make([]byte, signatureSize)
	r.PutBytesUnchecked(joined[:scalarSize])
	s.PutBytesUnchecked(joined[scalarSize:])

	return joined
}

func signP256(key *ecdsa.PrivateKey, message []byte) ([]byte, error) {
	hash := sha256.Sum256(message)

	r, s, err := ecdsa.Sign(rand.Reader, key, hash[:])
	if err != nil {
		return nil, err
	}

	// S and N - S are both valid, and strict verifiers accept only the lower of the two.
	order := key.Params().N
	halfOrder := new(big.Int).Rsh(order, 1)
	if s.Cmp(halfOrder) > 0 {
		s.Sub(order, s)
	}

	return joinScalars(r, s), nil
}

// joinScalars returns an ECDSA signature as R ‖ S. Each must fit in 32 bytes.
func joinScalars(r, s *big.Int) []byte {
	joined := make([]byte, signatureSize)
	r.FillBytes(joined[:scalarSize])
	s.FillBytes(joined[scalarSize:])

	return joined
}
