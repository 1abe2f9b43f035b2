package did_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	_ "github.com/didwba/didwba/internal/testenv/seeded"
)

func drawIdentity(t *rapid.T, profiles ...did.Profile) *did.Identity {
	profile := rapid.SampledFrom(profiles).Draw(t, "profile")
	return testenv.Must(did.Create(did.Template{
		Location: rapid.StringMatching(`([a-z][a-z0-9]{0,8}\.){1,3}test(:[1-9][0-9]{3})?(/[A-Za-z0-9][A-Za-z0-9.-]{0,6}){1,4}`).Draw(t, "location"),
		Profile:  profile,
		W3CProof: profile == did.E1 && rapid.Bool().Draw(t, "w3c"),
	}))
}

func TestDIDsSurviveARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := drawIdentity(t, did.E1, did.K1, did.Plain, did.Web).Document.ID()
		var decoded did.DID
		if err := json.Unmarshal(testenv.Must(json.Marshal(id)), &decoded); err != nil || decoded != id {
			t.Fatalf("%s came back from JSON as %s: %v", id, decoded, err)
		}
		// A URL does not say which method it is for.
		want := strings.Replace(id.String(), "did:web:", "did:wba:", 1)
		if found, err := did.FromURL(id.URL()); err != nil || found.String() != want {
			t.Fatalf("%s came back from its URL as %s: %v", id, found, err)
		}
	})
}

func TestDocumentsSurviveARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		identity, kind := drawIdentity(t, did.E1, did.K1, did.Plain, did.Web), "T"+rapid.String().Draw(t, "type")+"T"
		id := identity.Document.ID()
		service := did.Service{ID: id.String() + "#s", Types: []string{kind}, Endpoint: "https://site.test/"}
		doc := testenv.Must(identity.Document.Revise(did.Revision{Services: []did.Service{service}}, identity.Binding))

		var spaced bytes.Buffer
		testenv.Check(json.Indent(&spaced, doc.JSON(), "", rapid.StringMatching(`[ \t\r]{0,3}`).Draw(t, "indent")))
		again, err := did.ParseDocument(spaced.Bytes())
		if err != nil || !again.Equal(doc) || again.ID() != id {
			t.Fatalf("it reads differently: %v", err)
		}
		key, _ := again.AuthenticationKey(identity.Request.ID)
		if !key.Equal(identity.Request.Key.Public()) || !slices.ContainsFunc(again.Services(), func(s did.Service) bool { return s.Types[0] == kind }) {
			t.Fatalf("a key or a service is lost: %s", again.JSON())
		}
	})
}

func TestNobodyElseCanAlterAnE1Document(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := drawIdentity(t, did.E1).Document
		text := bytes.Clone(doc.JSON())
		text[rapid.IntRange(0, len(text)-1).Draw(t, "place")] = rapid.ByteRange(' ', '~').Draw(t, "byte")
		// The last character of a signature's encoding has spare bits.
		unsigned := func(d *did.Document) string {
			var members map[string]any
			testenv.Check(json.Unmarshal(d.JSON(), &members))
			delete(members["proof"].(map[string]any), "proofValue")
			return string(testenv.Must(json.Marshal(members)))
		}
		if altered, err := did.ParseDocument(text); err == nil && altered.ID() == doc.ID() && unsigned(altered) != unsigned(doc) {
			t.Fatalf("accepted %s", text)
		}
	})
}

func FuzzParseHandle(f *testing.F) {
	for _, seed := range []string{"alice.example.com", " WBA://Alice.Example.COM\r\n", "a--b.test", "a.b/c", "a.127.0.0.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := did.ParseHandle(text)
		if err != nil {
			return
		}
		if again, err := did.ParseHandle(h.String()); err != nil || again != h {
			t.Fatalf("%s reads again as %s: %v", h, again, err)
		}
		if u, err := url.Parse(h.URL()); err != nil || u.Host != h.Domain() || u.Path != "/.well-known/handle/"+h.Local() {
			t.Fatalf("%s is at %s: %v", h, h.URL(), err)
		}
	})
}
