package testvectors

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"math/big"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	k1ecdsa "github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"
	"github.com/gowebpki/jcs"

	"github.com/didwba/didwba/internal/testenv"
)

// The generator uses none of the code under test, so that a fault there cannot
// write itself into the vectors. It is deterministic: ECDSA follows RFC 6979.

type (
	obj  = map[string]any
	list = []any
)

var b64u = base64.RawURLEncoding.EncodeToString

func hash(data []byte) []byte { return new(sha256.Sum256(data))[:] }

func canonical(v any) []byte { return testenv.Must(jcs.Transform(testenv.Must(json.Marshal(v)))) }

type key struct{ curve, name string }

var (
	bindingKey = key{"Ed25519", "binding"}
	requestKey = key{"Ed25519", "request"}
	k1Key      = key{"secp256k1", "k1"}
	p256Key    = key{"P-256", "p256"}
)

func (k key) secret() []byte { return hash([]byte("didwba throwaway test key: " + k.name)) }

func (k key) p256() *ecdsa.PrivateKey {
	return testenv.Must(ecdsa.ParseRawPrivateKey(elliptic.P256(), k.secret()))
}

func (k key) point() []byte {
	switch k.curve {
	case "secp256k1":
		return secp256k1.PrivKeyFromBytes(k.secret()).PubKey().SerializeUncompressed()
	case "P-256":
		return testenv.Must(k.p256().PublicKey.Bytes())
	}
	return ed25519.NewKeyFromSeed(k.secret())[32:]
}

func (k key) jwk() obj {
	p := k.point()
	if k.curve == "Ed25519" {
		return obj{"kty": "OKP", "crv": k.curve, "x": b64u(p)}
	}
	return obj{"kty": "EC", "crv": k.curve, "x": b64u(p[1:33]), "y": b64u(p[33:])}
}

func (k key) thumbprint() string { return b64u(hash(canonical(k.jwk()))) }

func (k key) sign(message []byte) []byte {
	var der []byte
	switch k.curve {
	case "secp256k1":
		der = k1ecdsa.Sign(secp256k1.PrivKeyFromBytes(k.secret()), hash(message)).Serialize()
	case "P-256":
		der = testenv.Must(k.p256().Sign(nil, hash(message), crypto.SHA256))
	default:
		return ed25519.Sign(ed25519.NewKeyFromSeed(k.secret()), message)
	}
	var signature struct{ R, S *big.Int }
	testenv.Must(asn1.Unmarshal(der, &signature))
	return append(signature.R.FillBytes(make([]byte, 32)), signature.S.FillBytes(make([]byte, 32))...)
}
