package did

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrNoPrivateKey means that the text holds no private key's PEM block.
	ErrNoPrivateKey = errors.New("no PEM private key found")
	// ErrNotSigningKey means a key that did:wba cannot sign with, such as X25519.
	ErrNotSigningKey = errors.New("not an Ed25519, secp256k1 or P-256 key")
)

// ParsePrivateKey reads the first private key in a PEM file: PKCS #8, SEC 1, or
// the "ANP … PRIVATE KEY" blocks of the official SDKs. Its errors quote no key
// material.
func ParsePrivateKey(data []byte) (*PrivateKey, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	// Pasted keys gain indentation, which encoding/pem does not expect.
	var trimmed []byte
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\r' || r == '\n' }) {
		trimmed = append(append(trimmed, strings.TrimSpace(line)...), '\n')
	}
	for block, rest := pem.Decode(trimmed); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return parseKeyBlock(block)
		}
	}
	if strings.Contains(string(text), "PRIVATE KEY") {
		return nil, errors.New("the PEM block is damaged: look for a lost line or lost line breaks")
	}
	return nil, ErrNoPrivateKey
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
		return nil, fmt.Errorf("%w in PKCS #8 or SEC 1: OpenSSH's format is not read", ErrNotSigningKey)
	}
	return nil, ErrNotSigningKey
}

// crypto/x509 refuses secp256k1, so the two envelopes are read here.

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
	case "1.3.101.112": // Ed25519
		var seed []byte
		if _, err := asn1.Unmarshal(envelope.PrivateKey, &seed); err != nil {
			return nil, malformedKey("Ed25519")
		}
		return NewPrivateKey(Ed25519, seed)
	case "1.2.840.10045.2.1": // any elliptic curve
		var curve asn1.ObjectIdentifier
		if _, err := asn1.Unmarshal(envelope.Algorithm.Parameters.FullBytes, &curve); err != nil {
			return nil, ErrNotSigningKey
		}
		return parseSEC1(envelope.PrivateKey, curve)
	}
	return nil, ErrNotSigningKey
}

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
	scalar := append(make([]byte, max(0, scalarSize-len(key.Scalar))), key.Scalar...)
	switch curve.String() {
	case "1.3.132.0.10":
		return NewPrivateKey(Secp256k1, scalar)
	case "1.2.840.10045.3.1.7":
		return NewPrivateKey(P256, scalar)
	}
	return nil, ErrNotSigningKey
}

// malformedKey drops the ASN.1 error, which can quote bytes of the key.
func malformedKey(format string) error {
	return fmt.Errorf("the PEM block is not a valid %s key", format)
}
