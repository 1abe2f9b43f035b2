package wire_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

const (
	host  = "api.example.com"
	stamp = "2026-01-02T03:04:05Z"
)

func fixedKey(curve did.Curve) *did.PrivateKey {
	return testenv.Must(did.NewPrivateKey(curve, bytes.Repeat([]byte{1}, 32)))
}

// legacySignature spells the signed JSON out, with the host under member.
func legacySignature(key *did.PrivateKey, member, nonce, timestamp string) []byte {
	fields := []string{`"` + member + `":"` + host + `"`, `"did":"did:wba:example.com"`, `"nonce":"` + nonce + `"`, `"timestamp":"` + timestamp + `"`}
	slices.Sort(fields)
	sum := sha256.Sum256([]byte("{" + strings.Join(fields, ",") + "}"))
	return testenv.Must(key.Sign(sum[:]))
}

func legacyHeader(version, nonce, timestamp string, signature []byte) string {
	return fmt.Sprintf(`DIDWba %sdid="did:wba:example.com", nonce="%s", timestamp="%s", verification_method="k", signature="%s"`,
		version, nonce, timestamp, base64.RawURLEncoding.EncodeToString(signature))
}

func verifies(header string, key *did.PrivateKey, hostname string) bool {
	l, err := wire.ParseLegacy(header)
	return err == nil && l.Verify(key.Public(), hostname)
}

func TestSignLegacy(t *testing.T) {
	key, now := fixedKey(did.Ed25519), time.Date(2026, 1, 2, 4, 4, 5, 6, time.FixedZone("", 3600))
	want := legacyHeader(`v="1.0", `, "<&>", stamp, legacySignature(key, "service", "<&>", stamp))
	if got, err := wire.SignLegacy(key, keyID, "<&>", host, now); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestLegacyVersions(t *testing.T) {
	for _, curve := range []did.Curve{did.Ed25519, did.Secp256k1, did.P256} {
		key := fixedKey(curve)
		for version, accepted := range map[string]string{"": "service aud", `v="1.0", `: "service", `v="1.1", `: "aud", `v=2, `: "aud"} {
			for _, member := range []string{"service", "aud"} {
				header := legacyHeader(version, "n", stamp, legacySignature(key, member, "n", stamp))
				if want := strings.Contains(accepted, member); verifies(header, key, host) != want || verifies(header, key, "other.test") {
					t.Errorf("%s, %s with %s: want %t for its host alone", curve, version, member, want)
				}
			}
		}
	}
}

func TestLegacySpellings(t *testing.T) {
	key := fixedKey(did.Secp256k1)
	header := func(timestamp string) string {
		return legacyHeader("", "n", timestamp, legacySignature(key, "aud", "n", timestamp))
	}
	headers := []string{
		header("2026-01-02T04:04:05.123456+01:00"), header("2026-01-02t03:04:05z"),
		strings.TrimSuffix(header(stamp), `"`) + `=="`,
		strings.Replace(header(stamp), "DIDWba did=", `didwba resp_did="x",DID = `, 1),
	}
	for _, offset := range []int{0, 32} { // R, then S, without its leading zero
		for n := 0; ; n++ {
			if s := legacySignature(key, "aud", strconv.Itoa(n), stamp); s[offset] == 0 {
				headers = append(headers, legacyHeader("", strconv.Itoa(n), stamp, slices.Delete(s, offset, offset+1)))
				break
			}
		}
	}
	for _, h := range headers {
		if !verifies(h, key, host) {
			t.Errorf("refused: %s", h)
		}
	}
}

func TestParseLegacyRefuses(t *testing.T) {
	good := legacyHeader(`v="1.1", `, "n", stamp, []byte{1})
	for _, c := range []struct{ old, replacement, cause string }{
		{"DIDWba", "Bearer", "want DIDWba"},
		{"did=", "resp_did=", "did field"},
		{`"n"`, `""`, "nonce field"},
		{`"n"`, "\"\xff\"", "printable"},
		{`"n"`, `"n", Nonce="m"`, "twice"},
		{`"AQ"`, `"AQ`, "closing quote"},
		{`"AQ"`, `"+/"`, "base64url"},
		{"1.1", "one", "version"},
		{"1.1", "NaN", "version"},
		{"1.1", "-1", "version"},
		{"05Z", "05", wire.ErrLegacyTimestamp.Error()},
		{stamp, "1767323045", wire.ErrLegacyTimestamp.Error()},
	} {
		if _, err := wire.ParseLegacy(strings.Replace(good, c.old, c.replacement, 1)); !says(err, c.cause) {
			t.Errorf("with %s: %v, want %q", c.replacement, err, c.cause)
		}
	}
}

// However a header is edited, it verifies only while it says what was signed.
func FuzzParseLegacy(f *testing.F) {
	key := fixedKey(did.Ed25519)
	f.Add(legacyHeader("", "n", stamp, legacySignature(key, "aud", "n", stamp)))
	f.Add(legacyHeader(`v="1.0", `, "n", stamp, make([]byte, 63)))
	f.Fuzz(func(t *testing.T, header string) {
		l, err := wire.ParseLegacy(header)
		if err == nil && l.Verify(key.Public(), host) && (l.DID != "did:wba:example.com" || l.Nonce != "n" || l.Time.Format(time.RFC3339) != stamp) {
			t.Fatalf("verified as %+v", l)
		}
	})
}
