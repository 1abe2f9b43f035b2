package signer_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSigner(profile did.Profile) (signer.Signer, *did.Identity) {
	identity := must(did.Create(did.Template{Location: "agents.test/alice", Profile: profile}))
	return must(signer.New(identity.Request)), identity
}

// The signed text is written out here, so that it does not depend on wire.
func TestSignature(t *testing.T) {
	const digest = "sha-256=:X48E9qOokqqrvdts8nOJRJN3OWDUoyWxBf7kbu9DBPE=:" // RFC 9530, appendix D
	for _, tc := range []struct{ url, body, target, authority string }{
		{"https://api.test/a?b=c", "", "https://api.test/a?b=c", "api.test"},
		{"https://api.test/a", `{"hello": "world"}`, "https://api.test/a", "api.test"},
		{"HTTPS://API.test:443#top", "", "https://api.test/", "api.test"},
		{"http://api.test:80?q", "", "http://api.test/?q", "api.test"},
		{"https://api.test:80/A/..//%7e%2F?", "", "https://api.test:80/A/..//%7e%2F?", "api.test:80"},
		{"https://[::1]:8443/", "", "https://[::1]:8443/", ""},
	} {
		for _, profile := range []did.Profile{did.E1, did.K1} {
			synctest.Test(t, func(t *testing.T) {
				s, identity := newSigner(profile)
				h := must(s.Sign(t.Context(), signer.Request{Method: "PUT", URL: tc.url, BodyDigest: signer.Digest([]byte(tc.body)), Nonce: `a"b\`})).Header

				covered, base, wantDigest := `"@method" "@target-uri"`, "\"@method\": PUT\n\"@target-uri\": "+tc.target+"\n", ""
				if tc.authority != "" {
					covered, base = covered+` "@authority"`, base+`"@authority": `+tc.authority+"\n"
				}
				if tc.body != "" {
					covered, base, wantDigest = covered+` "content-digest"`, base+`"content-digest": `+digest+"\n", digest
				}
				now := time.Now().Unix()
				params := fmt.Sprintf(`(%s);created=%d;expires=%d;nonce="a\"b\\";keyid=%q`, covered, now, now+300, identity.Request.ID)
				if h.Get("Signature-Input") != "sig1="+params || h.Get("Content-Digest") != wantDigest || h.Get("Authorization") != "" {
					t.Errorf("%s: %v, want %s", tc.url, h, params)
				}
				value := must(base64.StdEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(h.Get("Signature"), "sig1=:"), ":")))
				if len(value) != 64 || !identity.Request.Key.Public().Verify([]byte(base+`"@signature-params": `+params), value) {
					t.Errorf("%s, %s: the signature is not over\n%s", tc.url, profile, base)
				}
			})
		}
	}
}

func TestLegacyHeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, identity := newSigner(did.K1)
		h := must(s.Sign(t.Context(), signer.Request{Method: "GET", URL: "https://API.test:8443/a", Legacy: true, Nonce: "n"})).Header
		id, now := identity.Document.ID(), time.Now().UTC().Format("2006-01-02T15:04:05Z")
		rest, ok := strings.CutPrefix(h.Get("Authorization"), fmt.Sprintf(`DIDWba v="1.0", did=%q, nonce="n", timestamp=%q, verification_method="key-1", signature=`, id, now))
		if !ok || len(h) != 1 {
			t.Fatalf("header %v", h)
		}
		value := must(base64.RawURLEncoding.DecodeString(must(strconv.Unquote(rest))))
		sum := sha256.Sum256(fmt.Appendf(nil, `{"did":%q,"nonce":"n","service":"api.test","timestamp":%q}`, id, now))
		if len(value) != 64 || !identity.Request.Key.Public().Verify(sum[:], value) {
			t.Error("the signature does not verify")
		}
	})
}

func TestNoncesAreFresh(t *testing.T) {
	s, _ := newSigner(did.E1)
	pattern, seen := regexp.MustCompile(`;nonce="[0-9a-f]{32}";`), map[string]bool{"": true}
	for range 20 {
		input := must(s.Sign(t.Context(), signer.Request{Method: "GET", URL: "https://api.test"})).Header.Get("Signature-Input")
		nonce := pattern.FindString(input)
		if seen[nonce] {
			t.Fatalf("no new nonce in %s", input)
		}
		seen[nonce] = true
	}
}

func TestBadRequests(t *testing.T) {
	s, _ := newSigner(did.E1)
	const url = "https://api.test/?key=hunter2"
	for _, tc := range []struct {
		signer.Request
		want string
	}{
		{signer.Request{URL: url}, "method"},
		{signer.Request{Method: "GET\n\"x\": y", URL: url}, "method"},
		{signer.Request{Method: strings.Repeat("A", 33), URL: url}, "method"},
		{signer.Request{Method: "GET", URL: "/?key=hunter2"}, "https://"},
		{signer.Request{Method: "GET", URL: "ftp://api.test/"}, "https://"},
		{signer.Request{Method: "GET", URL: url + "\n"}, "control character"},
		{signer.Request{Method: "GET", URL: "https://me:hunter2@api.test/"}, "password"},
		{signer.Request{Method: "GET", URL: "https://bücher.test/"}, "xn--"},
		{signer.Request{Method: "GET", URL: "https://:443/"}, "host"},
		{signer.Request{Method: "GET", URL: "https://api.test:x/"}, "port"},
		{signer.Request{Method: "GET", URL: url + strings.Repeat("a", 32<<10)}, "32 KiB"},
		{signer.Request{Method: "GET", URL: url, BodyDigest: []byte("body")}, "32 bytes"},
		{signer.Request{Method: "GET", URL: url, Nonce: "a\nb"}, "nonce"},
		{signer.Request{Method: "GET", URL: url, Nonce: strings.Repeat("n", 513)}, "nonce"},
	} {
		for _, tc.Legacy = range []bool{false, true} {
			signed, err := s.Sign(t.Context(), tc.Request)
			if !errors.Is(err, signer.ErrInvalidRequest) || signed.Header != nil ||
				!strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want an error about %q that quotes no secret", err, tc.want)
			}
		}
	}
}

func TestBadCredentials(t *testing.T) {
	key := must(did.GenerateKey(did.Ed25519))
	for _, c := range []did.Credential{
		{ID: "alice#k", Key: key},
		{ID: "did:wba:agents.test", Key: key},
		{ID: "did:wba:agents.test#a\nb", Key: key},
		{ID: "did:wba:agents.test#k"},
		{ID: "did:wba:agents.test#k", Key: &did.PrivateKey{}},
	} {
		if _, err := signer.New(c); err == nil {
			t.Errorf("%q was accepted", c.ID)
		}
	}
}

// BenchmarkSign signs a POST of 1 KiB, digest included.
func BenchmarkSign(b *testing.B) {
	s, _ := newSigner(did.E1)
	body := make([]byte, 1<<10)
	b.ReportAllocs()
	for b.Loop() {
		must(s.Sign(b.Context(), signer.Request{Method: "POST", URL: "https://api.test/orders", BodyDigest: signer.Digest(body)}))
	}
}

// BenchmarkBareSign is the floor, on a message as long as a signature base.
func BenchmarkBareSign(b *testing.B) {
	key, message := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), make([]byte, 400)
	b.ReportAllocs()
	for b.Loop() {
		ed25519.Sign(key, message)
	}
}
