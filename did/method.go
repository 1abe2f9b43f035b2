package did

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mr-tron/base58"
)

// A Method is a verification method whose key can check signatures.
type Method struct {
	ID  string // an absolute DID URL
	Key PublicKey
}

// Multicodec prefixes of publicKeyMultibase.
const (
	ed25519Codec   = "\xed\x01"
	secp256k1Codec = "\xe7\x01"
	p256Codec      = "\x80\x24"
)

// curveOfType returns the curve that a method's type demands, or "" for a type
// that leaves it to the key.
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
	}
	return "", fmt.Errorf("type %.60q is not supported for signatures", methodType)
}

// decodeKey reads a method's key from whichever members hold it.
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
		switch {
		case err != nil:
			return PublicKey{}, fmt.Errorf("%s: %w", member, err)
		case curve != "" && key.curve != curve:
			return PublicKey{}, fmt.Errorf("its type says %s, but its key is %s", curve, key.curve)
		case found.curve != "" && !found.Equal(key):
			return PublicKey{}, errors.New("it holds two different keys")
		}
		found = key
	}
	if found.curve == "" {
		return PublicKey{}, errors.New("it holds no public key")
	}
	return found, nil
}

func decodeKeyMember(member string, value json.RawMessage, curve Curve) (PublicKey, error) {
	var raw []byte
	var err error
	switch member {
	case "publicKeyJwk":
		return decodeJWK(asObject(value))
	case "publicKeyMultibase":
		raw, err = decodeMultibase(asString(value))
	case "publicKeyBase58":
		raw, err = decodeBase58(asString(value))
	default:
		raw, err = hex.DecodeString(strings.TrimPrefix(asString(value), "0x"))
	}
	if err != nil {
		return PublicKey{}, err
	}
	// The length tells a prefix from a bare key that happens to start like one.
	switch {
	case len(raw) == 2+32 && bytes.HasPrefix(raw, []byte(ed25519Codec)):
		return newPublicKey(Ed25519, raw[2:])
	case len(raw) == 2+33 && bytes.HasPrefix(raw, []byte(secp256k1Codec)):
		return newPublicKey(Secp256k1, raw[2:])
	case len(raw) == 2+33 && bytes.HasPrefix(raw, []byte(p256Codec)):
		return newPublicKey(P256, raw[2:])
	case curve == "":
		return PublicKey{}, errors.New("not an Ed25519, secp256k1 or P-256 multikey")
	}
	return newPublicKey(curve, raw)
}

func decodeJWK(key object) (PublicKey, error) {
	if key.has("d") {
		return PublicKey{}, errors.New("it publishes the private key, so anyone could sign with it")
	}
	curve, keyType := Curve(key.str("crv")), key.str("kty")
	x, errX := decodeBase64URL(key.str("x"))
	y, errY := decodeBase64URL(key.str("y"))
	switch {
	case errX != nil || errY != nil:
		return PublicKey{}, errors.New("x or y is not base64url")
	case keyType == "OKP" && curve == Ed25519:
		return newPublicKey(curve, x)
	case keyType != "EC" || curve != Secp256k1 && curve != P256:
		return PublicKey{}, fmt.Errorf("kty %.20q with crv %.20q is not supported for signatures", keyType, curve)
	case len(x) > scalarSize || len(y) > scalarSize:
		return PublicKey{}, errors.New("x or y is longer than 32 bytes")
	}
	// Older Python SDKs dropped leading zero bytes.
	return newPublicKey(curve, uncompressed(x, y))
}

func decodeBase64URL(s string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.TrimRight(s, "="))
}

func decodeMultibase(s string) ([]byte, error) {
	digits, ok := strings.CutPrefix(s, "z")
	if !ok {
		return nil, errors.New("only base58btc, which starts with z, is supported")
	}
	return decodeBase58(digits)
}

func decodeBase58(s string) ([]byte, error) {
	if len(s) > 128 { // decoding is quadratic
		return nil, errors.New("too long for a supported key")
	}
	return base58.Decode(s)
}
