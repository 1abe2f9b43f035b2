package did_test

import (
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestCreate(t *testing.T) {
	const location = "example.com/al"
	for template, want := range map[did.Template]string{
		{Location: location}:                       plainDID + ":e1_FP",
		{Location: location, W3CProof: true}:       plainDID + ":e1_FP",
		{Location: location, Profile: did.K1}:      plainDID + ":k1_FP",
		{Location: location, Profile: did.Plain}:   plainDID,
		{Location: location, Profile: did.Web}:     "did:web:example.com:al",
		{Location: "https://Example.com:8443/"}:    "did:wba:example.com%3A8443",
		{Location: "example.com", Profile: did.K1}: "did:wba:example.com",
	} {
		identity := testenv.Must(did.Create(template))
		report := did.Inspect(identity.Document.JSON())
		if report.Err != nil || report.Problems != nil || report.ID != strings.Replace(want, "FP", identity.Binding.Key.Public().Thumbprint(), 1) {
			t.Fatalf("%+v: %+v", template, report)
		}
		if key, _ := report.Document.AuthenticationKey(identity.Request.ID); !key.Equal(identity.Request.Key.Public()) {
			t.Errorf("%+v: the request key does not authenticate", template)
		}
		if (identity.Request == identity.Binding) != (template.Profile == did.K1) {
			t.Errorf("%+v: k1 alone has one key for both jobs", template)
		}
		var written struct {
			AssertionMethod []string
			Proof           struct {
				Context    []string `json:"@context"`
				ProofValue string
			}
		}
		testenv.Check(json.Unmarshal(identity.Document.JSON(), &written))
		if len(written.AssertionMethod) != 1 || written.AssertionMethod[0] != identity.Binding.ID ||
			(written.Proof.Context != nil) != template.W3CProof || !template.W3CProof && len(written.Proof.ProofValue) != 86 {
			t.Errorf("%+v wrote %+v", template, written)
		}
	}
	for cause, template := range map[string]did.Template{
		"DNS name":        {},
		"unknown profile": {Location: location, Profile: "e2"},
		"no W3C form":     {Location: location, Profile: did.K1, W3CProof: true},
		"already ends":    {Location: location + "/e1_" + fp},
		"longer":          {Location: "example.com/" + strings.Repeat("a", 1000)},
	} {
		if _, err := did.Create(template); !says(err, cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func Example() {
	identity, err := did.Create(did.Template{Location: "example.com/agents/alice"})
	if err != nil {
		log.Fatal(err)
	}
	signature, err := identity.Request.Key.Sign([]byte("hello"))
	if err != nil {
		log.Fatal(err)
	}

	// Whoever fetches the document can check it, and then the signature.
	doc, err := did.ParseDocument(identity.Document.JSON())
	if err != nil {
		log.Fatal(err)
	}
	key, ok := doc.AuthenticationKey(identity.Request.ID)
	fmt.Println(doc.ID().Stable(), doc.ID().Profile(), ok && key.Verify([]byte("hello"), signature))
	// Output: did:wba:example.com:agents:alice e1 true
}
