package did_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestReviseKeepsWhatItDoesNotName(t *testing.T) {
	made := testenv.Must(did.Create(did.Template{Location: "example.com/al", Profile: did.Plain}))
	id := made.Document.ID().String()
	text := strings.Replace(string(made.Document.JSON()), `"authentication"`,
		`"note": {"html": "<b>&", "n": 1.50}, "service": [{"serviceEndpoint": "urn:a"}, {"id": "#old", "serviceEndpoint": "urn:b"}], "authentication"`, 1)
	request := testenv.Must(did.NewCredential(made.Document.ID(), "request"))
	doc := testenv.Must(testenv.Must(did.ParseDocument([]byte(text))).Revise(did.Revision{
		Remove: []string{made.Request.ID, id + "#old", ""}, Authentication: []did.Method{request.Method()},
	}, made.Binding))

	keys, services := doc.Authentication(), doc.Services()
	if len(keys) != 2 || keys[1].ID != request.ID || len(doc.Methods()) != 2 || len(services) != 1 || services[0].Endpoint != "urn:a" {
		t.Errorf("got %s", doc.JSON())
	}
	if report := did.Inspect(doc.JSON()); report.Problems != nil || !strings.Contains(string(doc.JSON()), `"html": "<b>&",`) || doc.Digest() == made.Document.Digest() {
		t.Errorf("%q in %s", report.Problems, doc.JSON())
	}
}

func TestReviseRefusesWhatWouldBreakTheBinding(t *testing.T) {
	made := testenv.Must(did.Create(did.Template{Location: "example.com/al"}))
	if _, err := made.Document.Revise(did.Revision{Remove: []string{made.Binding.ID}}, made.Binding); !errors.Is(err, did.ErrBinding) {
		t.Errorf("without the binding key: %v", err)
	}
	if _, err := made.Document.Revise(did.Revision{}, made.Request); !errors.Is(err, did.ErrProof) {
		t.Errorf("proved by the request key: %v", err)
	}
	ended := testenv.Must(made.Document.Revise(did.Revision{Deactivate: true}, made.Binding))
	if _, err := ended.Revise(did.Revision{}, made.Binding); err == nil || len(ended.Authentication()) != 0 {
		t.Error("a deactivated document can be used")
	}
}

func TestSuccessorHasTheSameForm(t *testing.T) {
	for _, template := range []did.Template{{}, {W3CProof: true}, {Profile: did.K1}} {
		template.Location = "example.com:8443/team/al"
		made := testenv.Must(did.Create(template))
		recovery := testenv.Must(did.NewCredential(made.Document.ID(), "recovery"))
		old := testenv.Must(made.Document.Revise(did.Revision{Assertion: []did.Method{recovery.Method()}}, made.Binding))
		next := testenv.Must(old.Succeed()).Document
		var form struct{ Proof map[string]json.RawMessage }
		testenv.Check(json.Unmarshal(next.JSON(), &form))
		inherited := next.RecoveryKeys()
		if next.ID() == old.ID() || next.ID().Stable() != old.ID().Stable() || next.ID().Profile() != old.ID().Profile() ||
			(form.Proof["@context"] != nil) != template.W3CProof || !slices.Equal(next.AlsoKnownAs(), []string{old.ID().String()}) ||
			len(inherited) != 1 || !inherited[0].Key.Equal(recovery.Key.Public()) {
			t.Errorf("%+v: got %s", template, next.JSON())
		}
	}
}

func TestParseHandle(t *testing.T) {
	for typed, want := range map[string]string{
		"WBA://Al-1.Example.com": "https://example.com/.well-known/handle/al-1",
		"al":                     "", "-al.example.com": "", "al-.example.com": "", "a--l.example.com": "", "a_l.example.com": "",
		"al.example.com:8443": "", "al.example.com/x": "", "al.127.0.0.1": "", ".example.com": "", strings.Repeat("a", 64) + ".example.com": "",
	} {
		if h, err := did.ParseHandle(" " + typed + " "); errors.Is(err, did.ErrHandleSyntax) != (want == "") || err == nil && h.URL() != want {
			t.Errorf("%q: got %s, %v", typed, h, err)
		}
	}
}
