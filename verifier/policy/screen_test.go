package policy_test

import (
	"net/http"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// The verifier knows these two methods by their names, so this test fails if one is renamed.
func TestUnlistedDIDIsRefusedBeforeItIsResolved(t *testing.T) {
	rules := testenv.Must(policy.New(policy.Config{Allow: []string{"did:wba:example.com:*"}}))
	stranger := verifiertest.NewAgent("stranger.test/bob")

	for name, authorize := range map[string]verifier.Authorizer{"Authorize": rules.Authorize, "Admit": rules.Admit} {
		v := testenv.Must(verifier.New(verifier.Config{
			Origins:   []string{"https://api.test"},
			Authorize: authorize,
			Resolver:  verifiertest.Agents{}, // To resolve any DID would give a 401.
		}))

		_, refusal := v.Verify(stranger.NewRequest(http.MethodGet, "https://api.test/", ""))
		if refusal == nil || refusal.Code != verifier.ForbiddenDID {
			t.Errorf("%s: got %+v", name, refusal)
		}
	}
}
