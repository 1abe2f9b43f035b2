package did

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mr-tron/base58"
)

// The multicodec prefixes that say which curve a publicKeyMultibase is on.
const (
	ed25519Codec   = "\xed\x01"
	secp256k1Codec = "\xe7\x01"
	p256Codec      = "\x80\x24"
)

const (
	// base58Prefix marks base58btc in multibase.
	base58Prefix = "z"
	// maxBase58Length bounds the decoder, whose time is quadratic. Keys and signatures are shorter.
	maxBase58Length = 128
)

// A Method is a verification method whose key can check signatures.
type Method struct {
	ID  string // an absolute DID URL
	Key PublicKey
}

// findKey returns the key of the method that has an absolute id.
func findKey(methods []Method, id string) (PublicKey, bool) {
	for i := range methods {
		if methods[i].ID == id {
			return methods[i].Key, true
		}
	}

	return PublicKey{}, false
}

func containsKey(methods []Method, key PublicKey) bool {
	return slices.ContainsFunc(methods, func(method Method) bool { return method.Key.Equal(key) })
}

// decodeKey reads a method's key from whichever members hold it. They must agree with each other, and
// with the method's type.
func decodeKey(method object) (PublicKey, error) {
	curve, err := curveOfType(method.str("type"))
	if err != nil {
		return PublicKey{}, err
	}

	var found PublicKey
	for _, member := range []string{"publicKeyJwk", "publicKeyMultibase", "publicKeyBase58", "publicKeyHex"} {
		if !method.has(member) {
			continue
		}

		key, err := decodeKeyMember(member, method[member], curve)
		if err != nil {
			return PublicKey{}, fmt.Errorf("%s: %w", member, err)
		}

		if curve != "" && key.curve != curve {
			return PublicKey{}, fmt.Errorf("its type says %s, but its key is %s", curve, key.curve)
		}
		if found.curve != "" && !found.Equal(key) {
			return PublicKey{}, errors.New("it holds two different keys")
		}
		found = key
	}

	if found.curve == "" {
		return PublicKey{}, errors.New("it holds no public key")
	}

	return found, nil
}

// curveOfType returns the curve that a method's type demands, or "" for a type that allows any curve.
func curveOfType(methodType string) (Curve, error) {
	switch methodType {
	case "Multikey", "JsonWebKey", "JsonWebKey2020":
		return "", nil
	case "Ed25519VerificationKey2018", "Ed25519VerificationKey2020":
		return Ed25519, nil
	case "EcdsaSecp256k1VerificationKey2019", "EcdsaSecp256k1RecoveryMethod2020", "Secp256k1VerificationKey2018":
		return Secp256k1, nil
	case "EcdsaSecp256r1VerificationKey2019":
		return P256, nil
	default:
		return "", fmt.Errorf("type %.60q is not supported for signatures", methodType)
	}
}

// decodeKeyMember reads one encoding of a key. typeCurve is the curve of the method's type, or "".
func decodeKeyMember(member string, value json.RawMessage, typeCurve Curve) (PublicKey, error) {
	if member == "publicKeyJwk" {
		return decodeJWK(asObject(value))
	}

	raw, err := decodeKeyBytes(member, asString(value))
	if err != nil {
		return PublicKey{}, err
	}

	if curve, point, ok := cutMulticodec(raw); ok {
		return newPublicKey(curve, point)
	}

	if typeCurve == "" {
		return PublicKey{}, errors.New("not an Ed25519, secp256k1 or P-256 multikey")
	}

	return newPublicKey(typeCurve, raw)
}

func decodeKeyBytes(member, text string) ([]byte, error) {
	switch member {
	case "publicKeyMultibase":
		return decodeMultibase(text)
	case "publicKeyBase58":
		return decodeBase58(text)
	default:
		return hex.DecodeString(strings.TrimPrefix(text, "0x"))
	}
}

// cutMulticodec splits off the prefix that names a key's curve. The length tells a real prefix from a
// bare key that happens to start with the same bytes.
func cutMulticodec(raw []byte) (curve Curve, point []byte, ok bool) {
	const (
		prefixSize          = 2
		compressedPointSize = 1 + scalarSize
	)

	switch {
	case len(raw) == prefixSize+scalarSize && bytes.HasPrefix(raw, []byte(ed25519Codec)):
		return Ed25519, raw[prefixSize:], true
	case len(raw) == prefixSize+compressedPointSize && bytes.HasPrefix(raw, []byte(secp256k1Codec)):
		return Secp256k1, raw[prefixSize:], true
	case len(raw) == prefixSize+compressedPointSize && bytes.HasPrefix(raw, []byte(p256Codec)):
		return P256, raw[prefixSize:], true
	default:
		return "", nil, false
	}
}

func decodeJWK(key object) (PublicKey, error) {
	if key.has("d") {
		return PublicKey{}, errors.New("it publishes the private key, so anyone could sign with it")
	}

	rawX, errX := decodeBase64URL(key.str("x"))
	rawY, errY := decodeBase64URL(key.str("y"))
	if errX != nil || errY != nil {
		return PublicKey{}, errors.New("x or y is not base64url")
	}

	keyType := key.str("kty")
	curve := Curve(key.str("crv"))
	if keyType == "OKP" && curve == Ed25519 {
		return newPublicKey(curve, rawX)
	}

	isECDSA := keyType == "EC" && (curve == Secp256k1 || curve == P256)
	if !isECDSA {
		return PublicKey{}, fmt.Errorf("kty %.20q with crv %.20q is not supported for signatures", keyType, curve)
	}

	// Shorter coordinates are accepted, because older Python SDKs dropped leading zero bytes.
	if len(rawX) > scalarSize || len(rawY) > scalarSize {
		return PublicKey{}, errors.New("x or y is longer than 32 bytes")
	}

	return newPublicKey(curve, uncompressedPoint(rawX, rawY))
}

// decodeBase64URL accepts text with or without padding.
func decodeBase64URL(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
}

func encodeMultibase(raw []byte) string {
	return base58Prefix + base58.Encode(raw)
}

func decodeMultibase(text string) ([]byte, error) {
	digits, ok := strings.CutPrefix(text, base58Prefix)
	if !ok {
		return nil, errors.New("only base58btc, which starts with z, is supported")
	}

	return decodeBase58(digits)
}

func decodeBase58(text string) ([]byte, error) {
	if len(text) > maxBase58Length {
		return nil, errors.New("too long for a supported key")
	}

	return base58.Decode(text)
}
