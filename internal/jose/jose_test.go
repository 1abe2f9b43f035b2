package jose_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/jose"
	"github.com/didwba/didwba/internal/testenv"
)

func TestVerifySignature(t *testing.T) {
	input := []byte("header.payload")
	digest := sha256.Sum256(input)

	edKey := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	edSignature := ed25519.Sign(edKey, input)

	rsaKey := testenv.Must(rsa.GenerateKey(rand.Reader, 2048))
	rsaSignature := testenv.Must(rsa.SignPKCS1v15(nil, rsaKey, crypto.SHA256, digest[:]))

	ecKey := testenv.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	r, s, err := ecdsa.Sign(rand.Reader, ecKey, digest[:])
	if err != nil {
		t.Fatal(err)
	}
	ecSignature := slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32)))

	secret := []byte(strings.Repeat("s", 32))
	mac := hmac.New(sha256.New, secret)
	mac.Write(input)

	for _, test := range []struct {
		algorithm string
		key       crypto.PublicKey
		signature []byte
		valid     bool
	}{
		{"EdDSA", edKey.Public(), edSignature, true},
		{"Ed25519", edKey.Public(), edSignature, true},
		{"RS256", rsaKey.Public(), rsaSignature, true},
		{"ES256", ecKey.Public(), ecSignature, true},
		{"PS256", rsaKey.Public(), rsaSignature, false},
		{"ES256", edKey.Public(), edSignature, false},
		{"RS256", ecKey.Public(), ecSignature, false},
		{"EdDSA", rsaKey.Public(), rsaSignature, false},
		{"EdDSA", ed25519.PublicKey{1, 2, 3}, edSignature, false},
		{"EdDSA", &ed25519.PublicKey{1, 2, 3}, edSignature, false},
		{"EdDSA", nil, edSignature, false},
		{"HS256", secret, mac.Sum(nil), false},
		{"none", edKey.Public(), nil, false},
	} {
		err := jose.VerifySignature(test.algorithm, test.key, input, test.signature)
		if (err == nil) != test.valid {
			t.Errorf("%s with %T: %v", test.algorithm, test.key, err)
		}

		if jose.VerifySignature(test.algorithm, test.key, []byte("changed"), test.signature) == nil {
			t.Errorf("%s with %T accepts a changed input", test.algorithm, test.key)
		}
	}
}

func TestToken(t *testing.T) {
	secret := []byte(strings.Repeat("s", 32))
	claims := jose.Claims{
		Subject:    "did:wba:agents.test:alice",
		Audience:   "https://api.test",
		Key:        "#key-1",
		Thumbprint: "thumbprint",
		IssuedAt:   time.Unix(1000, 0).UTC(),
		Expires:    time.Unix(2000, 0).UTC(),
	}
	text := testenv.Must(jose.SignToken(claims, secret))

	got, err := jose.ParseToken(text, secret)
	if err != nil || got != claims {
		t.Errorf("read %+v, %v", got, err)
	}

	if _, err := jose.ParseToken(text, []byte(strings.Repeat("x", 32))); err == nil {
		t.Error("another secret reads the token")
	}

	const onlySubject = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJkaWQ6d2JhOmEudGVzdCJ9.AAAA"
	for text, want := range map[string]bool{text: true, onlySubject: false, "opaque": false, "": false} {
		if jose.LooksLikeToken(text) != want {
			t.Errorf("LooksLikeToken(%q) is not %v", text, want)
		}
	}
}
