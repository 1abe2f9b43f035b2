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

const (
	scalarSize    = 32
	signatureSize = 64
)

// A PublicKey is a decoded, checked key. The zero value verifies nothing.
type PublicKey struct {
	curve Curve
	point []byte // 32 bytes for Ed25519, else 0x04 ‖ x ‖ y
	k1    *secp256k1.PublicKey
	p256  *ecdsa.PublicKey
	// thumbprint is kept, since every request with a token is compared with it.
	thumbprint string
}

// newPublicKey takes a raw Ed25519 key, or a SEC 1 point, compressed or not.
func newPublicKey(curve Curve, point []byte) (PublicKey, error) {
	k, err := decodePoint(curve, point)
	if err != nil {
		return PublicKey{}, err
	}
	text, _ := json.Marshal(k.jwk()) // strings cannot fail
	sum := sha256.Sum256(text)
	k.thumbprint = base64.RawURLEncoding.EncodeToString(sum[:])
	return k, nil
}

func decodePoint(curve Curve, point []byte) (PublicKey, error) {
	switch curve {
	case Ed25519:
		if len(point) != ed25519.PublicKeySize {
			return PublicKey{}, fmt.Errorf("an Ed25519 key has 32 bytes, not %d", len(point))
		}
		if hasSmallOrder(point) {
			return PublicKey{}, errors.New("a placeholder or small-order Ed25519 key, which anyone could sign for")
		}
		return PublicKey{curve: curve, point: point}, nil
	case Secp256k1:
		key, err := secp256k1.ParsePubKey(point)
		if err != nil {
			return PublicKey{}, errors.New("not a point on secp256k1")
		}
		return PublicKey{curve: curve, point: key.SerializeUncompressed(), k1: key}, nil
	case P256:
		if x, y := elliptic.UnmarshalCompressed(elliptic.P256(), point); x != nil {
			point = uncompressed(x.Bytes(), y.Bytes())
		}
		key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
		if err != nil {
			return PublicKey{}, errors.New("not a point on P-256")
		}
		return PublicKey{curve: curve, point: point, p256: key}, nil
	}
	return PublicKey{}, fmt.Errorf("curve %.40q is not supported for signatures", curve)
}

// hasSmallOrder knows every spelling of the eight Ed25519 points, all zeros
// among them, for which crypto/ed25519 accepts signatures made with no secret.
func hasSmallOrder(point []byte) bool {
	y := [ed25519.PublicKeySize]byte(point)
	y[len(y)-1] &^= 0x80 // the sign of x
	switch hex.EncodeToString(y[:]) {
	case "0000000000000000000000000000000000000000000000000000000000000000",
		"0100000000000000000000000000000000000000000000000000000000000000",
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
		"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f":
		return true
	}
	return false
}

// uncompressed left-pads coordinates of at most 32 bytes into a SEC 1 point.
func uncompressed(x, y []byte) []byte {
	point := make([]byte, 1+2*scalarSize)
	point[0] = 4
	copy(point[1+scalarSize-len(x):], x)
	copy(point[1+2*scalarSize-len(y):], y)
	return point
}

// Curve returns the key's algorithm.
func (k PublicKey) Curve() Curve { return k.curve }

// Equal reports whether both are the same key, however each was encoded.
func (k PublicKey) Equal(other PublicKey) bool {
	return k.curve == other.curve && bytes.Equal(k.point, other.point)
}

// Verify reports whether signature is k's over message. An ECDSA signature is
// R‖S; a high S passes, since half of the peers' signatures have one. Signature
// bytes are therefore malleable, and never identify a message.
func (k PublicKey) Verify(message, signature []byte) bool {
	if len(signature) != signatureSize {
		return false
	}
	switch k.curve {
	case Ed25519:
		return ed25519.Verify(k.point, message, signature)
	case Secp256k1:
		var r, s secp256k1.ModNScalar
		if r.SetByteSlice(signature[:scalarSize]) || s.SetByteSlice(signature[scalarSize:]) {
			return false
		}
		hash := sha256.Sum256(message)
		return k1ecdsa.NewSignature(&r, &s).Verify(hash[:], k.k1)
	case P256:
		hash := sha256.Sum256(message)
		r, s := new(big.Int).SetBytes(signature[:scalarSize]), new(big.Int).SetBytes(signature[scalarSize:])
		return ecdsa.Verify(k.p256, hash[:], r, s)
	}
	return false
}

// Thumbprint returns the RFC 7638 thumbprint, which e1 and k1 DIDs end in.
func (k PublicKey) Thumbprint() string { return k.thumbprint }

// jwk has the required members alone, in the order that RFC 7638 hashes them.
type jwk struct {
	Curve Curve  `json:"crv"`
	Type  string `json:"kty"`
	X     string `json:"x"`
	Y     string `json:"y,omitempty"`
}

func (k PublicKey) jwk() jwk {
	encode := base64.RawURLEncoding.EncodeToString
	if k.curve == Secp256k1 || k.curve == P256 {
		return jwk{k.curve, "EC", encode(k.point[1 : 1+scalarSize]), encode(k.point[1+scalarSize:])}
	}
	return jwk{Curve: k.curve, Type: "OKP", X: encode(k.point)}
}
