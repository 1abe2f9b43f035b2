package did

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The ASN.1 object identifiers of the algorithms and curves that are read.
const (
	oidEd25519       = "1.3.101.112"
	oidEllipticCurve = "1.2.840.10045.2.1"
	oidSecp256k1     = "1.3.132.0.10"
	oidP256          = "1.2.840.10045.3.1.7"
)

// ErrNoPrivateKey means that a text holds no PEM block of a private key.
var ErrNoPrivateKey = errors.New("no PEM private key found")

// errNotSigningKey is for a key that did:wba cannot sign with, such as X25519.
var errNotSigningKey = errors.New("not an Ed25519, secp256k1 or P-256 key")

// ParsePrivateKey reads the first private key in a PEM file: PKCS #8, SEC 1, or the "ANP … PRIVATE KEY"
// blocks of the official SDKs. Its errors quote no key material.
func ParsePrivateKey(data []byte) (*PrivateKey, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}

	block, rest := pem.Decode(trimLines(text))
	for block != nil {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return parseKeyBlock(block)
		}
		block, rest = pem.Decode(rest)
	}

	if bytes.Contains(text, []byte("PRIVATE KEY")) {
		return nil, errors.New("the PEM block is damaged: look for a lost line or lost line breaks")
	}

	return nil, ErrNoPrivateKey
}

// trimLines removes the indentation that a pasted key gains, and that encoding/pem does not accept.
func trimLines(text []byte) []byte {
	isLineEnd := func(char rune) bool { return char == '\r' || char == '\n' }

	var trimmed []byte
	for line := range bytes.FieldsFuncSeq(text, isLineEnd) {
		trimmed = append(trimmed, bytes.TrimSpace(line)...)
		trimmed = append(trimmed, '\n')
	}

	return trimmed
}

func parseKeyBlock(block *pem.Block) (*PrivateKey, error) {
	if block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, errors.New("the key is encrypted: decrypt a copy with 'openssl pkey' first")
	}

	switch block.Type {
	case "PRIVATE KEY":
		return parsePKCS8(block.Bytes)
	case "EC PRIVATE KEY":
		return parseSEC1(block.Bytes, nil)
	case "ANP ED25519 PRIVATE KEY":
		return NewPrivateKey(Ed25519, block.Bytes)
	case "ANP SECP256K1 PRIVATE KEY":
		return NewPrivateKey(Secp256k1, block.Bytes)
	case "ANP SECP256R1 PRIVATE KEY":
		return NewPrivateKey(P256, block.Bytes)
	case "OPENSSH PRIVATE KEY":
		return nil, fmt.Errorf("%w in PKCS #8 or SEC 1: OpenSSH's format is not read", errNotSigningKey)
	default:
		return nil, errNotSigningKey
	}
}

// parsePKCS8 reads the format of RFC 5208. The parser in crypto/x509 will not do: it refuses secp256k1.
func parsePKCS8(der []byte) (*PrivateKey, error) {
	var envelope struct {
		Version    int
		Algorithm  pkix.AlgorithmIdentifier
		PrivateKey []byte
	}
	if _, err := asn1.Unmarshal(der, &envelope); err != nil {
		return nil, malformedKey("PKCS #8")
	}

	switch envelope.Algorithm.Algorithm.String() {
	case oidEd25519:
		var seed []byte
		if _, err := asn1.Unmarshal(envelope.PrivateKey, &seed); err != nil {
			return nil, malformedKey("Ed25519")
		}

		return NewPrivateKey(Ed25519, seed)

	case oidEllipticCurve:
		var curve asn1.ObjectIdentifier
		if _, err := asn1.Unmarshal(envelope.Algorithm.Parameters.FullBytes, &curve); err != nil {
			return nil, errNotSigningKey
		}

		return parseSEC1(envelope.PrivateKey, curve)

	default:
		return nil, errNotSigningKey
	}
}

// parseSEC1 reads the format of RFC 5915. curve comes from a PKCS #8 envelope around the key, and is nil
// if there is no envelope.
func parseSEC1(der []byte, curve asn1.ObjectIdentifier) (*PrivateKey, error) {
	var key struct {
		Version int
		Scalar  []byte
		Curve   asn1.ObjectIdentifier `asn1:"optional,explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(der, &key); err != nil {
		return nil, malformedKey("SEC 1")
	}

	if curve == nil {
		curve = key.Curve
	}

	// Some writers drop the scalar's leading zeros.
	padding := make([]byte, max(0, scalarSize-len(key.Scalar)))
	scalar := slices.Concat(padding, key.Scalar)

	switch curve.String() {
	case oidSecp256k1:
		return NewPrivateKey(Secp256k1, scalar)
	case oidP256:
		return NewPrivateKey(P256, scalar)
	default:
		return nil, errNotSigningKey
	}
}

// malformedKey takes the place of the ASN.1 error, which can quote bytes of the key.
func malformedKey(format string) error {
	return fmt.Errorf("the PEM block is not a valid %s key", format)
}
