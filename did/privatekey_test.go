package did_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"log/slog"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestSignAndVerify(t *testing.T) {
	for curve, order := range map[did.Curve]*big.Int{did.Ed25519: nil, did.Secp256k1: secp256k1.Params().N, did.P256: elliptic.P256().Params().N} {
		key := testenv.Must(did.GenerateKey(curve))
		public := key.Public()
		for n := range byte(16) {
			m := []byte{n}
			sig := testenv.Must(key.Sign(m))
			if !public.Verify(m, sig) || public.Verify(nil, sig) || public.Verify(m, sig[1:]) || public.Verify(m, make([]byte, 64)) || (did.PublicKey{}).Verify(m, sig) {
				t.Fatalf("%s: the signature must verify, and nothing else", curve)
			}
			if order != nil {
				low := new(big.Int).SetBytes(sig[32:])
				high := new(big.Int).Sub(order, low)
				high.FillBytes(sig[32:])
				if low.Cmp(high) > 0 || !public.Verify(m, sig) {
					t.Fatalf("%s must emit a low S and accept a high one", curve)
				}
			}
		}
	}
	for curve, secrets := range map[did.Curve][][]byte{
		did.Ed25519: {nil, make([]byte, 64)}, did.Secp256k1: {secret(0), secret(255)}, did.P256: {secret(0), secret(255)}, "X25519": {secret(1)},
	} {
		for _, s := range secrets {
			if _, err := did.NewPrivateKey(curve, s); err == nil {
				t.Errorf("%s takes %x", curve, s)
			}
		}
	}
}

func TestPrivateKeyNeverPrints(t *testing.T) {
	for _, curve := range []did.Curve{did.Ed25519, did.Secp256k1, did.P256} {
		key := fixedKey(curve, 'Z')
		var out bytes.Buffer
		for _, v := range []any{key, *key, did.Identity{Binding: did.Credential{Key: key}}, struct{ hidden did.PrivateKey }{*key}} {
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
				fmt.Fprintf(&out, verb, v)
			}
			slog.New(slog.NewTextHandler(&out, nil)).Info("", "key", v)
			slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", v)
			out.Write(marshal(v))
		}
		// The secret as text, hex, bytes, base64 and machine words.
		for _, leak := range []string{"ZZZZ", "5a5a5a5a", "90 90 90 90", "0x5a, 0x5a, 0x5a", "WlpaWlpa", fmt.Sprint(uint32(0x5a5a5a5a)), fmt.Sprint(uint64(0x5a5a5a5a5a5a5a5a))} {
			if strings.Contains(out.String(), leak) {
				t.Errorf("%s: the output holds %s", curve, leak)
			}
		}
	}
}

func block(label string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})
}

func pkcs8(key any) []byte {
	return block("PRIVATE KEY", testenv.Must(x509.MarshalPKCS8PrivateKey(key)))
}

// pemForms spells secret(1) in every way, by curve.
func pemForms() map[did.Curve][][]byte {
	type sec1 struct {
		Version int
		Scalar  []byte
		Curve   asn1.ObjectIdentifier `asn1:"optional,explicit,tag:0"`
	}
	der := func(v any) []byte { return testenv.Must(asn1.Marshal(v)) }
	k1 := asn1.ObjectIdentifier{1, 3, 132, 0, 10}
	k1PKCS8 := struct {
		Version   int
		Algorithm pkix.AlgorithmIdentifier
		Key       []byte
	}{0, pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 10045, 2, 1}, Parameters: asn1.RawValue{FullBytes: der(k1)}}, der(sec1{1, secret(1), nil})}
	p256 := testenv.Must(ecdsa.ParseRawPrivateKey(elliptic.P256(), secret(1)))
	return map[did.Curve][][]byte{
		did.Ed25519: {pkcs8(ed25519.NewKeyFromSeed(secret(1))), block("ANP ED25519 PRIVATE KEY", secret(1))},
		did.P256:    {pkcs8(p256), block("EC PRIVATE KEY", testenv.Must(x509.MarshalECPrivateKey(p256))), block("ANP SECP256R1 PRIVATE KEY", secret(1))},
		did.Secp256k1: {
			block("PRIVATE KEY", der(k1PKCS8)), block("ANP SECP256K1 PRIVATE KEY", secret(1)),
			slices.Concat(block("EC PARAMETERS", der(k1)), block("EC PRIVATE KEY", der(sec1{1, secret(1), k1}))),
		},
	}
}

func TestParsePrivateKey(t *testing.T) {
	for curve, files := range pemForms() {
		for i, file := range files {
			for form, text := range asSaved(file) {
				if key, err := did.ParsePrivateKey(text); err != nil || key.Public().Curve() != curve || !bytes.Equal(key.Secret(), secret(1)) {
					t.Errorf("%s %d, %s: wrong key: %v", curve, i, form, err)
				}
			}
		}
	}
	for cause, text := range map[string][]byte{
		did.ErrNoPrivateKey.Error():  block("PUBLIC KEY", secret(1)),
		did.ErrNotSigningKey.Error(): pkcs8(testenv.Must(ecdh.X25519().NewPrivateKey(secret(1)))),
		"encrypted":                  block("ENCRYPTED PRIVATE KEY", secret(1)),
		"OpenSSH":                    block("OPENSSH PRIVATE KEY", secret(1)),
		"damaged":                    bytes.ReplaceAll(block("PRIVATE KEY", secret(1)), []byte("\n"), []byte(" ")),
		"valid PKCS #8":              block("PRIVATE KEY", secret(1)),
		"valid SEC 1":                block("EC PRIVATE KEY", secret(1)),
		"32 bytes":                   block("ANP ED25519 PRIVATE KEY", secret(1)[1:]),
	} {
		if _, err := did.ParsePrivateKey(text); !says(err, cause) || says(err, "AQEB") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func FuzzParsePrivateKey(f *testing.F) {
	for _, files := range pemForms() {
		for _, file := range files {
			b, _ := pem.Decode(file)
			f.Add(b.Type, b.Bytes)
			f.Add("", file)
		}
	}
	f.Fuzz(func(t *testing.T, label string, data []byte) {
		if label != "" { // reach the ASN.1 without having to guess base64
			data = block(label, data)
		}
		if key, err := did.ParsePrivateKey(data); err == nil && !key.Public().Verify(data, testenv.Must(key.Sign(data))) {
			t.Fatal("the key does not verify its own signature")
		}
	})
}
