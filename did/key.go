package did

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	k1ecdsa "github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"
)

// A Curve is a signature algorithm, under its JWK name.
type Curve string

// The curves that did:wba uses. Both ECDSA curves sign a SHA-256 hash.
const (
	Ed25519   Curve = "Ed25519"
	Secp256k1 Curve = "secp256k1"
	P256      Curve = "P-256"
)

// All three curves have these sizes, in bytes.
const (
	scalarSize    = 32
	signatureSize = 64
)

// A PublicKey is a decoded and checked key. The zero value verifies nothing.
type PublicKey struct {
	curve Curve
	point []byte // 32 bytes for Ed25519; for ECDSA, the uncompressed SEC 1 point 0x04 ‖ x ‖ y

	// An ECDSA key is also kept in the form that its library verifies with.
	k1   *secp256k1.PublicKey
	p256 *ecdsa.PublicKey

	// thumbprint is computed once, because a verifier needs it for every request that has a token.
	thumbprint string
}

// newPublicKey checks a raw Ed25519 key, or a SEC 1 point that may be compressed.
func newPublicKey(curve Curve, point []byte) (PublicKey, error) {
	key, err := decodePoint(curve, point)
	if err != nil {
		return PublicKey{}, err
	}

	text, _ := json.Marshal(key.jwk()) // a struct of strings cannot fail
	sum := sha256.Sum256(text)
	key.thumbprint = base64.RawURLEncoding.EncodeToString(sum[:])

	return key, nil
}

func decodePoint(curve Curve, point []byte) (PublicKey, error) {
	switch curve {
	case Ed25519:
		return decodeEd25519Point(point)
	case Secp256k1:
		return decodeK1Point(point)
	case P256:
		return decodeP256Point(point)
	default:
		return PublicKey{}, unsupportedCurve(curve)
	}
}

func unsupportedCurve(curve Curve) error {
	return fmt.Errorf("curve %.40q is not supported for signatures", curve)
}

func decodeEd25519Point(point []byte) (PublicKey, error) {
	if len(point) != ed25519.PublicKeySize {
		return PublicKey{}, fmt.Errorf("an Ed25519 key has 32 bytes, not %d", len(point))
	}
	if hasSmallOrder(point) {
		return PublicKey{}, errors.New("a placeholder or small-order Ed25519 key, which anyone could sign for")
	}

	return PublicKey{curve: Ed25519, point: point}, nil
}

func decodeK1Point(point []byte) (PublicKey, error) {
	key, err := secp256k1.ParsePubKey(point)
	if err != nil {
		return PublicKey{}, errors.New("not a point on secp256k1")
	}

	return PublicKey{curve: Secp256k1, point: key.SerializeUncompressed(), k1: key}, nil
}

func decodeP256Point(point []byte) (PublicKey, error) {
	// x is nil unless the point is compressed and valid.
	x, y := elliptic.UnmarshalCompressed(elliptic.P256(), point)
	if x != nil {
		point = uncompressedPoint(x.Bytes(), y.Bytes())
	}

	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err != nil {
		return PublicKey{}, errors.New("not a point on P-256")
	}

	return PublicKey{curve: P256, point: point, p256: key}, nil
}

// hasSmallOrder reports whether an Ed25519 key is any encoding of the eight points of small order, such
// as all zeros. For those keys, crypto/ed25519 accepts signatures that were made without a secret.
func hasSmallOrder(point []byte) bool {
	y := [ed25519.PublicKeySize]byte(point)
	y[len(y)-1] &^= 0x80 // the top bit is the sign of x

	switch hex.EncodeToString(y[:]) {
	case "0000000000000000000000000000000000000000000000000000000000000000",
		"0100000000000000000000000000000000000000000000000000000000000000",
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
		"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f":
		return true
	default:
		return false
	}
}

// uncompressedPoint builds a SEC 1 point from coordinates of at most 32 bytes, which it pads on the left.
func uncompressedPoint(x, y []byte) []byte {
	point := make([]byte, 1+2*scalarSize)
	point[0] = 0x04

	copy(point[1+scalarSize-len(x):], x)
	copy(point[1+2*scalarSize-len(y):], y)

	return point
}

// Curve returns the key's algorithm, or "" for the zero value.
func (k PublicKey) Curve() Curve {
	return k.curve
}

// Thumbprint returns the key's RFC 7638 thumbprint, which is the fingerprint that e1 and k1 DIDs end in.
func (k PublicKey) Thumbprint() string {
	return k.thumbprint
}

// Equal reports whether both are the same key, however each was encoded.
func (k PublicKey) Equal(other PublicKey) bool {
	return k.curve == other.curve && bytes.Equal(k.point, other.point)
}

// Verify reports whether k signed message.
//
// An ECDSA signature is R ‖ S. A high S is accepted, because other implementations make one half of the
// time. Signatures are therefore malleable: never use their bytes to identify a message.
func (k PublicKey) Verify(message, signature []byte) bool {
	if len(signature) != signatureSize {
		return false
	}

	switch k.curve {
	case Ed25519:
		return ed25519.Verify(k.point, message, signature)
	case Secp256k1:
		return verifyK1(k.k1, message, signature)
	case P256:
		return verifyP256(k.p256, message, signature)
	default:
		return false
	}
}

func verifyK1(key *secp256k1.PublicKey, message, signature []byte) bool {
	var r, s secp256k1.ModNScalar
	overflowR := r.SetByteSlice(signature[:scalarSize])
	overflowS := s.SetByteSlice(signature[scalarSize:])
	if overflowR || overflowS {
		return false
	}

	hash := sha256.Sum256(message)

	return k1ecdsa.NewSignature(&r, &s).Verify(hash[:], key)
}

func verifyP256(key *ecdsa.PublicKey, message, signature []byte) bool {
	r := new(big.Int).SetBytes(signature[:scalarSize])
	s := new(big.Int).SetBytes(signature[scalarSize:])
	hash := sha256.Sum256(message)

	return ecdsa.Verify(key, hash[:], r, s)
}

// A jwk has only the required members of a JSON Web Key, in the order in which RFC 7638 hashes them.
type jwk struct {
	Curve Curve  `json:"crv"`
	Type  string `json:"kty"`
	X     string `json:"x"`
	Y     string `json:"y,omitempty"`
}

func (k PublicKey) jwk() jwk {
	encode := base64.RawURLEncoding.EncodeToString

	if k.curve == Secp256k1 || k.curve == P256 {
		x := k.point[1 : 1+scalarSize]
		y := k.point[1+scalarSize:]

		return jwk{Curve: k.curve, Type: "EC", X: encode(x), Y: encode(y)}
	}

	return jwk{Curve: k.curve, Type: "OKP", X: encode(k.point)}
}
