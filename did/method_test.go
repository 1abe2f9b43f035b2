package did_test

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	"github.com/mr-tron/base58"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

const (
	plainDID = "did:wba:example.com:al"
	k1Type   = "EcdsaSecp256k1VerificationKey2019"
	p256Type = "EcdsaSecp256r1VerificationKey2019"
	edType   = "Ed25519VerificationKey2018"
)

func edPoint(n byte) []byte { return ed25519.NewKeyFromSeed(secret(n))[32:] }
func k1Point(n byte) []byte {
	return secp256k1.PrivKeyFromBytes(secret(n)).PubKey().SerializeUncompressed()
}
func p256Point(n byte) []byte {
	return testenv.Must(ecdh.P256().NewPrivateKey(secret(n))).PublicKey().Bytes()
}
func compress(p []byte) []byte { return append([]byte{2 + p[64]&1}, p[1:33]...) }

func ecJWK(curve did.Curve, p []byte) obj {
	return obj{"kty": "EC", "crv": curve, "x": b64(p[1:33]), "y": b64(p[33:]), "kid": "ignored"}
}

func edMethod(id string, n byte) obj {
	return obj{"id": id, "type": "Multikey", "publicKeyMultibase": multibase("\xed\x01", edPoint(n))}
}

func method(kind, member string, value any) obj {
	return obj{"id": "#k", "type": kind, "publicKey" + member: value}
}

func inspectMethods(methods ...any) did.Report {
	return did.Inspect(marshal(obj{"id": plainDID, "authentication": methods}))
}

func wantKey(t *testing.T, m obj, want *did.PrivateKey) {
	t.Helper()
	report := inspectMethods(m)
	key, _ := report.Document.AuthenticationKey(plainDID + "#k")
	if !key.Equal(want.Public()) || !key.Verify([]byte("m"), testenv.Must(want.Sign([]byte("m")))) {
		t.Errorf("%v gives the wrong key: %q", m, report.Problems)
	}
}

func TestKeyEncodings(t *testing.T) {
	okp := obj{"kty": "OKP", "crv": "Ed25519", "x": b64(edPoint(1))}
	for _, kind := range []string{edType, "Ed25519VerificationKey2020"} {
		for _, m := range []obj{
			edMethod("#k", 1), method(kind, "Jwk", okp), method(kind, "Base58", base58.Encode(edPoint(1))),
			method(kind, "Multibase", multibase("", edPoint(1))), with(edMethod("#k", 1), "type", kind),
			method(kind, "Hex", hex.EncodeToString(edPoint(1))), with(edMethod("#k", 1), "publicKeyJwk", okp),
			method("JsonWebKey2020", "Jwk", okp), method("JsonWebKey", "Jwk", with(okp, "x", b64(edPoint(1))+"=")),
		} {
			wantKey(t, m, fixedKey(did.Ed25519, 1))
		}
	}
	for _, c := range []struct {
		curve        did.Curve
		kind, prefix string
		point        func(byte) []byte
	}{{did.Secp256k1, k1Type, "\xe7\x01", k1Point}, {did.P256, p256Type, "\x80\x24", p256Point}} {
		p, jwk := c.point(1), ecJWK(c.curve, c.point(1))
		for _, m := range []obj{
			method(c.kind, "Jwk", jwk), method("JsonWebKey2020", "Jwk", jwk), method("JsonWebKey", "Jwk", jwk),
			method(c.kind, "Multibase", multibase("", compress(p))), method("Multikey", "Multibase", multibase(c.prefix, compress(p))),
			method(c.kind, "Base58", base58.Encode(compress(p))), method(c.kind, "Hex", fmt.Sprintf("0x%X", p)),
		} {
			wantKey(t, m, fixedKey(c.curve, 1))
		}
	}
}

func TestShortCoordinates(t *testing.T) {
	for name, offset := range map[string]int{"x": 1, "y": 33} {
		for n := 1; ; n++ {
			scalar := fmt.Appendf(nil, "%032d", n)
			if p := secp256k1.PrivKeyFromBytes(scalar).PubKey().SerializeUncompressed(); p[offset] == 0 {
				jwk := with(ecJWK(did.Secp256k1, p), name, b64(p[offset+1:offset+32]))
				wantKey(t, method(k1Type, "Jwk", jwk), testenv.Must(did.NewPrivateKey(did.Secp256k1, scalar)))
				break
			}
		}
	}
}

func TestUnusableKeyBlocksNoOther(t *testing.T) {
	jwk := ecJWK(did.Secp256k1, k1Point(1))
	for cause, bad := range map[string]any{
		`"X25519KeyAgreementKey2019"`: method("X25519KeyAgreementKey2019", "Multibase", multibase("", edPoint(1))),
		`"RSA"`:                       method("JsonWebKey2020", "Jwk", obj{"kty": "RSA", "n": "AQAB"}),
		"multikey":                    method("Multikey", "Multibase", multibase("\xec\x01", edPoint(1))),
		"point on secp256k1":          method(k1Type, "Jwk", with(jwk, "y", "AQ")),
		"point on P-256":              method(p256Type, "Jwk", with(jwk, "crv", "P-256")),
		"longer than 32":              method(k1Type, "Jwk", with(jwk, "x", b64(k1Point(1)))),
		"not base64url":               method(k1Type, "Jwk", with(jwk, "x", "!")),
		"private key":                 method(k1Type, "Jwk", with(jwk, "d", b64(secret(1)))),
		"type says":                   method(edType, "Jwk", jwk),
		"not 31":                      method(edType, "Base58", base58.Encode(edPoint(1)[1:])),
		"too long":                    method(edType, "Base58", strings.Repeat("2", 500_000)),
		"base58btc":                   method(edType, "Multibase", 7),
		"no public key":               method(edType, "Jwk", nil),
		"two different keys":          with(edMethod("#k", 1), "publicKeyJwk", jwk),
		"not this DID":                edMethod("did:wba:other.test#k", 1),
		"dangling":                    "#gone",
		"neither":                     7,
	} {
		report := inspectMethods(bad, edMethod("#good", 2))
		if fragments(report.Document) != "#good" || !strings.Contains(strings.Join(report.Problems, ""), cause) {
			t.Errorf("%s: keys %s, problems %q", cause, fragments(report.Document), report.Problems)
		}
	}
}

func TestSmallOrderKeysAreUnusable(t *testing.T) {
	zeros, ones := strings.Repeat("00", 31), strings.Repeat("ff", 30)+"7f"
	signature := append([]byte{1}, make([]byte, 63)...) // R is the neutral point, and S is zero
	for _, y := range []string{
		"00" + zeros, "01" + zeros, "ec" + ones, "ed" + ones, "ee" + ones,
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
	} {
		for _, sign := range []byte{0, 0x80} {
			point := testenv.Must(hex.DecodeString(y))
			point[31] |= sign
			needsNoSecret := false
			for n := byte(0); n < 255 && !needsNoSecret; n++ {
				needsNoSecret = ed25519.Verify(point, []byte{n}, signature)
			}
			if keys := fragments(inspectMethods(method(edType, "Base58", base58.Encode(point))).Document); !needsNoSecret || keys != "" {
				t.Errorf("%x: needs no secret: %t, usable keys: %q", point, needsNoSecret, keys)
			}
		}
	}
}

func TestReferences(t *testing.T) {
	const vm, auth = "verificationMethod", "authentication"
	a, b := edMethod("#a", 1), edMethod(plainDID+"#b", 2)
	for name, c := range map[string]struct {
		doc  obj
		want string
	}{
		"relative and absolute":  {obj{vm: list{a, b}, auth: list{"#b", plainDID + "#a", "#a"}}, "#b#a"},
		"embedded and listed":    {obj{vm: list{a}, auth: list{a, b}}, "#a#b"},
		"lone values":            {obj{vm: a, auth: "#a"}, "#a"},
		"before DID Core":        {obj{"publicKey": list{a, b}, auth: list{obj{"publicKey": "#a"}, "#b"}}, "#a#b"},
		"other relationships":    {obj{vm: list{a, b}, "assertionMethod": list{"#a"}, "keyAgreement": list{"#b"}}, ""},
		"one id, two keys":       {obj{vm: list{a, edMethod("#a", 2), a, b}, auth: list{"#a", "#b"}}, "#b"},
		"names keep their case":  {obj{vm: list{a}, "Authentication": list{"#a"}}, ""},
		"another DID's fragment": {obj{vm: list{a}, auth: list{plainDID + "x#a"}}, ""},
	} {
		if got := fragments(testenv.Must(did.ParseDocument(marshal(with(c.doc, "id", plainDID))))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
