package issuer

import (
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/wire"
)

// frozenToken was issued by a build that used jwx v3. Replicas of different
// releases share a secret, so the format of a token must not change.
const frozenToken = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9." +
	"eyJhdWQiOlsiaHR0cHM6Ly9hcGkudGVzdCJdLCJleHAiOjE4MDAwMDM2MDAsImlhdCI6MTgwMDAwMDAwMCwiamt0Ijoia1ByS19xbXhWV2FZVkE5" +
	"d3dCRjZJdW8zdlZ6ejdUeEhDVHdYQnlnclM0ayIsImtleSI6IiNrZXktMSIsInN1YiI6ImRpZDp3YmE6YWdlbnRzLnRlc3QlM0E4NDQzOmFsaWNl" +
	"In0.of7TXhhHoTENBiQo4yoQhEvFnrP2pKUhZ-n0OEpYIBw"

func TestTokenFormatIsFrozen(t *testing.T) {
	issuer := testenv.Must(New([][]byte{[]byte(strings.Repeat("a", 32))}, ""))
	issuedAt := time.Unix(1800000000, 0).UTC()
	want := Token{
		DID:        testenv.Must(did.Parse("did:wba:agents.test%3A8443:alice")),
		KeyID:      "did:wba:agents.test%3A8443:alice#key-1",
		Thumbprint: "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k",
		Origin:     testenv.Must(wire.ParseOrigin("https://api.test")),
		Expires:    issuedAt.Add(time.Hour),
	}

	got, err := issuer.VerifyToken(frozenToken)
	if err != nil || *got != want {
		t.Errorf("read %+v, %v", got, err)
	}

	text, err := issuer.SignToken(want, issuedAt)
	if err != nil || text != frozenToken {
		t.Errorf("issued %s, %v", text, err)
	}
}
